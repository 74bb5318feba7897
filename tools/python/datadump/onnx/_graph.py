"""An ONNX model's nodes, named and in an order in which they can run."""

import graphlib
import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from pathlib import Path
from typing import Any

import numpy
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from datadump._errors import Error


def _parse(path: Path) -> onnx.ModelProto:
    return onnx.load_model_from_string(path.read_bytes())


def read_model(path: Path, parse: Callable[[Path], onnx.ModelProto] = _parse) -> onnx.ModelProto:
    """Without its external data, which may be more than a protobuf can hold.

    Every node gets a name, no two subgraphs have a value of one name, and sparse initialisers become dense.
    """
    try:
        model = parse(path)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    except DecodeError:
        raise Error(f"{path}: not an ONNX model, or a damaged one") from None
    if not model.graph.node:
        raise Error(f"{path}: not an ONNX model, or one without nodes")
    _settle(model.graph, "", set())
    return model


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Those that a run must be given. Older models list their weights as inputs too."""
    weights = {weight.name for weight in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def subgraphs_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    single = [attribute.g for attribute in node.attribute if attribute.HasField("g")]
    return single + [graph for attribute in node.attribute for graph in attribute.graphs]


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Itself and all that are nested in it."""
    yield graph
    for node in graph.node:
        for inner in subgraphs_of(node):
            yield from graphs_in(inner)


def inner_nodes(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    return [inner for outer in subgraphs_of(node) for graph in graphs_in(outer) for inner in graph.node]


def is_random(node: onnx.NodeProto, known: Mapping[str, Any]) -> bool:
    """Whether the node itself may draw numbers. `known` has the arrays of some values."""
    if node.op_type == "Dropout":  # only in training, and with a ratio
        switches = [*node.input[1:], "", ""][:2]
        return bool(switches[1]) and not any(name in known and not known[name].any() for name in switches)
    kind = node.op_type, node.domain
    return onnx.defs.has(*kind) and "seed" in onnx.defs.get_schema(*kind).attributes


def values_read_by(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    captured = [value for graph in subgraphs_of(node) for value in values_captured_by(graph)]
    return [value for value in dict.fromkeys([*node.input, *captured]) if value]


def values_captured_by(graph: onnx.GraphProto) -> list[str]:
    own = set(_values_defined_in(graph))
    read = [value for node in graph.node for value in values_read_by(node)] + [value.name for value in graph.output]
    return [value for value in dict.fromkeys(read) if value not in own]


def without_absent_last(names: Iterable[str]) -> list[str]:
    """The name of an optional input or output that is absent is ""."""
    return list(itertools.dropwhile(lambda name: not name, reversed(list(names))))[::-1]


def rename_values(graph: onnx.GraphProto, names: Mapping[str, str]) -> None:
    def rename(values: MutableSequence[str]) -> None:
        values[:] = [names.get(value, value) for value in values]

    for each in graphs_in(graph):
        for value in itertools.chain(each.input, each.output, each.value_info, each.initializer):
            value.name = names.get(value.name, value.name)
        for node in each.node:
            rename(node.input)
            rename(node.output)


def in_run_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The file's own, as far as that works. ONNX demands one that does, but converters append nodes at the end."""
    producers = {value: number for number, node in enumerate(graph.node) for value in node.output if value}
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for number, node in enumerate(graph.node):
        sorter.add(number, *{producers[value] for value in values_read_by(node) if value in producers})
    try:
        sorter.prepare()
    except graphlib.CycleError:
        raise Error("the model's graph has a cycle") from None
    ready: list[int] = []
    nodes = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, number)
        nodes.append(graph.node[number := heapq.heappop(ready)])
        sorter.done(number)
    return nodes


def settle_external_data(model: onnx.ModelProto, path: Path) -> Path:
    """The directory that the locations of external data are below. ONNX Runtime refuses any that leads out of it.

    In a model hub's cache, the model and its data are links into one other directory. It is then that one.
    """
    entries = [entry for tensor in tensors_in(model.graph) for entry in tensor.external_data if entry.key == "location"]
    targets = [(path.parent / entry.value).resolve() for entry in entries]
    home = path.resolve().parent
    if not all(target.is_relative_to(home) and target.exists() for target in targets):
        return path.parent
    for entry, target in zip(entries, targets, strict=True):
        entry.value = str(target.relative_to(home))
    return home


def tensors_in(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    for each in graphs_in(graph):
        yield from each.initializer
        for attribute in (attribute for node in each.node for attribute in node.attribute):
            yield from (attribute.t, *attribute.tensors) if attribute.HasField("t") else attribute.tensors


def _values_defined_in(graph: onnx.GraphProto) -> list[str]:
    given = [value.name for value in itertools.chain(graph.input, graph.initializer)]
    return given + [value for node in graph.node for value in node.output if value]


def _settle(graph: onnx.GraphProto, prefix: str, taken: set[str]) -> None:
    graph.initializer.extend(map(_dense, graph.sparse_initializer))
    del graph.sparse_initializer[:]
    if clashes := taken.intersection(_values_defined_in(graph)):
        rename_values(graph, {value: f"{prefix}{value}#{len(taken)}" for value in clashes})
    taken.update(_values_defined_in(graph))
    for number, node in enumerate(node for node in graph.node if not node.name):
        node.name = f"{prefix}{node.op_type}_{number}"  # as ATC calls it
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _settle(attribute.g, f"{node.name}/{attribute.name}/", taken)


def _dense(sparse: onnx.SparseTensorProto) -> onnx.TensorProto:
    try:
        values, places = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
        array = numpy.zeros(sparse.dims, values.dtype)
        array.flat[places if places.ndim == 1 else numpy.ravel_multi_index(tuple(places.T), array.shape)] = values
    except (ValueError, IndexError, TypeError, onnx.checker.ValidationError) as error:
        raise Error(f"cannot read the model's sparse weight {sparse.values.name}: {error}") from None
    return numpy_helper.from_array(array, sparse.values.name)


def steps_of_activation(node: onnx.NodeProto, opset: int) -> list[onnx.NodeProto]:
    """The nodes by which the standard defines an element-wise function of one input, such as Gelu. Else none."""
    if node.domain not in ("", "ai.onnx") or len(node.input) != 1 or not onnx.defs.has(node.op_type, opset):
        return []
    schema: Any = onnx.defs.get_schema(node.op_type, opset)  # its stubs lack the functions
    body = onnx.FunctionProto()
    if versions := [each for each in schema.context_dependent_function_opset_versions if each <= opset]:
        real = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None).SerializeToString()
        text = schema.get_context_dependent_function_with_opset_version(max(versions), node.SerializeToString(), [real])
        body.ParseFromString(text)
    elif versions := [each for each in schema.function_opset_versions if each <= opset]:
        body.ParseFromString(schema.get_function_with_opset_version(max(versions)))
    if len(body.output) != 1 or any(each.op_type.startswith("Reduce") for each in body.node):
        return []
    given = {name: each.default_value for name, each in schema.attributes.items()}
    given |= {each.name: each for each in node.attribute}
    names = {body.input[0]: node.input[0], body.output[0]: node.output[0]}
    for step in body.node:
        for values in step.input, step.output:
            values[:] = [names.get(each, f"{node.output[0]}#{each}") for each in values]
        for attribute in step.attribute:
            if attribute.ref_attr_name:
                name = attribute.name
                attribute.CopyFrom(given[attribute.ref_attr_name])
                attribute.name = name
    return list(body.node)
