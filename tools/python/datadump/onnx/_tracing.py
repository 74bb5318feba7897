"""Running a graph so that every value of it can be seen, also inside branches and loops."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy
import onnx

from datadump.onnx._graph import in_run_order, inner_nodes, is_random, values_captured_by, values_read_by
from datadump.onnx._session import Arrays, RefusedError, Session, described, model_of


class Tracer:
    """Changes the model that it is given. `unreachable` gets a sentence for each thing that it cannot show."""

    def __init__(self, model: onnx.ModelProto, data_directory: Path, unreachable: dict[str, None]) -> None:
        self._model, self._data_directory, self._unreachable = model, data_directory, unreachable
        self._bodies: dict[tuple[int, str], Tracer] = {}
        self._functions = {(function.domain, function.name): len(function.node) for function in model.functions}
        self.nodes = [_copy_of(node) for node in in_run_order(model.graph)]

        graph = model.graph
        given = {value.name for value in graph.input} - {weight.name for weight in graph.initializer}
        outputs = [value.name for value in graph.output]
        used = (value for node in self.nodes for value in (*values_read_by(node), *node.output))
        wanted = [value for value in dict.fromkeys([*used, *outputs]) if value and value not in given]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in sorted(set(wanted) - set(outputs)))
        _drop_namesakes(graph)
        self._session = Session(model.SerializeToString(), data_directory)
        if _force_rounding(graph, self._session.types):
            del self._session
            self._session = Session(model.SerializeToString(), data_directory)
        self._wanted = [value for value in wanted if self._session.can_give(value)]
        self._lost = {value: self._session.types[value] for value in wanted if not self._session.can_give(value)}

    def run(self, inputs: Arrays) -> Arrays:
        return self._session.run(inputs, self._wanted) | inputs

    def trace(self, values: Arrays) -> Iterator[tuple[onnx.NodeProto, Arrays]]:
        """Each node that ran to give `values`, with the values of its graph. A body comes before its node."""
        for number, node in enumerate(self.nodes):
            try:
                if node.domain in ("", "ai.onnx") and node.op_type in ("If", "Loop") and not _draws(node, values):
                    yield from (self._branch if node.op_type == "If" else self._loop)(number, values)
                else:
                    self._note_hidden(node)
            except (KeyError, RefusedError):  # it reads a sequence or the like, or does not run by itself
                self._note_hidden(node)
            yield node, values
        for value, kind in self._lost.items():
            self._unreachable[f"the value {value}: a dump cannot hold a {kind}, so an empty tensor keeps its place"] = (
                None
            )

    def _branch(self, number: int, values: Arrays) -> Iterator[tuple[onnx.NodeProto, Arrays]]:
        taken = "then_branch" if values[self.nodes[number].input[0]].item() else "else_branch"
        branch = onnx.helper.get_node_attr_value(self.nodes[number], taken)
        feed = {name: values[name] for name in values_captured_by(branch)}
        tracer = self._tracer_of((number, taken), branch, feed)
        yield from tracer.trace(tracer.run(feed))

    def _loop(self, number: int, values: Arrays) -> Iterator[tuple[onnx.NodeProto, Arrays]]:
        node = self.nodes[number]
        body = onnx.helper.get_node_attr_value(node, "body")
        limit, condition, *carried = [*node.input, "", ""][: max(2, len(node.input))]
        captured = {name: values[name] for name in values_captured_by(body)}
        state = [values[condition] if condition else numpy.array(True), *(values[name] for name in carried)]
        for turn in range(values[limit].item()) if limit else itertools.count():
            if not state[0].item():
                return
            counter = numpy.full([1] * len(body.input[0].type.tensor_type.shape.dim), turn, numpy.int64)
            feed = captured | {value.name: array for value, array in zip(body.input, [counter, *state], strict=True)}
            tracer = self._tracer_of((number, "body"), body, feed)
            inner = tracer.run(feed)
            yield from tracer.trace(inner)
            state = [inner[value.name] for value in body.output[: len(state)]]

    def _tracer_of(self, key: tuple[int, str], body: onnx.GraphProto, feed: Arrays) -> "Tracer":
        """ONNX Runtime shows no value of a subgraph, so it runs once more as a model of its own."""
        if key not in self._bodies:
            model = model_of(body, self._model)
            for declared in model.graph.input, model.graph.output, model.graph.value_info:
                del declared[:]
            model.graph.input.extend(itertools.starmap(described, feed.items()))
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in {each.name for each in body.output})
            self._bodies[key] = Tracer(model, self._data_directory, self._unreachable)
        return self._bodies[key]

    def _note_hidden(self, node: onnx.NodeProto) -> None:
        if count := len(inner_nodes(node)) + self._functions.get((node.domain, node.op_type), 0):
            inside = "the node" if count == 1 else f"the {count} nodes"
            sentence = f"{inside} inside {node.name} ({node.op_type}): only its own inputs and outputs are dumped"
            self._unreachable[sentence] = None


def _draws(node: onnx.NodeProto, values: Arrays) -> bool:
    """A body is run once more to be seen, and would then draw other numbers than its readers got."""
    return any(is_random(inner, values) for inner in inner_nodes(node))


def _copy_of(node: onnx.NodeProto) -> onnx.NodeProto:
    """With no attribute but its subgraphs: others may hold weights."""
    subgraphs = [each for each in node.attribute if each.HasField("g") or each.graphs]
    return onnx.NodeProto(
        name=node.name,
        op_type=node.op_type,
        domain=node.domain,
        input=node.input,
        output=node.output,
        attribute=subgraphs,
    )


def _drop_namesakes(graph: onnx.GraphProto) -> None:
    """ONNX Runtime refuses them, and other tools let them pass."""
    names = set()
    for node in graph.node:
        node.name = "" if node.name in names else node.name
        names.add(node.name)


def _force_rounding(graph: onnx.GraphProto, types: Mapping[str, str]) -> bool:
    """Puts an Identity behind each float16 value, and says whether there is one.

    ONNX Runtime has few float16 kernels. It would pass float32 from node to node, and round only the copy for the dump.
    """
    identities = []
    for node in graph.node:
        for index, value in enumerate(node.output):
            if types.get(value) == "tensor(float16)":
                node.output[index] = f"{value}#computed"
                identities.append(onnx.helper.make_node("Identity", [node.output[index]], [value]))
    graph.node.extend(identities)
    return bool(identities)
