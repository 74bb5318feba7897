"""The part that our dispatch modes share: which operators are the program's own, and how they are taken apart."""

from __future__ import annotations

import os
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack, _pop_mode, _push_mode

from datadump.torch._compiler import BesideTheCompiler
from datadump.torch._operators import Arguments, Operator, operator_of

_FAKE = torch._C._TorchDispatchModeKey.FAKE
_Excluded = torch._C._SetExcludeDispatchKeyGuard


class Mode(BesideTheCompiler):
    def __init__(self) -> None:
        super().__init__()
        self._process = os.getpid()
        self.is_idle = False  # it only passes operators on

    def dispatch(self, operator: Operator, arguments: Arguments) -> Any:
        """Runs one operator on plain tensors, and returns its result."""
        raise NotImplementedError

    def __enter__(self) -> None:
        """Only for this thread. The flags that the base class would set are observing()'s."""
        _push_mode(self)

    def __exit__(self, *_: object) -> None:
        """A call that has set it aside may have been interrupted."""
        if self not in _get_current_dispatch_mode_stack():
            _push_mode(self)
        _pop_mode()

    def __torch_dispatch__(
        self, function: Any, types: tuple[Any, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return self.take(function, types, args, kwargs or {})

    def take(self, function: Any, types: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # PyTorch switches these off for a mode, and a kernel that conjugates inside, as pinv does, would be wrong.
        with _Excluded(torch.DispatchKey.Conjugate, False), _Excluded(torch.DispatchKey.Negative, False):
            return self._take_apart(function, types, args, kwargs)

    def is_observing(self) -> bool:
        """A worker of a DataLoader inherits the mode by its fork, and DTensor finds its shapes with fake tensors."""
        return not self.is_idle and os.getpid() == self._process and torch._C._get_dispatch_mode(_FAKE) is None

    def _take_apart(self, function: Any, types: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self.is_observing():
            return function(*args, **kwargs)
        if types and any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # a subclass such as DTensor goes first, and comes back with its plain tensors
        operator, arguments = operator_of(function), Arguments(args, kwargs)
        if operator.may_be_composite and (keys := operator.composite_keys(arguments)) is not None:
            with self:
                return operator.run_in_parts(keys, arguments)
        return self.dispatch(operator, arguments)
