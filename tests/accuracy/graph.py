"""A model as plain data, and the operators that a device launches for it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from accuracy.precisions import Array

INPUT = "x"  # the name of every model's only input
LONGEST_CHAIN = 6  # of nodes in a fused operator


@dataclass(frozen=True, eq=False)
class Node:
    """Its type and attributes are ONNX's."""

    name: str
    type: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)


class Operator:
    """What a device launches and dumps as one task: one node, or a fused chain of them."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.name = "+".join(node.name for node in nodes)[-150:]  # short enough for a file's name
        self.type = nodes[0].type if len(nodes) == 1 else "Fused"
        inner = {value for node in nodes for value in node.outputs}
        self.inputs = [value for node in nodes for value in node.inputs if value not in inner]
        self.outputs = nodes[-1].outputs


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: list[Node]  # in the order in which they run
    weights: dict[str, Array]
    output: str

    @cached_property
    def unfused(self) -> list[Operator]:
        return [Operator([node]) for node in self.nodes]

    @cached_property
    def fused(self) -> list[Operator]:
        """A node joins the chain that ends in an input which it alone reads."""
        readers = Counter(value for node in self.nodes for value in node.inputs)
        chains: dict[str, list[Node]] = {}  # by their last value, in the order in which they end

        def can_extend(value: str) -> bool:
            chain = chains.get(value)
            if chain is None:
                return False
            return readers[value] == 1 and len(chain) < LONGEST_CHAIN and len(chain[-1].outputs) == 1

        for node in self.nodes:
            end = next(filter(can_extend, node.inputs), None)
            chains[node.outputs[0]] = [node] if end is None else [*chains.pop(end), node]
        return [Operator(nodes) for nodes in chains.values()]

    def channel_axis(self, node: Node) -> int:
        """Of the node's output: 1 for a convolution and in a feature map, otherwise the last."""
        return 1 if node.type == "Conv" or node.outputs[0] in self._feature_maps else -1

    @cached_property
    def _feature_maps(self) -> set[str]:
        """The values laid out as NCHW: what a 2-D convolution makes, until a node rearranges the axes."""
        maps: set[str] = set()
        for node in self.nodes:
            makes_map = node.type == "Conv" and len(node.attributes["kernel_shape"]) == 2
            keeps_map = node.type not in ("Reshape", "Transpose", "Flatten") and not maps.isdisjoint(node.inputs)
            if makes_map or keeps_map:
                maps.update(node.outputs)
        return maps
