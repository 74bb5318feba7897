"""The sound kernels of the simulated device, in NumPy. They share no code with ONNX Runtime, the golden run's maker.

They cover the operators and attributes of the benchmark's models, not all of ONNX.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from accuracy.graph import Node
from accuracy.precisions import Array, Precision

ELEMENTWISE: dict[str, Callable[..., Any]] = {"Add": np.add, "Mul": np.multiply, "Pow": np.power, "Tanh": np.tanh}


class Kernels:
    """Exact kernels compute a node in float32, and the device rounds the result once.

    Lax kernels are as sound, but also round inside a node: each step of a softmax, norm and GELU, each half of a
    split-K product, and the product before its bias. A bug overrides one of the public methods.
    """

    def __init__(self, precision: Precision, lax: bool) -> None:
        self.precision = precision
        self.lax = lax

    def run(self, node: Node, inputs: list[Array]) -> list[Array]:
        """The node's outputs, not yet rounded. They may share memory with the inputs."""
        if node.type == "Split":
            outputs = np.split(inputs[0], np.cumsum(inputs[1])[:-1], node.attributes["axis"])
        else:
            outputs = [self._compute(node, inputs)]
        return [np.ascontiguousarray(y) for y in outputs]

    def step(self, x: Array) -> Array:
        """An intermediate result as the kernel keeps it."""
        return self.precision.rounded(x) if self.lax else x

    def product(self, left: Array, right: Array) -> Array:
        half = left.shape[-1] // 2
        return self.step(left[..., :half] @ right[..., :half, :]) + self.step(left[..., half:] @ right[..., half:, :])

    def right_matrix(self, matrix: Array) -> Array:
        return matrix

    def filters(self, weight: Array) -> Array:
        return weight

    def transposed(self, x: Array, axes: list[int]) -> Array:
        return x.transpose(axes)

    def last_axis_padding(self, before: int, after: int) -> tuple[int, int]:
        return before, after

    def exponentials(self, x: Array) -> Array:
        """The numerators of a softmax."""
        return self.step(np.exp(self.step(x - x.max(-1, keepdims=True))))

    def epsilon(self, declared: float) -> float:
        return declared

    def sum_of_squares(self, x: Array) -> Array:
        return np.asarray(np.square(x).sum(-1, keepdims=True))

    def gelu_gate(self, x: Array) -> Array:
        arguments = self.step(x * 0.70710678)
        return np.fromiter(map(math.erf, arguments.ravel().tolist()), np.float32, x.size).reshape(x.shape)

    def _compute(self, node: Node, inputs: list[Array]) -> Any:
        x, attributes = inputs[0], node.attributes
        match node.type:
            case "MatMul":
                return self.product(x, self.right_matrix(inputs[1]))
            case "Gemm":
                right = self.right_matrix(inputs[1].T if attributes.get("transB") else inputs[1])
                return self.step(self.product(x, right)) + inputs[2]
            case "Conv":
                return self._convolution(x, self.filters(inputs[1]), inputs[2], attributes)
            case "MaxPool":
                return self._windows(x, attributes, fill=-np.inf).max((-1, -2))
            case "GlobalAveragePool":
                return x.mean((2, 3), keepdims=True)
            case "Softmax":
                numerators = self.exponentials(x)
                return numerators * self.step(1 / self.step(numerators.sum(-1, keepdims=True)))
            case "LayerNormalization":
                return self._layer_norm(x, inputs[1], inputs[2], self.epsilon(attributes["epsilon"]))
            case "Gelu":
                return 0.5 * x * self.step(1 + self.step(self.gelu_gate(x)))
            case "Relu":
                return np.maximum(x, 0)
            case "Transpose":
                return self.transposed(x, attributes["perm"])
            case "Reshape":
                return x.reshape(inputs[1])
            case "Flatten":
                return x.reshape(len(x), -1)
            case "Concat":
                return np.concatenate(inputs, attributes["axis"])
            case "Gather":
                return x[inputs[1]]
            case kind if kind in ELEMENTWISE:
                return ELEMENTWISE[kind](*inputs)
        raise NotImplementedError(f"{node.name}: the simulated device has no kernel for {node.type}")

    def _layer_norm(self, x: Array, scale: Array, bias: Array, epsilon: float) -> Array:
        centred = self.step(x - x.mean(-1, keepdims=True))
        inverse_deviation = self.step(1 / np.sqrt(self.sum_of_squares(centred) / x.shape[-1] + epsilon))
        return self.step(self.step(centred * inverse_deviation) * scale) + bias

    def _convolution(self, x: Array, filters: Array, bias: Array, attributes: dict[str, Any]) -> Array:
        """Of a batch of one, as a product of its windows and the filters."""
        rank = x.ndim - 2
        windows = np.moveaxis(self._windows(x, attributes, fill=0)[0], 0, rank)
        y = self.product(windows.reshape(-1, filters[0].size), filters.reshape(len(filters), -1).T)
        return (self.step(y) + bias).T.reshape(1, len(filters), *windows.shape[:rank])

    def _windows(self, x: Array, attributes: dict[str, Any], fill: float) -> Array:
        """A view of shape [N, C, *positions, *kernel]."""
        rank = x.ndim - 2
        pads = list(zip(attributes["pads"][:rank], attributes["pads"][rank:], strict=True))
        pads[-1] = self.last_axis_padding(*pads[-1])
        padded = np.pad(x, [(0, 0), (0, 0), *pads], constant_values=fill)
        axes: Any = range(2, x.ndim)  # NumPy's stubs allow only one axis
        strides = [slice(None, None, stride) for stride in (1, 1, *attributes["strides"])]
        return sliding_window_view(padded, attributes["kernel_shape"], axes)[tuple(strides)]
