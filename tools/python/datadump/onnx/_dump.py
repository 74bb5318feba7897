"""Running a model, and recording each of its nodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from datadump._errors import Error
from datadump._recorder import Origin, Recorder, RecorderReport
from datadump._run import AnyPath
from datadump.onnx._graph import Node, inputs_of, nodes_of, read_model
from datadump.onnx._inputs import fitted
from datadump.onnx._session import Session


@dataclass(frozen=True, kw_only=True)
class ModelDump:
    nodes: int
    steps: int
    unreachable: tuple[str, ...]  # a sentence for each thing that is not in the dump
    notes: tuple[str, ...]
    report: RecorderReport


def dump(
    model: AnyPath,
    inputs: Mapping[str, ArrayLike] | Sequence[Mapping[str, ArrayLike]],
    directory: AnyPath,
    *,
    config: AnyPath | Mapping[str, Any] | None = None,
    original: AnyPath | None = None,
    name: str = "model",
    first_step: int = 0,
) -> ModelDump:
    """Runs `model` on the CPU, and dumps every node's inputs and outputs under the node's name.

    `inputs` are by name; a list of such gives several steps. Each is also dumped as an operator of type Data.
    `directory` must be new or empty. `config` is an acl.json, as for a Recorder, and `name` the model's name in it.
    `original` is the model that this one was converted from. Its nodes become the origins of the values that kept
    their names, so that `compare` pairs them even if the nodes did not.
    """
    path, directory = Path(model), Path(directory)
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise Error(f"{directory}: it is not an empty directory, and two runs in one would be compared as one")
    proto = read_model(path)
    graph_inputs = inputs_of(proto)
    notes: list[str] = []
    steps = [fitted(step, graph_inputs, notes) for step in ([inputs] if isinstance(inputs, Mapping) else inputs)]
    origins = {} if original is None else _origins_in(Path(original))
    nodes = nodes_of(proto)
    sources = [Node(value.name, "Data", (), (value.name,), 0) for value in graph_inputs]
    wanted = dict.fromkeys(value for node in nodes for value in node.inputs + node.outputs if value)
    for source in sources:
        wanted.pop(source.name, None)
    session = Session(proto, path, wanted)

    with Recorder(directory, config, model=name) as recorder:
        for number, feed in enumerate(steps, first_step):
            values = session.run(feed) | feed
            with recorder.step(number):
                for node in sources + nodes:
                    recorder.record(
                        node.name,
                        node.op_type,
                        [values.get(value) for value in node.inputs],
                        [values.get(value) for value in node.outputs],
                        origins=[origins.get(value) for value in node.outputs],
                    )
    return ModelDump(
        nodes=len(nodes),
        steps=len(steps),
        unreachable=tuple(_unreachable(nodes, session.unreachable)),
        notes=tuple(dict.fromkeys(notes)),
        report=recorder.close(),
    )


def _origins_in(path: Path) -> dict[str, Origin]:
    nodes = nodes_of(read_model(path))
    return {value: (node.name, index) for node in nodes for index, value in enumerate(node.outputs) if value}


def _unreachable(nodes: Sequence[Node], types: Mapping[str, str]) -> Iterator[str]:
    for node in nodes:
        if node.hidden_nodes:
            inside = "the node" if node.hidden_nodes == 1 else f"the {node.hidden_nodes} nodes"
            yield f"{inside} inside {node.name} ({node.op_type}): only its own inputs and outputs are dumped"
    for value, kind in types.items():
        yield f"the value {value}: a dump cannot hold a {kind}, so an empty tensor keeps its place"
