"""Writes small ONNX models, whose output is `y`."""

import onnx
from onnx.helper import make_graph, make_model, make_opsetid, make_tensor_value_info


def value(name, shape=None, type=onnx.TensorProto.FLOAT):
    return make_tensor_value_info(name, type, shape)


def save_model(path, nodes, inputs, weights, functions=(), opset=21, **options):
    initializers = [onnx.numpy_helper.from_array(array, key) for key, array in weights.items()]
    graph = make_graph(nodes, "g", inputs, [onnx.ValueInfoProto(name="y")], initializers)
    opsets = [make_opsetid("", opset), make_opsetid("own", 1)]
    path.parent.mkdir(exist_ok=True)
    onnx.save(make_model(graph, ir_version=10, opset_imports=opsets, functions=functions), path, **options)
    return path
