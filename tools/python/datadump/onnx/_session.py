"""ONNX Runtime, made to give up every value of a graph."""

import ctypes
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy
import onnx
import onnxruntime
from numpy.typing import NDArray

from datadump import _native
from datadump._errors import Error
from datadump.onnx._graph import settle_external_data

_FATAL_ONLY = 4  # its errors also come as exceptions


class Session:
    """Runs the graph as it is written: nothing is fused or folded."""

    def __init__(self, model: onnx.ModelProto, path: Path, values: Collection[str]) -> None:
        """Changes `model`, so that each of `values` is an output."""
        outputs = {output.name for output in model.graph.output}
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in values if name not in outputs)
        names = set()
        for node in model.graph.node:  # ONNX Runtime refuses namesakes, which other tools let pass
            node.name = "" if node.name in names else node.name
            names.add(node.name)

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_ONLY
        data_directory = str(settle_external_data(model, path))
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", data_directory)
        self._path = path
        try:
            self._session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        except Exception as error:  # its own have no common base
            raise Error(f"{path}: ONNX Runtime cannot load it: {error}") from None

        types = {output.name: output.type for output in self._session.get_outputs()}
        self._reachable = [name for name in values if types[name] in _DUMPABLE]
        self.unreachable: dict[str, str] = {name: types[name] for name in values if types[name] not in _DUMPABLE}

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        feed = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(
                array, onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            )
            for name, array in inputs.items()
        }
        options = onnxruntime.RunOptions()
        options.log_severity_level = _FATAL_ONLY
        try:
            results = self._session.run_with_ort_values(self._reachable, feed, options)
        except Exception as error:
            raise Error(f"{self._path}: ONNX Runtime cannot run it on these inputs: {error}") from None
        return {name: _as_array(value) for name, value in zip(self._reachable, results, strict=False)}


def _as_array(value: Any) -> NDArray[Any]:
    """Without a copy, and also for the types that OrtValue.numpy() refuses, such as bfloat16."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    size = math.prod(value.shape()) * dtype.itemsize
    if size == 0:
        return numpy.empty(value.shape(), dtype)
    memory = (ctypes.c_byte * size).from_address(value.data_ptr())
    memory.owner = value  # whose memory it is
    return numpy.frombuffer(memory, dtype).reshape(value.shape())


# As ONNX Runtime spells types.
_DUMPABLE = {
    f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"
    for code in onnx.helper.get_all_tensor_dtypes()
    if _native.can_dump(onnx.helper.tensor_dtype_to_np_dtype(code).name)
}
