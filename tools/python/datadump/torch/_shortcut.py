"""Which operators the library may run and record by itself; see native/shortcut.cpp."""

from __future__ import annotations

from typing import Any

import torch

from datadump import _native
from datadump.torch._operators import Arguments, operator_of


def plan_for(function: Any) -> tuple[Any, _native.Signature | None, str, Any]:
    """Its kernel, if it may; its signature, unless it is a view; its type; and what gives its label, if that varies."""
    operator = operator_of(function)
    is_special = operator.may_write or operator.is_collective or operator.facts.extent or operator.facts.allocates
    if type(function) is not torch._ops.OpOverload or operator.may_be_composite or is_special:
        return None, None, "", None
    if operator.computes_nothing:
        return function._op, None, "", None
    varies = operator.may_be_random or operator.type in ("clone", "_to_copy")
    label_of = (lambda args, kwargs: operator.label_of(Arguments(args, kwargs))) if varies else None
    return function._op, operator.signature, operator.type, label_of
