"""A model's inputs: reading them from files, making them up, and fitting them to what the model declares."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import ArrayLike, NDArray

from datadump._errors import Error
from datadump._run import AnyPath
from datadump.onnx._graph import inputs_of, read_model
from datadump.onnx._session import Arrays
from datadump.onnx._weights import array_of, parse_without_weights


def random_inputs(model: AnyPath, sizes: Mapping[str, int] | None = None, seed: int = 0) -> Arrays:
    """Floats are drawn from a normal distribution; integers are 0 or 1, which any index or mask can be.

    `sizes` gives dynamic dimensions by name. The others are 1.
    """
    inputs = inputs_of(read_model(Path(model), parse_without_weights))
    sizes = sizes or {}
    dynamic = {size for value in inputs for size in _shape_of(value) or () if isinstance(size, str)} - {"?"}
    if unknown := sizes.keys() - dynamic:
        raise Error(
            f"the model has no dimension {min(unknown)!r}; it has {', '.join(sorted(dynamic)) or 'no named one'}"
        )
    random = numpy.random.default_rng(seed)
    arrays = {}
    for value in inputs:
        dtype = _dtype_of(value)
        shape = [sizes.get(size, 1) if isinstance(size, str) else size for size in _shape_of(value) or ()]
        drawn = random.integers(0, 2, shape) if _is_integer(dtype) else random.standard_normal(shape)
        arrays[value.name] = numpy.asarray(drawn).astype(dtype)
    return arrays


def read_steps(arguments: Sequence[str], model: Path) -> list[Arrays]:
    """Each .npz is a step. `NAME=FILE.npy` and `NAME.npy` give an input for every step, and so does a .pb."""
    names = [value.name for value in inputs_of(read_model(model, parse_without_weights))]
    steps: list[Arrays] = []
    common: Arrays = {}
    for argument in arguments:
        named = [name for name in names if argument.startswith(name + "=")]
        if not named and "=" in argument and not Path(argument).exists():
            raise Error(f"{argument}: no such file, and no such input; the model's are {', '.join(names)}")
        path = Path(argument[len(named[0]) + 1 :] if named else argument)
        name, content = _read_tensor(path, names) if path.suffix.lower() == ".pb" else (path.stem, _read_arrays(path))
        if isinstance(content, dict):
            steps.append(content)
            continue
        name = named[0] if named else names[0] if len(names) == 1 else name
        if common.setdefault(name, content) is not content:
            raise Error(f"the input {name} is given twice; for several steps, give an .npz for each")
    return [step | common for step in steps] or [common]


def fitted(given: Mapping[str, ArrayLike], inputs: Sequence[onnx.ValueInfoProto], notes: list[str]) -> Arrays:
    """In the model's types. Floats may be rounded but must not overflow; integers must not change."""
    if missing := [value for value in inputs if value.name not in given]:
        got = f"; it was given {', '.join(given)}" if given else ""
        raise Error(f"the model needs {', '.join(map(_text_of, missing))}{got}")
    notes.extend(f"{name} is not an input of the model" for name in given if all(name != each.name for each in inputs))

    arrays = {}
    for value in inputs:
        array, dtype, shape = numpy.asarray(given[value.name]), _dtype_of(value), _shape_of(value)
        fits = shape is None or (
            len(shape) == array.ndim
            and all(isinstance(size, str) or size == own for size, own in zip(shape, array.shape, strict=True))
        )
        if not fits or array.dtype.kind in "OSU" or (array.dtype.kind == "c" and dtype.kind != "c"):
            raise Error(f"the model needs {_text_of(value)}, and was given {array.dtype} {list(array.shape)}")
        if array.dtype.kind == "V" and array.dtype.name.startswith("void") and array.itemsize == dtype.itemsize:
            array = array.view(dtype)  # which is how NumPy saves bfloat16
        with numpy.errstate(all="ignore"):
            arrays[value.name] = array.astype(dtype, order="C", copy=False)
        if array.dtype.name != dtype.name:
            if not _is_preserved(array, arrays[value.name]):
                raise Error(
                    f"the model needs {_text_of(value)}, which cannot hold the {array.dtype} values it was given"
                )
            notes.append(f"{value.name} was converted from {array.dtype} to {dtype}")
    return arrays


def _is_integer(dtype: numpy.dtype[Any]) -> bool:
    return dtype.name.startswith(("bool", "int", "uint"))  # those of 2 and 4 bits have no kind in NumPy


def _is_preserved(array: NDArray[Any], converted: NDArray[Any]) -> bool:
    if _is_integer(converted.dtype):
        return numpy.array_equal(converted, array)
    return numpy.array_equal(numpy.isfinite(converted), numpy.isfinite(array))


def _read_arrays(path: Path) -> NDArray[Any] | Arrays:
    try:
        with path.open("rb") as file:
            content = numpy.load(file, allow_pickle=False)
            return content if isinstance(content, numpy.ndarray) else dict(content)
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise Error(f"{path}: not a whole .npy or .npz file of numbers") from None


def _read_tensor(path: Path, names: Sequence[str]) -> tuple[str, NDArray[Any]]:
    """The input that it is for: by its own name, or else by the number in `input_N.pb`, as in ONNX's test data."""
    try:
        tensor = onnx.load_tensor_from_string(path.read_bytes())
        array = array_of(tensor, path.parent)
    except OSError as error:
        raise Error(f"{path}: {error.strerror}") from None
    except (DecodeError, Error):
        raise Error(f"{path}: not a whole TensorProto") from None
    by_number = {f"input_{number}": name for number, name in enumerate(names)}
    return tensor.name if tensor.name in names else by_number.get(path.stem.lower(), path.stem), array


def _dtype_of(value: onnx.ValueInfoProto) -> numpy.dtype[Any]:
    code = value.type.tensor_type.elem_type
    if code in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        raise Error(f"the model's input {value.name} is not a tensor of numbers")
    return numpy.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def _shape_of(value: onnx.ValueInfoProto) -> list[int | str] | None:
    """A dynamic dimension is its name, or "?". None if even the rank is open."""
    if not value.type.tensor_type.HasField("shape"):
        return None
    dimensions = value.type.tensor_type.shape.dim
    return [
        each.dim_value if each.HasField("dim_value") and each.dim_value >= 0 else each.dim_param or "?"
        for each in dimensions
    ]


def _text_of(value: onnx.ValueInfoProto) -> str:
    shape = _shape_of(value)
    return f"{value.name} ({_dtype_of(value)}{'' if shape is None else ' [' + ','.join(map(str, shape)) + ']'})"
