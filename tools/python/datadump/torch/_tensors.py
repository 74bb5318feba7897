"""PyTorch's tensors as the library takes them."""

from __future__ import annotations

import functools
import logging
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from datadump import _native

# The number of its type, its shape, its strides and its address.
Strided: TypeAlias = tuple[int, Sequence[int], Sequence[int], int]

TYPES = {getattr(torch, name): number for name, number in _native.torch_types().items() if hasattr(torch, name)}

_log = logging.getLogger("datadump")


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it is real numbers of a type that a dump can hold, which lie in a storage as they are."""
    return bool(
        tensor.dtype in TYPES
        and tensor.layout == torch.strided
        and not (tensor.is_complex() or tensor.is_nested or tensor.is_neg() or tensor.is_meta)
        and (_has_memory(tensor) or not tensor.numel())
    )


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """Its values in a plain tensor, on the same device. One that has none becomes an empty placeholder.

    A complex tensor gets a last axis for its two parts. A sparse or nested one gives only the values that it stores.
    """
    if is_plain(tensor):
        return tensor
    if tensor.is_nested:
        return plain(torch.cat([each.reshape(-1) for each in tensor.unbind()]))
    if tensor.layout != torch.strided:
        return plain(tensor.to_dense() if tensor.is_mkldnn else tensor.to_sparse().coalesce().values())
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.is_meta or not _has_memory(tensor):
        return placeholder()
    if tensor.is_complex() or tensor.is_neg():
        resolved = tensor.resolve_conj().resolve_neg()
        return plain(torch.view_as_real(resolved) if resolved.is_complex() else resolved)
    if "fnuz" in str(tensor.dtype):
        return tensor.float()
    _warn_of_type(tensor.dtype)
    return placeholder()


def placeholder() -> torch.Tensor:
    """It keeps the number of a tensor that has no values to show."""
    return torch.empty(0, dtype=torch.float32, device="cpu")


def _has_memory(tensor: torch.Tensor) -> bool:
    """Autograd's lazy zeros have none, nor has a parameter that FSDP has freed."""
    return bool(tensor.data_ptr() and tensor.untyped_storage().nbytes())


@functools.cache
def _warn_of_type(dtype: torch.dtype) -> None:
    _log.warning("a dump cannot hold elements of type %s, so an empty tensor keeps their place", dtype)


def has_same_bits(one: torch.Tensor, other: torch.Tensor) -> bool:
    """Unlike torch.equal, it takes every type and layout, and a NaN equals itself."""
    one, other = plain(one), plain(other)
    if one.shape != other.shape or one.dtype != other.dtype:
        return False
    integer = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[one.element_size()]
    return bool(torch.equal(one.view(integer), other.to(one.device).view(integer)))


def are_same(ones: list[Any], others: list[Any]) -> bool:
    """Of two runs' outputs, to the bit."""
    return len(ones) == len(others) and all(
        one is other if one is None or other is None else has_same_bits(one, other)
        for one, other in zip(ones, others, strict=True)
    )


def strided(tensor: torch.Tensor) -> Strided:
    """Of a plain tensor on the host. The caller keeps it alive for as long as the library reads it."""
    return TYPES[tensor.dtype], tuple(tensor.shape), tensor.stride(), tensor.data_ptr()
