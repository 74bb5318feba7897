"""Makes a trial of an exported model, with ONNX Runtime's run as the golden one."""

from pathlib import Path

import numpy as np
import onnx

import datadump
import datadump.onnx
from accuracy import cache
from accuracy.cases import Trial
from accuracy.graph import INPUT, Graph, Node


def load_graph(path: Path) -> Graph:
    graph = onnx.load(path).graph
    nodes = []
    for node in graph.node:
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        nodes.append(Node(node.name, node.op_type, list(node.input), list(node.output), attributes))
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return Graph(nodes, weights, graph.output[0].name)


def load_trial(model: str, input_number: int, golden_dump: Path) -> Trial:
    """Writes the golden run into the new directory `golden_dump`."""
    path = cache.model_file(model)
    with np.load(cache.input_file(model, input_number)) as arrays:
        x = arrays[INPUT]
    datadump.onnx.dump(path, {INPUT: x}, golden_dump)
    graph = load_graph(path)
    last = next(node for node in graph.nodes if graph.output in node.outputs)
    output = datadump.open_run(golden_dump).tensor(last.name, f"output.{last.outputs.index(graph.output)}").numpy()
    return Trial(model, input_number, graph, x, golden_dump, output, path)
