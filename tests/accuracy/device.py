"""A simulated NPU. It runs a graph with every result stored in the run's type, plants a bug, and dumps the run."""

from collections import ChainMap
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import datadump
from accuracy.bugs import Bug, Site
from accuracy.graph import INPUT, Graph, Node, Operator
from accuracy.kernels import Kernels
from accuracy.precisions import Array, Precision


@dataclass(frozen=True)
class View:
    """What a dump shows of a run."""

    name: str
    title: str
    dump_mode: str  # as in acl.json
    fused: bool

    def operators(self, graph: Graph) -> list[Operator]:
        return graph.fused if self.fused else graph.unfused


VIEWS = {
    view.name: view
    for view in (
        View("all", "Inputs and outputs", "all", fused=False),
        View("outputs", "Outputs only", "output", fused=False),
        View("fused", "Fused", "all", fused=True),
    )
}


@dataclass
class Run:
    lax: bool  # see Kernels
    values: dict[str, Array]  # as their producers wrote them
    faulty: Node | None = None
    overwritten: dict[str, Array] = field(default_factory=dict)  # what readers found instead, from `faulty` on
    stored: dict[str, Array] = field(default_factory=dict)  # `values` in the run's type, kept from view to view


class Device:
    def __init__(self, graph: Graph, precision: Precision) -> None:
        self.graph = graph
        self.precision = precision
        self._weights = {name: precision.converted(weight) for name, weight in graph.weights.items()}
        self._stored_weights = {name: precision.stored(weight) for name, weight in self._weights.items()}

    def run(self, x: Array, lax: bool = False) -> Run:
        run = Run(lax, {INPUT: self.precision.rounded(x)})
        self._execute(run, self.graph.nodes, Kernels(self.precision, lax))
        return run

    def run_with(self, bug: type[Bug], sound: Run, rng: np.random.Generator) -> Run | None:
        """The run `sound` with `bug` in a random node where it changes a value, or None if there is no such node."""
        nodes = self.graph.nodes
        candidates = [index for index, node in enumerate(nodes) if node.type in bug.node_types]
        for index in map(int, rng.permutation(candidates)):
            node, site = nodes[index], Site(self.graph, index, sound.values, rng)
            run = Run(sound.lax, dict(sound.values), node, site.overwritten)
            self._execute(run, [node], bug(self.precision, sound.lax, site))
            if not np.array_equal(run.values[node.outputs[0]], sound.values[node.outputs[0]]):
                self._execute(run, nodes[index + 1 :], Kernels(self.precision, sound.lax))
                return run
        return None

    def dump(self, run: Run, view: View, directory: Path) -> None:
        if not run.stored:
            with np.errstate(all="ignore"):
                run.stored = {name: self.precision.stored(value) for name, value in run.values.items()}
        memory = self._stored_weights | run.stored | {name: run.stored[name].copy() for name in run.overwritten}
        with datadump.Recorder(directory, {"dump": {"dump_mode": view.dump_mode, "dump_list": [{}]}}) as recorder:
            recorder.record(INPUT, "Data", [], memory[INPUT])
            for operator in view.operators(self.graph):
                if run.faulty in operator.nodes:
                    for name, value in run.overwritten.items():
                        memory[name][...] = value  # in place, so that it keeps its address
                inputs = [memory[name] for name in operator.inputs]
                outputs = [memory[name] for name in operator.outputs]
                last = operator.nodes[-1].name
                origins = [(last, index) for index in range(len(outputs))] if len(operator.nodes) > 1 else []
                recorder.record(operator.name, operator.type, inputs, outputs, origins=origins)

    def _execute(self, run: Run, nodes: list[Node], kernels: Kernels) -> None:
        memory = ChainMap(run.overwritten, run.values, self._weights)
        with np.errstate(all="ignore"):  # a device overflows in silence
            for node in nodes:
                outputs = kernels.run(node, [memory[name] for name in node.inputs])
                run.values.update(zip(node.outputs, map(self.precision.rounded, outputs), strict=True))
