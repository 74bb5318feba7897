"""A model as `check` needs it: who makes each value, and with 16-bit floats widened to float32."""

import contextlib
import itertools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from datadump import _native
from datadump.onnx._graph import graphs_in, in_run_order, inputs_of, read_model, settle_external_data, tensors_in
from datadump.onnx._weights import array_of, parse_without_weights

HALVES: dict[int, float] = {TensorProto.FLOAT16: 2.0**-11, TensorProto.BFLOAT16: 2.0**-8}  # with the unit of rounding
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "precision", "softmax_precision", "stash_type")


class Model:
    def __init__(self, path: Path) -> None:
        self.proto = read_model(path, parse_without_weights)
        self.data_directory = settle_external_data(self.proto, path)
        self.inputs = [value.name for value in inputs_of(self.proto)]
        self._types = _inferred_types(self.proto)
        self._weights: dict[str, TensorProto] = {}
        self._namesakes: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        self.producers: dict[str, tuple[int, onnx.NodeProto]] = {}  # with its place in an order that can run
        self.readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)

        places = itertools.count()
        for graph in graphs_in(self.proto.graph):
            self._weights |= {weight.name: weight for weight in graph.initializer}
            if graph is not self.proto.graph:
                self._widen_subgraph(graph)
            for place, node in zip(places, in_run_order(graph), strict=False):
                self._add(place, node)
        for node in (node for function in self.proto.functions for node in function.node):
            self._widen_node(node)

    def data_files(self) -> set[Path]:
        entries = (entry for tensor in tensors_in(self.proto.graph) for entry in tensor.external_data)
        return {self.data_directory / entry.value for entry in entries if entry.key == "location"}

    def node(self, name: str, occurrence: int) -> onnx.NodeProto | None:
        """Dumps spell some characters of a name as underscores."""
        alike = self._namesakes.get(_native.flat_name(name), [])
        nodes = [node for node in alike if node.name == name] or alike
        return nodes[occurrence % len(nodes)] if nodes else None

    def is_weight(self, value: str) -> bool:
        return value in self._weights

    def weight(self, value: str) -> NDArray[Any]:
        return widened(array_of(self._weights[value], self.data_directory))

    def declared_type(self, value: str) -> int:
        """As the file has it, before widening. UNDEFINED if that cannot be told."""
        return int(self._types[value].elem_type) if value in self._types else TensorProto.UNDEFINED

    def is_float(self, value: str) -> bool:
        return self.declared_type(value) in (TensorProto.FLOAT, TensorProto.DOUBLE, *HALVES)

    def half_unit(self, value: str) -> float:
        """Of rounding, if the file has it in 16 bits; else 0."""
        return HALVES.get(self.declared_type(value), 0)

    def shape(self, value: str) -> tuple[int, ...] | None:
        """None unless it is the same in every run."""
        if value in self._weights:
            return tuple(self._weights[value].dims)
        if value not in self._types or not self._types[value].HasField("shape"):
            return None
        sizes = tuple(each.dim_value for each in self._types[value].shape.dim)
        return sizes if all(size > 0 for size in sizes) else None

    def typed(self, value: str, array: NDArray[Any]) -> NDArray[Any]:
        """In the type that the reference takes. A device may have another, such as int32 for int64."""
        code = self.declared_type(value)
        if code in (TensorProto.UNDEFINED, *HALVES):
            return widened(array)
        return array.astype(onnx.helper.tensor_dtype_to_np_dtype(code), copy=False)

    def _add(self, place: int, node: onnx.NodeProto) -> None:
        self._namesakes[_native.flat_name(node.name)].append(node)
        self.producers |= {value: (place, node) for value in node.output if value}
        for value in node.input if node.output else ():
            self.readers[value].append(node)
        self._widen_node(node)
        if node.op_type == "Constant" and node.output and node.attribute and node.attribute[0].HasField("t"):
            self._weights[node.output[0]] = node.attribute[0].t

    def _widen_node(self, node: onnx.NodeProto) -> None:
        for attribute in node.attribute:
            if attribute.name in _TYPE_ATTRIBUTES and attribute.i in HALVES and node.op_type != "BitCast":
                attribute.i = TensorProto.FLOAT
            elif attribute.HasField("t"):
                self._widen_tensor(attribute.t)

    def _widen_subgraph(self, graph: onnx.GraphProto) -> None:
        for value in itertools.chain(graph.input, graph.output, graph.value_info):
            if value.type.tensor_type.elem_type in HALVES:
                value.type.tensor_type.elem_type = TensorProto.FLOAT
        for weight in graph.initializer:
            self._widen_tensor(weight)

    def _widen_tensor(self, tensor: TensorProto) -> None:
        if tensor.data_type in HALVES:
            tensor.CopyFrom(onnx.numpy_helper.from_array(widened(array_of(tensor, self.data_directory)), tensor.name))


def widened(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(numpy.float32) if array.dtype.name in ("float16", "bfloat16") else array


def _inferred_types(model: onnx.ModelProto) -> dict[str, onnx.TypeProto.Tensor]:
    with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        model = onnx.shape_inference.infer_shapes(model)  # without it, a value has the type that was dumped
    types: dict[str, onnx.TypeProto.Tensor] = {}
    for graph in graphs_in(model.graph):
        types |= {weight.name: onnx.TypeProto.Tensor(elem_type=weight.data_type) for weight in graph.initializer}
        for value in itertools.chain(graph.input, graph.output, graph.value_info):
            if value.type.tensor_type.elem_type:
                types[value.name] = onnx.TypeProto.Tensor.FromString(value.type.tensor_type.SerializeToString())
    return types
