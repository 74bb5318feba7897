"""The kinds of bug. Each is the sound kernels with one method replaced, and runs only the node that it is planted in.

The order in which a bug draws random numbers is part of the benchmark: a change gives other cases.
"""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from accuracy.graph import INPUT, Graph, Node
from accuracy.kernels import Kernels
from accuracy.precisions import FP16, FP32, Array, Precision

PRODUCTS = {"MatMul", "Gemm", "Conv"}
ARITHMETIC = PRODUCTS | {"Add", "Mul", "Pow", "Tanh", "Gelu", "Softmax", "LayerNormalization", "GlobalAveragePool"}
COMPUTE = ARITHMETIC | {"Relu", "MaxPool"}


@dataclass
class Site:
    """Where a bug is planted."""

    graph: Graph
    index: int  # of the node
    values: dict[str, Array]  # of the sound run; not to be changed
    rng: np.random.Generator
    overwritten: dict[str, Array] = field(default_factory=dict)  # what readers find from this node on

    def old_data(self, length: int) -> Array:
        """What a reused buffer holds: part of one of eight earlier activations, not the very last."""
        earlier = self.graph.nodes[max(0, self.index - 9) : max(0, self.index - 1)]
        name = self.rng.choice([node.outputs[0] for node in earlier] or [INPUT])
        return np.resize(self.values[name], length).astype(np.float32).clip(-1e3, 1e3)


class Bug(Kernels):
    node_types: ClassVar[set[str]]  # that can have it

    def __init__(self, precision: Precision, lax: bool, site: Site) -> None:
        super().__init__(precision, lax)
        self.site = site

    def run(self, node: Node, inputs: list[Array]) -> list[Array]:
        first, *others = super().run(node, inputs)
        return [self.spoiled(node, first.copy()), *others]

    def spoiled(self, node: Node, y: Array) -> Array:
        """For a bug that does not depend on what the kernel computes. It may change `y` in place."""
        return y


class StaleTail(Bug):
    """The last tile of 256 elements is not written."""

    node_types = COMPUTE | {"Transpose"}

    def spoiled(self, node: Node, y: Array) -> Array:
        length = y.size % 256 or 256
        y.reshape(-1)[-length:] = 0 if self.site.rng.random() < 0.5 else self.site.old_data(length)
        return y


class WrongEpsilon(Bug):
    node_types: ClassVar = {"LayerNormalization"}

    def epsilon(self, declared: float) -> float:
        others = [each for each in (1e-12, 1e-5, 1e-3) if not math.isclose(each, declared, rel_tol=0.1)]
        return float(self.site.rng.choice(others))


class TanhGelu(Bug):
    node_types: ClassVar = {"Gelu"}

    def gelu_gate(self, x: Array) -> Array:
        return np.tanh(self.step(0.7978845608 * (x + 0.044715 * x * x * x)))


class NarrowAccumulator(Bug):
    """The sum is stored in 16 bits after each tile of 16 terms."""

    node_types = PRODUCTS

    def product(self, left: Array, right: Array) -> Array:
        narrow = FP16 if self.precision == FP32 else self.precision
        total: Array = np.zeros(1, np.float32)
        for k in range(0, left.shape[-1], 16):
            total = narrow.rounded(total + left[..., k : k + 16] @ right[..., k : k + 16, :])
        return total


class MissingBias(Bug):
    node_types: ClassVar = {"Conv", "Gemm", "LayerNormalization", "Add"}

    def run(self, node: Node, inputs: list[Array]) -> list[Array]:
        if node.type != "Add":
            return super().run(node, [*inputs[:2], np.zeros_like(inputs[2])])
        named = zip(node.inputs, inputs, strict=True)
        return super().run(node, [0 * x if name in self.site.graph.weights and x.ndim == 1 else x for name, x in named])


class Scale(Bug):
    """The output is too large or too small by 1 to 5%."""

    node_types = ARITHMETIC

    def spoiled(self, node: Node, y: Array) -> Array:
        return y * np.float32(1 + self.site.rng.choice([-1, 1]) * self.site.rng.uniform(0.01, 0.05))


class SwappedAxes(Bug):
    """A square matrix or a filter is read transposed, or a Transpose moves nothing."""

    node_types = PRODUCTS | {"Transpose"}

    def right_matrix(self, matrix: Array) -> Array:
        return matrix.swapaxes(-1, -2) if matrix.shape[-1] == matrix.shape[-2] else matrix

    def filters(self, weight: Array) -> Array:
        return weight.swapaxes(2, -1)

    def transposed(self, x: Array, axes: list[int]) -> Array:
        return x.reshape(x.transpose(axes).shape)


class Padding(Bug):
    """One element of padding moves from the start of the last axis to its end."""

    node_types: ClassVar = {"Conv", "MaxPool"}

    def last_axis_padding(self, before: int, after: int) -> tuple[int, int]:
        return (before - 1, after + 1) if before else (before, after)


class OneChannel(Bug):
    """One channel holds the values of the one before it."""

    node_types = COMPUTE

    def spoiled(self, node: Node, y: Array) -> Array:
        channels = np.moveaxis(y, self.site.graph.channel_axis(node), 0)
        channel = self.site.rng.integers(1, len(channels))
        channels[channel] = channels[channel - 1]
        return y


class SoftmaxNoMax(Bug):
    """The row's maximum is not subtracted. That is harmless, and so no case, unless a row's sum leaves the range."""

    node_types: ClassVar = {"Softmax"}

    def exponentials(self, x: Array) -> Array:
        unshifted = self.precision.rounded(np.exp(x))
        return super().exponentials(x) if np.isfinite(np.log(unshifted.sum(-1))).all() else unshifted


class Truncation(Bug):
    """The output is rounded towards zero."""

    node_types = ARITHMETIC

    def spoiled(self, node: Node, y: Array) -> Array:
        if self.precision == FP32:
            return y
        nearest = self.precision.stored(y)
        rounded_up = np.abs(nearest.astype(np.float32)) > np.abs(y)
        bits: Array = nearest.view(np.uint16) - rounded_up
        return bits.view(self.precision.dtype)


class Overwritten(Bug):
    """16 or 256 elements of an input are overwritten after its producer has run."""

    node_types = COMPUTE

    def run(self, node: Node, inputs: list[Array]) -> list[Array]:
        site = self.site
        name = next(name for name in node.inputs if name in site.values)
        damaged = site.values[name].copy()
        length = min(int(site.rng.choice([16, 256])), damaged.size - 1)
        start = site.rng.integers(damaged.size - length)
        damaged.reshape(-1)[start : start + length] = site.old_data(length)
        site.overwritten[name] = damaged
        return super().run(node, [damaged if each == name else x for each, x in zip(node.inputs, inputs, strict=True)])


class Saturation(Bug):
    """A norm's sum of squares stops at the largest float16."""

    node_types: ClassVar = {"LayerNormalization"}

    def sum_of_squares(self, x: Array) -> Array:
        squares = super().sum_of_squares(x)
        return np.minimum(squares, FP16.largest) if self.precision == FP16 else squares


BUGS: dict[str, type[Bug]] = {
    "stale_tail": StaleTail,
    "wrong_epsilon": WrongEpsilon,
    "tanh_gelu": TanhGelu,
    "narrow_accumulator": NarrowAccumulator,
    "missing_bias": MissingBias,
    "scale": Scale,
    "swapped_axes": SwappedAxes,
    "padding": Padding,
    "one_channel": OneChannel,
    "softmax_no_max": SoftmaxNoMax,
    "truncation": Truncation,
    "overwritten": Overwritten,
    "saturation": Saturation,
}
