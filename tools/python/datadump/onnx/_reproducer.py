"""One operator with its inputs and outputs, in the layout of ONNX's own test data."""

import shutil
from pathlib import Path

import numpy
import onnx

from datadump.onnx._graph import tensors_in
from datadump.onnx._reference import Reference
from datadump.onnx._session import Arrays, described
from datadump.onnx._trial import Trial


def write_reproducer(trial: Trial, reference: Reference, directory: Path) -> None:
    part, expected = trial.part, trial.expected
    model = reference.model_of(part.nodes, {}, [])
    reference.embed_weights(tensors_in(model.graph))
    model.graph.name = part.operator.name
    for copy, node in zip(model.graph.node, part.nodes, strict=True):
        copy.name = node.name
    for declared, arrays in (model.graph.input, trial.feed), (model.graph.output, expected):
        declared.extend(described(name, array, array.shape) for name, array in arrays.items())
    actual = {value: array for value, output in part.outputs if (array := trial.read(value, output)) is not None}

    data = directory / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, directory / "model.onnx")
    archive: Arrays = {}
    for kind, arrays, names in (
        ("input", trial.feed, trial.feed),
        ("output", expected, expected),
        ("actual", actual, expected),
    ):
        for number, name in enumerate(names):
            if name in arrays:
                onnx.save_tensor(onnx.numpy_helper.from_array(arrays[name], name), data / f"{kind}_{number}.pb")
                archive[f"{kind}_{number}"] = arrays[name]
    numpy.savez(directory / "tensors.npz", **archive)  # type: ignore[arg-type]
    shutil.copyfile(Path(__file__).with_name("_reproduce.py"), directory / "reproduce.py")
