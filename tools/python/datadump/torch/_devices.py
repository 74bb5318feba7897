"""What must be asked of an accelerator. Each has a module in torch, such as torch.cuda or torch.npu."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

_CPU = torch.device("cpu")


def device_of(tensors: Iterable[torch.Tensor]) -> torch.device:
    """Where a kernel with these runs. A scalar may be on the host for any."""
    return next((each.device for each in tensors if not each.is_cpu), _CPU)


def _ask(device: torch.device, function: str, *args: Any) -> Any:
    """None of a device that does not know the question."""
    found = getattr(getattr(torch, device.type, None), function, None) if device.type != "cpu" else None
    return found(*args) if found else None


def is_recording_graph(device: torch.device) -> bool:
    """Then its kernels do not run, and to wait for it is an error."""
    return bool(_ask(device, "is_current_stream_capturing"))


def current_stream(device: torch.device) -> Any:
    return _ask(device, "current_stream", device)


def random_states(device: torch.device) -> list[list[int]]:
    states = torch.get_rng_state(), _ask(device, "get_rng_state", device)
    return [each.tolist() for each in states if each is not None]


def lowers_float32(device: torch.device, setting: str) -> bool:
    """Whether it may use TF32 or HF32 for "conv", "matmul" or "rnn"."""
    if device.type == "cuda":
        owner = torch.backends.cuda.matmul if setting == "matmul" else torch.backends.cudnn
        precision = getattr(getattr(owner, setting, owner), "fp32_precision", None)
        return bool(owner.allow_tf32 if precision is None else precision == "tf32")
    owner = getattr(getattr(torch, device.type, None), setting, None)
    return bool(getattr(owner, "allow_hf32", False) or int(getattr(owner, "cube_math_type", None) or 0))
