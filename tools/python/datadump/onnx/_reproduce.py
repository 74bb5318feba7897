"""Runs one operator on the inputs that it had on the device, and prints how far the device's output is off.

It needs NumPy and ONNX Runtime. tensors.npz holds the same arrays as test_data_set_0: input_N, output_N as they
should be, and actual_N as the device wrote them. 16-bit floats are widened, exactly, to float32.
"""

from pathlib import Path

import numpy
import onnxruntime


def main() -> None:
    here = Path(__file__).parent
    tensors = numpy.load(here / "tensors.npz")
    session = onnxruntime.InferenceSession(here / "model.onnx", providers=["CPUExecutionProvider"])
    feed = {each.name: tensors[f"input_{number}"] for number, each in enumerate(session.get_inputs())}
    for number, result in enumerate(session.run(None, feed)):
        if f"actual_{number}" not in tensors:
            print(f"output {number}: the device's was not dumped in a layout that can be compared")
            continue
        expected, actual = (each.astype(numpy.float64) for each in (result, tensors[f"actual_{number}"]))
        if actual.shape != expected.shape:
            print(f"output {number}: expected the shape {list(expected.shape)}, actual {list(actual.shape)}")
            continue
        with numpy.errstate(all="ignore"):
            agree = (actual == expected) | (numpy.isnan(actual) & numpy.isnan(expected))
            error = numpy.where(agree, 0, numpy.abs(actual - expected))
            relative = numpy.linalg.norm(error) / numpy.linalg.norm(expected[numpy.isfinite(expected)])
        if agree.all():
            print(f"output {number}: no difference")
            continue
        worst = numpy.unravel_index(error.argmax(), error.shape)
        print(f"output {number}: relative error {relative:.2g}; the worst is at {[int(each) for each in worst]}:")
        print(f"  expected {expected[worst]:.6g}, actual {actual[worst]:.6g}")


if __name__ == "__main__":
    main()
