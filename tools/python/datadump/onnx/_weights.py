"""A model's weights, left in their files until an operator needs them."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, external_data_helper, numpy_helper

from datadump import _native
from datadump._errors import Error

_SMALLEST_LEFT = 4096  # bytes; shape inference needs the values of small tensors
_FIXED_SIZES = {1: 8, 5: 4}  # by protobuf's wire type
_VARINT, _DELIMITED = 0, 2


def parse_without_weights(path: Path) -> ModelProto:
    """The large initialisers become external data, at their places in the file itself.

    Protobuf cannot skip a field, and parsing the whole file would hold each weight twice.
    """
    model = ModelProto()
    if path.stat().st_size == 0:
        return model
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    for graph in _merge_all_but(ModelProto.GRAPH_FIELD_NUMBER, model, data, range(len(data))):
        for initializer in _merge_all_but(GraphProto.INITIALIZER_FIELD_NUMBER, model.graph, data, graph):
            tensor = model.graph.initializer.add()
            for raw in _merge_all_but(TensorProto.RAW_DATA_FIELD_NUMBER, tensor, data, initializer):
                if len(raw) < _SMALLEST_LEFT:
                    tensor.raw_data = data[raw.start : raw.stop]
                    continue
                tensor.data_location = TensorProto.EXTERNAL
                for key, value in ("location", path.name), ("offset", raw.start), ("length", len(raw)):
                    tensor.external_data.add(key=key, value=str(value))
    return model


def array_of(tensor: TensorProto, directory: Path) -> NDArray[Any]:
    """External data is mapped, for as long as the array lives. It must lie below `directory`."""
    try:
        if not external_data_helper.uses_external_data(tensor):
            return numpy_helper.to_array(tensor)
        place = external_data_helper.ExternalDataInfo(tensor)
        file = directory / place.location
        if not file.resolve().is_relative_to(directory.resolve()):
            raise ValueError(f"{place.location} leads out of the model's directory")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        if _native.can_dump(dtype.name):
            return numpy.asarray(numpy.memmap(file, dtype, "r", place.offset or 0, tuple(tensor.dims)))
        packed = numpy.fromfile(file, numpy.uint8, place.length or -1, offset=place.offset or 0).tobytes()
        return numpy_helper.to_array(TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=packed))
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Error(f"cannot read the model's weight {tensor.name}: {error}") from None


def _merge_all_but(number: int, message: Any, data: mmap.mmap, span: range) -> list[range]:
    """Parses `span` into `message`, except for the field `number`. Returns where the contents of that one lie."""
    kept, left = [], []
    for key, whole, content in _fields(data, span):
        if key == number << 3 | _DELIMITED:
            left.append(content)
        else:
            kept.append(data[whole.start : whole.stop])
    message.MergeFromString(b"".join(kept))
    return left


def _fields(data: mmap.mmap, span: range) -> Iterator[tuple[int, range, range]]:
    def varint(start: int) -> tuple[int, int]:
        value = 0
        for count, byte in enumerate(data[start : min(start + 10, span.stop)]):
            value |= (byte & 0x7F) << 7 * count
            if byte < 0x80:
                return value, start + count + 1
        raise DecodeError

    start = span.start
    while start < span.stop:
        key, content = varint(start)
        if key & 7 == _DELIMITED:
            size, content = varint(content)
        else:
            size = varint(content)[1] - content if key & 7 == _VARINT else _FIXED_SIZES.get(key & 7, len(span))
        if content + size > span.stop:
            raise DecodeError
        yield key, range(start, content + size), range(content, content + size)
        start = content + size
