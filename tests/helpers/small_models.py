"""Two small models with seeded random weights, as trials for the accuracy benchmark. They need only NumPy."""

import numpy as np

from accuracy.cases import Trial
from accuracy.device import VIEWS, Device
from accuracy.graph import INPUT, Graph, Node
from accuracy.precisions import FP32


class Builder:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes = []
        self.weights = {}

    def constant(self, value, dtype=np.float32):
        name = f"weight{len(self.weights)}"
        self.weights[name] = np.asarray(value, dtype)
        return name

    def normal(self, *shape, deviation, mean=0.0):
        return self.constant(self.rng.normal(mean, deviation, shape))

    def add(self, node_type, *inputs, **attributes):
        """Returns the name of the node's output."""
        name = f"{node_type}_{len(self.nodes)}"
        self.nodes.append(Node(name, node_type, list(inputs), [f"{name}:0"], attributes))
        return f"{name}:0"

    def graph(self, output):
        return Graph(self.nodes, self.weights, output)


def transformer(tokens=16, width=64, heads=4, layers=2, vocabulary=50):
    """A decoder whose causal mask holds the lowest float32, as those of `transformers` do."""
    b = Builder(seed=1)

    def norm(x):
        scale, bias = b.normal(width, mean=1, deviation=0.1), b.normal(width, deviation=0.1)
        return b.add("LayerNormalization", x, scale, bias, epsilon=1e-5)

    def dense(x, rows, columns):
        product = b.add("MatMul", x, b.normal(rows, columns, deviation=rows**-0.5))
        return b.add("Add", product, b.normal(columns, deviation=0.1))

    def reshape(x, *shape):
        return b.add("Reshape", x, b.constant(shape, np.int64))

    def by_head(x, axes):
        return b.add("Transpose", reshape(dense(x, width, width), 1, tokens, heads, -1), perm=axes)

    def attention(x):
        query, key, value = by_head(x, [0, 2, 1, 3]), by_head(x, [0, 2, 3, 1]), by_head(x, [0, 2, 1, 3])
        scores = b.add("Mul", b.add("MatMul", query, key), b.constant((width / heads) ** -0.5))
        mixed = b.add("MatMul", b.add("Softmax", b.add("Add", scores, mask)), value)
        return dense(reshape(b.add("Transpose", mixed, perm=[0, 2, 1, 3]), 1, tokens, width), width, width)

    mask = b.constant(np.triu(np.full((1, 1, tokens, tokens), np.finfo(np.float32).min), 1))
    x = b.add("Gather", b.normal(vocabulary, width, deviation=1), INPUT)
    x = b.add("Add", x, b.normal(1, tokens, width, deviation=0.3))
    for _ in range(layers):
        x = b.add("Add", x, attention(norm(x)))
        x = b.add("Add", x, dense(b.add("Gelu", dense(norm(x), width, 4 * width)), 4 * width, width))
    return b.graph(norm(x)), b.rng.integers(vocabulary, size=(1, tokens))


def cnn(size=32, channels=16, classes=40):
    """A stem, a residual block, one that halves the size, and a classifier."""
    b = Builder(seed=2)

    def window(side, stride):
        return {"kernel_shape": [side] * 2, "pads": [side // 2] * 4, "strides": [stride] * 2}

    def conv(x, before, after, side=3, stride=1):
        filters = b.normal(after, before, side, side, deviation=(2 / (before * side * side)) ** 0.5)
        return b.add("Conv", x, filters, b.normal(after, deviation=0.1), **window(side, stride))

    def block(x, before, after, stride):
        branch = conv(b.add("Relu", conv(x, before, after, stride=stride)), after, after)
        shortcut = x if stride == 1 else conv(x, before, after, side=1, stride=stride)
        return b.add("Relu", b.add("Add", branch, shortcut))

    x = b.add("MaxPool", b.add("Relu", conv(INPUT, 3, channels)), **window(3, 2))
    x = block(block(x, channels, channels, 1), channels, 2 * channels, 2)
    x = b.add("Flatten", b.add("GlobalAveragePool", x))
    matrix = b.normal(classes, 2 * channels, deviation=(2 * channels) ** -0.5)
    x = b.add("Gemm", x, matrix, b.normal(classes, deviation=0.1), transB=1)
    return b.graph(x), b.rng.standard_normal((1, 3, size, size), np.float32)


MODELS = {"transformer": transformer, "cnn": cnn}


def make_trial(model, golden_dump):
    """The golden run is the simulated device's own, in float32."""
    graph, x = MODELS[model]()
    device = Device(graph, FP32)
    run = device.run(x)
    device.dump(run, VIEWS["all"], golden_dump)
    return Trial(model, 0, graph, x, golden_dump, run.values[graph.output])
