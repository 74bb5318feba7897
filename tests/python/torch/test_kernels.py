"""`check` on kernels that no second implementation vouches for, and on references."""

import itertools

import pytest
import torch
from torch.nn import functional

import datadump.torch

X = torch.randn(32, 32, generator=torch.Generator().manual_seed(0))


def blamed(result):
    return result.culprit.op_name if result.culprit else f"nothing: {result.headline}"


def test_a_kernel_that_takes_a_transposed_input_for_contiguous():
    @torch.library.custom_op("kernels::row_sums", mutates_args=())
    def row_sums(x: torch.Tensor) -> torch.Tensor:
        return x.as_strided(x.shape, (x.shape[1], 1)).cumsum(1)

    assert datadump.torch.check(row_sums, X).ok
    result = datadump.torch.check(row_sums, X.T)
    assert "row_sums" in blamed(result) and "contiguous" in str(result)


def test_a_kernel_that_leaves_part_of_its_output_unwritten_is_said_to():
    @torch.library.custom_op("kernels::double", mutates_args=())
    def double(x: torch.Tensor, rows: int) -> torch.Tensor:
        y = torch.empty_like(x)
        y[:rows] = 2 * x[:rows]
        return y

    assert datadump.torch.check(lambda: double(X, 32).sum()).ok
    result = datadump.torch.check(lambda: double(X, 30).sum())
    assert "double" in blamed(result) and "unwritten" in str(result)


def test_a_kernel_that_gives_another_result_each_time_is_said_to():
    calls = itertools.count()

    @torch.library.custom_op("kernels::racy", mutates_args=())
    def racy(x: torch.Tensor) -> torch.Tensor:
        y = x.tanh()
        y[next(calls) % 32, :8] = 0
        return y

    result = datadump.torch.check(racy, X)
    assert "racy" in blamed(result) and any(
        words in str(result) for words in ("again", "twice", "each time", "determin")
    )


def test_a_kernel_is_not_sound_for_agreeing_with_itself():
    @torch.library.custom_op("kernels::norm", mutates_args=())
    def norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, x.shape[-1:], 1 + weight)

    assert "each is sound" not in datadump.torch.check(norm, X, X[0]).headline

    @datadump.torch.reference("kernels::norm")
    def _(x, weight):
        return functional.rms_norm(x, x.shape[-1:], weight)

    assert "norm" in blamed(datadump.torch.check(norm, X, X[0]))


def test_a_kernel_whose_sum_has_another_order_each_time_is_sound():
    calls = itertools.count()

    @torch.library.custom_op("kernels::unordered", mutates_args=())
    def unordered(x: torch.Tensor) -> torch.Tensor:
        y = x.cumsum(1)
        y[:4, -1] = x[:4].roll(next(calls), 1).cumsum(1)[:, -1]
        return y

    assert (
        datadump.torch.check(unordered, X.T).headline
        == "No fault was found in 1 operator, but 1 was only held against itself"
    )


def test_a_kernel_that_appends_to_a_cache_of_its_own_has_no_race():
    calls, cache = itertools.count(), torch.zeros(32, 32)

    @torch.library.custom_op("kernels::append", mutates_args=())
    def append(row: torch.Tensor) -> torch.Tensor:
        cache[next(calls)] = row
        return cache.clone()

    assert datadump.torch.check(lambda: [append(each) for each in X[:3]]).ok and next(calls) == 3


@torch.library.custom_op("kernels::shift", mutates_args=("out",))
def shift(x: torch.Tensor, out: torch.Tensor, by: float = 1.0, twice: bool = False) -> None:
    out.copy_(x + by * (1 + twice))


def refuse(x, out, by, twice):
    raise NotImplementedError("that")


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (lambda a, b, c: a + c, (2.0,), "sound"),
        (lambda a, b, c: b.copy_(a + c), (), "sound"),
        (lambda *, by, out, x: out.copy_(x + by) is None or None, (2.0,), "sound"),
        (lambda *args: args[0] + 1, (), "sound"),
        (lambda a, b, c: a - c, (), "blamed"),
        (lambda a, b, c: a + c, (2.0, True), "its reference does not handle `twice`"),
        (refuse, (), "its reference does not handle that"),
        (lambda a, b: 1 / 0, (), "its reference fails: division by zero"),
    ],
)
def test_a_reference_takes_arguments_by_name_or_place(function, arguments, expected):
    datadump.torch.reference("kernels::shift")(function)
    result = datadump.torch.check(shift, X, torch.zeros(32, 32), *arguments)
    assert ("blamed" if result.culprit else "sound" if result.ok else result.tensors[0].reason) == expected


@pytest.mark.parametrize("name", ["shift", "kernels.shift", torch.ops.kernels.shift])
def test_a_reference_needs_a_name_with_its_namespace(name):
    with pytest.raises(ValueError, match="such as 'npu::npu_rms_norm'"):
        datadump.torch.reference(name)
