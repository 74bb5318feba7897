"""Makes dump files for tests. It shares nothing with the product: numbers and tilings are written out again here."""

import itertools
import json
import math
import struct
import subprocess
from dataclasses import dataclass

import numpy as np

FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "FRACTAL_Z": 4, "HWCN": 16, "NDHWC": 27, "FRACTAL_NZ": 29}
FORMATS |= {"NCDHW": 30, "NDC1HWC0": 32, "FRACTAL_Z_3D": 33, "FRACTAL_ZN_LSTM": 38, "NCL": 47}
FORMATS |= {"FRACTAL_NZ_C0_2": 52, "FRACTAL_NZ_C0_4": 53, "FRACTAL_NZ_C0_8": 54}
DUMP_CODES = {"float32": 1, "float16": 2, "int8": 3, "uint8": 4, "int32": 7, "int64": 8, "uint64": 10, "bool": 11}
DUMP_CODES |= {"float64": 12, "string": 13, "complex64": 16, "complex128": 17, "qint8": 18, "bfloat16": 27, "int4": 28}
DUMP_CODES |= {"uint1": 29, "int2": 30, "complex32": 32, "float8_e4m3fn": 35, "float6_e3m2": 37, "float4_e2m1": 39}
GE_CODES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3}
TIME = 1_700_000_000_000_000


@dataclass
class Tensor:
    data: np.ndarray  # as stored
    format: str = "ND"
    original_shape: tuple = ()
    dtype: str | None = None  # these three default to the array's
    shape: tuple | None = None
    size: int | None = None
    groups: int = 0
    address: int = 0
    origin: tuple | None = None  # name, index, format

    def __post_init__(self):
        self.data = np.asarray(self.data)
        self.dtype = self.dtype or self.data.dtype.name
        self.shape = self.data.shape if self.shape is None else self.shape
        self.size = self.data.nbytes if self.size is None else self.size


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Of (number, value) pairs; a value is a number, text, bytes, or None for an absent field."""
    out = b""
    for number, value in fields:
        if isinstance(value, int | np.integer):
            out += varint(number << 3) + varint(int(value))
        elif value is not None:
            raw = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(raw)) + raw
    return out


def descriptor(tensor, is_output):
    def dims(shape):
        return message((1, b"".join(map(varint, shape))))

    origin = tensor.origin and message((1, tensor.origin[0]), (2, tensor.origin[1]), (4, FORMATS[tensor.origin[2]]))
    shifted = [(5, tensor.size), (6, dims(tensor.original_shape)), (7, tensor.groups), (8, tensor.address)]
    start = [(1, DUMP_CODES[tensor.dtype]), (2, FORMATS[tensor.format]), (3, dims(tensor.shape)), (4, origin)]
    return message(*start, *((number + is_output, value) for number, value in shifted))


def tensors(items):
    return [each if isinstance(each, Tensor) else Tensor(each) for each in items]


def classic(inputs=(), outputs=(), name=None, attribute=None, call=None):
    """`call` has the attributes of a capture, without their prefix."""
    inputs, outputs = tensors(inputs), tensors(outputs)
    head = message(
        (1, "2.0"),
        *((3, descriptor(each, True)) for each in outputs),
        *((4, descriptor(each, False)) for each in inputs),
        (6, name),
        (7, attribute and message((1, "_sgt_json_info"), (2, attribute))),
        *((7, message((1, f"datadump.{key}"), (2, value))) for key, value in (call or {}).items()),
    )
    return struct.pack("<Q", len(head)) + head + b"".join(each.data.tobytes() for each in inputs + outputs)


def nano(outputs):
    def tlv(tag, value):
        return struct.pack("<II", tag, len(value)) + value

    records = b""
    for each in (outputs := tensors(outputs)):
        inner = tlv(0, np.array(each.shape, "<i8").tobytes()) + tlv(1, np.array(each.original_shape, "<i8").tobytes())
        fixed = GE_CODES[each.dtype], FORMATS[each.format], 2, -1, 0, 0, each.address, 0, each.size, len(inner)
        records += struct.pack("<6i3QI", *fixed) + inner
    head = b"ZZZZ\0\0\0\0" + tlv(5, struct.pack("<I", len(outputs)) + records)
    return struct.pack("<Q", len(head)) + head + b"".join(each.data.tobytes() for each in outputs)


class Tree:
    """A directory that dumps are added to, each later than the last."""

    def __init__(self, root, first_task=1):
        self.root = root
        self.serials = itertools.count(first_task)

    def __fspath__(self):
        return str(self.root)

    def put(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(file, content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def file_name(self, name, type="Op", time=None):
        serial = next(self.serials)
        flat = "".join("_" if each in " ./\\" or each < " " else each for each in name)
        return f"{type}.{flat}.{serial}.1.{TIME + (serial if time is None else time)}"

    def add(self, name, inputs=(), outputs=(), type="Op", under=".", time=None, call=None):
        return self.put(f"{under}/{self.file_name(name, type, time)}", classic(inputs, outputs, name, call=call))


def padded(array, axis, multiple, fill):
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths, constant_values=fill)


def nc1hwc0(nchw, fill=0, c0=16):
    n, _, h, w = nchw.shape
    return padded(nchw, 1, c0, fill).reshape(n, -1, c0, h, w).transpose(0, 1, 3, 4, 2)


def fractal_nz(matrices, fill=0, c0=16):
    whole = padded(padded(matrices, -1, c0, fill), -2, 16, fill)
    return np.moveaxis(whole.reshape(*whole.shape[:-2], whole.shape[-2] // 16, 16, -1, c0), -2, -4)


def fractal_z(nchw, groups=1, fill=0, c0=16):
    count, channels, height, width = nchw.shape
    filters = count // groups
    per_set = min(math.lcm(math.lcm(channels, c0) // channels, math.lcm(filters, 16) // filters), groups)
    c1, n1 = -(-per_set * channels // c0), -(-per_set * filters // 16)
    tiles = np.full((-(-groups // per_set), c1, height, width, n1 * 16, c0), fill, nchw.dtype)
    n, c, h, w = np.indices(nchw.shape)
    group = n // filters
    channel = group % per_set * channels + c
    tiles[group // per_set, channel // c0, h, w, group % per_set * filters + n % filters, channel % c0] = nchw
    return tiles.reshape(-1, n1, 16, c0)


class Cli:
    """Runs `datadump`, and checks its exit status. None takes any but a crash."""

    def __init__(self, build):
        self.program = build / "tools/cli/datadump"

    def __call__(self, *arguments, status=0, **options):
        command = [self.program, *(str(each) if isinstance(each, int | float) else each for each in arguments)]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120, **options)
        assert result.returncode in ((0, 1, 2) if status is None else (status,)), (
            result.stdout[-2000:] + result.stderr[-2000:]
        )
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)
