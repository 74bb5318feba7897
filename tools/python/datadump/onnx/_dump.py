"""Running a model, and recording each of its nodes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import ArrayLike

from datadump import _native
from datadump._errors import Error
from datadump._recorder import Origin, Recorder
from datadump._recording import RecorderReport
from datadump._run import AnyPath
from datadump.onnx._graph import graphs_in, inputs_of, read_model, settle_external_data, without_absent_last
from datadump.onnx._inputs import fitted
from datadump.onnx._session import Arrays, RefusedError
from datadump.onnx._tracing import Tracer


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
    require_empty(directory, "two runs in one would be compared as one")
    proto = read_model(path)
    graph_inputs = inputs_of(proto)
    notes: list[str] = []
    steps = [fitted(step, graph_inputs, notes) for step in ([inputs] if isinstance(inputs, Mapping) else inputs)]
    origins = {} if original is None else _origins_in(Path(original))
    unreachable: dict[str, None] = {}
    try:
        tracer = Tracer(proto, settle_external_data(proto, path), unreachable)
        with Recorder(directory, config, model=name) as recorder:
            for number, feed in enumerate(steps, first_step):
                values = tracer.run(feed)
                for value, array in feed.items():
                    if not _native.can_dump(array.dtype.name):
                        unreachable[f"the input {value}: a dump cannot hold {array.dtype}"] = None
                sources = ((onnx.helper.make_node("Data", [], [value], value), values) for value in feed)
                with recorder.step(number):
                    for node, known in itertools.chain(sources, tracer.trace(values)):
                        _record(recorder, node, known, origins)
    except RefusedError as error:
        raise Error(f"{path}: {error}") from None
    return ModelDump(
        nodes=len(tracer.nodes),
        steps=len(steps),
        unreachable=tuple(unreachable),
        notes=tuple(dict.fromkeys(notes)),
        report=recorder.close(),
    )


def require_empty(directory: Path, reason: str) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise Error(f"{directory}: it is not an empty directory, and {reason}")


def _record(recorder: Recorder, node: onnx.NodeProto, values: Arrays, origins: Mapping[str, Origin]) -> None:
    def dumpable(value: str) -> ArrayLike | None:
        return values[value] if value in values and _native.can_dump(values[value].dtype.name) else None

    inputs, outputs = without_absent_last(node.input), without_absent_last(node.output)
    recorder.record(
        node.name,
        node.op_type,
        [dumpable(value) for value in inputs],
        [dumpable(value) for value in outputs],
        origins=[origins.get(value) for value in outputs],
    )


def _origins_in(path: Path) -> dict[str, Origin]:
    nodes = [node for graph in graphs_in(read_model(path).graph) for node in graph.node]
    return {value: (node.name, index) for node in nodes for index, value in enumerate(node.output) if value}
