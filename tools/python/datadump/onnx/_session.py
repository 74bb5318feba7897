"""ONNX Runtime on the CPU, with arrays of every type in and out."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy
import onnx
import onnxruntime
from numpy.typing import NDArray

from datadump import _native
from datadump.onnx._graph import graphs_in

Arrays: TypeAlias = dict[str, NDArray[Any]]

_FATAL_ONLY = 4  # its errors also come as exceptions

# As ONNX Runtime spells types.
_DUMPABLE = {
    f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"
    for code in onnx.helper.get_all_tensor_dtypes()
    if _native.can_dump(onnx.helper.tensor_dtype_to_np_dtype(code).name)
}


class RefusedError(Exception):
    """ONNX Runtime cannot load a model, or run it. Its own errors have no common base."""


class Session:
    """Runs the graph as it is written: nothing is fused or folded."""

    def __init__(self, model: bytes, data_directory: Path, *, is_one_of_many: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(data_directory))
        if is_one_of_many:  # it then holds no thread and no memory between runs
            options.intra_op_num_threads = 1
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:
            raise RefusedError(f"ONNX Runtime cannot load it: {error}") from None
        self.types: dict[str, str] = {output.name: output.type for output in self._session.get_outputs()}

    def can_give(self, output: str) -> bool:
        """Whether it has a type that a dump can hold."""
        return self.types[output] in _DUMPABLE

    def run(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> Arrays:
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        try:
            feed = {name: _as_value(array) for name, array in inputs.items()}
            results = self._session.run_with_ort_values(outputs, feed, options)
            return {name: _as_array(value) for name, value in zip(outputs, results, strict=False)}
        except Exception as error:
            raise RefusedError(f"ONNX Runtime cannot run it on these inputs: {error}") from None


def model_of(graph: onnx.GraphProto, whole: onnx.ModelProto) -> onnx.ModelProto:
    """A model of a part of `whole`, with the functions of that if the part calls one."""
    model = onnx.ModelProto(ir_version=max(whole.ir_version, 4), opset_import=whole.opset_import, graph=graph)
    domains = {function.domain for function in whole.functions}
    if domains and any(node.domain in domains for each in graphs_in(graph) for node in each.node):
        model.functions.extend(whole.functions)
    return model


def described(name: str, array: NDArray[Any], shape: Sequence[int] | None = None) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def _as_value(array: NDArray[Any]) -> Any:
    code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    if _native.can_dump(array.dtype.name):
        in_a_row = numpy.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])
        return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(in_a_row, code)
    packed = onnx.numpy_helper.from_array(array).raw_data  # NumPy gives a byte to each element of 2 or 4 bits
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(list(array.shape), code)
    ctypes.memmove(value.data_ptr(), packed, len(packed))  # both pack as the standard says
    return value


def _as_array(value: Any) -> NDArray[Any]:
    """Without a copy, and also for the types that OrtValue.numpy() refuses, such as bfloat16."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    size = math.prod(value.shape()) * dtype.itemsize
    if size == 0:
        return numpy.empty(value.shape(), dtype)
    memory = (ctypes.c_byte * size).from_address(value.data_ptr())
    memory.owner = value  # whose memory it is
    return numpy.frombuffer(memory, dtype).reshape(value.shape())
