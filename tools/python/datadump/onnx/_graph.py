"""An ONNX model's nodes, named and in an order in which they can run."""

import graphlib
import heapq
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from datadump._errors import Error


@dataclass(frozen=True)
class Node:
    name: str
    op_type: str
    inputs: tuple[str, ...]  # the names of values; "" for an optional one that is absent
    outputs: tuple[str, ...]
    hidden_nodes: int  # in its subgraphs, or in the function that it calls


def read_model(path: Path) -> onnx.ModelProto:
    """Without its external data, which may be more than a protobuf can hold.

    An unnamed node gets the name that ATC gives it: its type, and its number among the unnamed.
    """
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    except DecodeError:
        raise Error(f"{path}: not an ONNX model, or a damaged one") from None
    if not model.graph.node:
        raise Error(f"{path}: not an ONNX model, or one without nodes")
    for number, node in enumerate(node for node in model.graph.node if not node.name):
        node.name = f"{node.op_type}_{number}"
    return model


def inputs_of(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Those that a run must be given. Older models list their weights as inputs too."""
    weights = {weight.name for weight in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def nodes_of(model: onnx.ModelProto) -> list[Node]:
    functions = {(function.domain, function.name): len(function.node) for function in model.functions}
    nodes = [
        Node(
            node.name,
            node.op_type,
            _without_absent_last(node.input),
            _without_absent_last(node.output),
            sum(1 for _ in _inner_nodes(node)) + functions.get((node.domain, node.op_type), 0),
        )
        for node in model.graph.node
    ]
    return [nodes[number] for number in _run_order(model.graph)]


def settle_external_data(model: onnx.ModelProto, path: Path) -> Path:
    """The directory that the locations of external data are below. ONNX Runtime refuses any that leads out of it.

    In a model hub's cache, the model and its data are links into one other directory. It is then that one.
    """
    entries = [
        entry for tensor in _tensors_of(model.graph) for entry in tensor.external_data if entry.key == "location"
    ]
    targets = [(path.parent / entry.value).resolve() for entry in entries]
    home = path.resolve().parent
    if not all(target.is_relative_to(home) and target.exists() for target in targets):
        return path.parent
    for entry, target in zip(entries, targets, strict=True):
        entry.value = str(target.relative_to(home))
    return home


def _tensors_of(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield from (attribute.t, *attribute.tensors)
        for inner in (attribute.g, *attribute.graphs):
            yield from _tensors_of(inner)


def _without_absent_last(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(itertools.dropwhile(lambda name: not name, reversed(list(names))))[::-1]


def _inner_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    for attribute in node.attribute:
        for graph in (attribute.g, *attribute.graphs):
            for inner in graph.node:
                yield inner
                yield from _inner_nodes(inner)


def _run_order(graph: onnx.GraphProto) -> Iterator[int]:
    """The file's own, as far as that works. ONNX demands one that does, but converters append nodes at the end."""
    producers = {value: number for number, node in enumerate(graph.node) for value in node.output if value}
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for number, node in enumerate(graph.node):
        read = (value for reader in (node, *_inner_nodes(node)) for value in reader.input)
        sorter.add(number, *{producers[value] for value in read if value in producers} - {number})
    try:
        sorter.prepare()
    except graphlib.CycleError:
        raise Error("the model's graph has a cycle") from None
    ready: list[int] = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, number)
        yield (number := heapq.heappop(ready))
        sorter.done(number)
