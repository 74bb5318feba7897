"""Dumps as a device leaves them: a file for each operator after it has run, and an address for each array."""

import json
import zlib

import numpy as np

from helpers.craft import Tensor, Tree


class BFloat16(np.ndarray):
    """float32 values that are dumped as bfloat16. What is computed from them is plain float32."""

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return getattr(ufunc, method)(*map(np.asarray, inputs), **options)


def bf16(x):
    bits = np.ascontiguousarray(x, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32).view(BFloat16)


def f32(x):
    return np.array(x, np.float32)


def f16(x):
    return np.array(x, np.float16)


def normal(*shape, seed=0):
    return np.random.RandomState(zlib.crc32(repr((shape, seed)).encode())).standard_normal(shape).astype(np.float32)


def softmax(x):
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


class Device:
    def __init__(self, root, *, inputs=True, addresses=True):
        self.tree, self.has_inputs, self.has_addresses = Tree(root), inputs, addresses
        self._known, self._producers = {}, {}

    def __fspath__(self):
        return self.tree.__fspath__()

    def ran(self, name, inputs, *outputs, type="Op", origin=None, **when):
        """Returns the first output. `when` is `under` or `time`, as for Tree.add."""
        dumped_inputs = [self._tensor(x) for x in inputs if self.has_inputs]
        self.tree.add(
            name, dumped_inputs, [self._tensor(x, origin and (origin, 0, "ND")) for x in outputs], type, **when
        )
        return outputs[0]

    def called(self, name, inputs, output, kind="compute", names=None, is_lowered=False, **arguments):
        """As a capture records it, with its producers. `names` has those of the weights, by their index."""
        edges = [
            f"input.{i}={self._producers[id(x)]}.0:whole" for i, x in enumerate(inputs) if id(x) in self._producers
        ]
        call = {"call": kind, "function": "aten::op", "producers": " ".join(edges)}
        call |= {"lowered": "true"} if is_lowered else {}
        call |= {f"tensor.input.{index}": each for index, each in (names or {}).items()}
        call |= {f"argument.{key}": json.dumps(value) for key, value in arguments.items()}
        self._producers[id(output)] = len(self._producers) + 1
        self._known.setdefault(id(output), (0, output))  # so that no other array gets its id
        self.tree.add(name, map(_stored, inputs), [_stored(output)], name.rpartition(".")[2], call=call)
        return output

    def skip(self):
        """A task that is not dumped."""
        next(self.tree.serials)

    def _tensor(self, x, origin=None):
        base = x.base if id(x.base) in self._known else x
        start, _ = self._known.setdefault(id(base), (len(self._known) + 1 << 28, base))
        return _stored(x, address=(start + x.ctypes.data - base.ctypes.data) * self.has_addresses, origin=origin)


def _stored(x, **options):
    if isinstance(x, BFloat16):
        return Tensor((np.asarray(x).view(np.uint32) >> 16).astype(np.uint16), dtype="bfloat16", **options)
    return Tensor(x, **options)
