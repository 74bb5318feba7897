"""A device with one faulty kernel, which runs on the CPU. Entered first, it lies below whatever observes the model."""

import math
from collections import Counter, deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from accuracy.pytorch.bugs import BUGS, OVERWRITTEN, Site

FEWEST_ELEMENTS = 64  # smaller outputs are positions, masks and losses, which a compiler would fold or no bug fits


class Place(NamedTuple):
    """The nth call of a type of operator in a run. It owes nothing to the names that datadump gives."""

    type: str
    number: int


class Device(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, bug: str | None = None, place: Place | None = None, seed: int = 0) -> None:
        super().__init__()
        self.places: list[Place] = []  # that could have a bug
        self.moved_by: float | None = None  # the relative error of the faulty call; None if the bug changed no value
        self._bug, self._place, self._rng = bug, place, np.random.default_rng(seed)
        self._calls: Counter[str] = Counter()
        self._earlier: deque[Any] = deque(maxlen=9)
        self._activations: set[int] = set()

    def __torch_dispatch__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kind = function.overloadpacket.__name__
        place = Place(kind, self._calls[kind])
        self._calls[kind] += 1
        copies = [*map(_on_cpu, args)] if place == self._place else None
        result = function(*args, **(kwargs or {}))
        y = result[0] if isinstance(result, tuple) else result
        if function.is_view or not torch.is_tensor(y) or not y.is_floating_point() or y.numel() < FEWEST_ELEMENTS:
            return result

        if copies is not None:
            if kind == "clone":
                copies[0] = args[0].cpu()  # with its strides
            named = {name: _on_cpu(value) for name, value in (kwargs or {}).items()}
            self._strike(site := Site(function, copies, named, y.cpu(), self._rng, [*self._earlier]), args)
            y.copy_(site.sound)
        self.places.append(place)
        if self._place is not None and self.moved_by is None:
            self._earlier.append(_on_cpu(y.flatten()[:256]))
            self._activations.add(y.untyped_storage().data_ptr())
        return result

    def _strike(self, site: Site, args: Any) -> None:
        assert self._bug is not None
        if self._bug == OVERWRITTEN and not self._overwrite(site, args):
            return
        faulty = BUGS[self._bug][1](site)
        if faulty is not None and not torch.equal(faulty.to(site.sound.dtype), site.sound):
            self.moved_by = relative_error([faulty], [site.sound])
            site.sound.copy_(faulty)

    def _overwrite(self, site: Site, args: Any) -> bool:
        """Later readers find the damage too."""
        for original, copy in zip(args, site.args, strict=True):
            if not torch.is_tensor(original) or original.untyped_storage().data_ptr() not in self._activations:
                continue
            if original.numel() < FEWEST_ELEMENTS or 0 in original.stride():
                continue
            length = min(int(site.rng.choice([16, 256])), original.numel() - 1)
            start = int(site.rng.integers(original.numel() - length))
            damaged = torch.unravel_index(torch.arange(start, start + length), original.shape)
            copy[damaged] = site.old_data(length).to(copy.dtype)
            if original is not site.sound:
                original[damaged] = copy[damaged].to(original.device)
            return True
        return False


def _on_cpu(value: Any) -> Any:
    return value.to("cpu", copy=True) if torch.is_tensor(value) else value


def relative_error(outputs: list[Any], golden: list[Any]) -> float:
    """In the 2-norm, over all tensors together. Inf if there is a NaN or an Inf, or an error beside only zeros."""
    outputs, golden = ([each.cpu().float() for each in side] for side in (outputs, golden))
    squares = sum(float((ours - theirs).square().sum()) for ours, theirs in zip(outputs, golden, strict=True))
    size = sum(float(each.square().sum()) for each in golden)
    return math.sqrt(squares / size) if math.isfinite(squares) and size else math.inf
