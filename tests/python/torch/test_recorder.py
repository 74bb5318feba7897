"""PyTorch's tensors in a Recorder."""

import numpy as np
import pytest
import torch

import datadump
from datadump import _native

X = torch.tensor([[1.0, 2, 4], [8, 1, 2]])


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", sorted(_native.torch_types()))
def test_every_type_comes_back(tmp_path, name):
    tensor = X.to(getattr(torch, name)).t()
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("op", "Op", [], [tensor, tensor[0, 0], tensor[:0]])
    whole, scalar, empty = datadump.open_run(tmp_path)
    assert (whole.dtype, scalar.shape, empty.shape) == (name.removesuffix("fnu"), (), (0, 2))
    np.testing.assert_array_equal(whole.numpy(), (X > 0 if name == "bool" else X).t())


def test_gradients_conjugates_and_sparse_tensors_are_taken_as_values(tmp_path):
    tensors = [torch.nn.Parameter(X) * 1, (X * 1j).conj(), (X * 1j).conj().imag, X.to_sparse()]
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("op", "Op", [], tensors)
    for recorded, expected in zip(datadump.open_run(tmp_path), [X, X * -1j, -X, X], strict=True):
        np.testing.assert_array_equal(recorded.numpy(), expected)
    tensors[0].detach().resize_(100)


@pytest.mark.parametrize("view", [lambda y: y, lambda y: y.t(), lambda y: y[1], lambda y: y.detach()])
def test_a_view_has_the_producer_of_its_storage(tmp_path, view):
    y = (X.bfloat16() - 2).sqrt()
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("root", "Sqrt", X, y)
        recorder.record("next", "Neg", view(y), -view(y))
    assert datadump.scan(tmp_path).non_finite[1].producer.op_name == "root"


@pytest.mark.parametrize("tensor", [X.to(torch.float8_e4m3fnuz), X.to("meta"), X.byte().view(torch.float4_e2m1fn_x2)])
def test_what_no_dump_can_hold_is_refused(tmp_path, tensor):
    with pytest.raises(TypeError, match="op: output 0"), datadump.Recorder(tmp_path) as recorder:
        recorder.record("op", "Op", [], tensor)
