"""Gives each name in a condition its meaning, once every struct and run has been read."""

from collections.abc import Mapping
from dataclasses import replace

from .. import model as m
from ..diagnostics import SchemaError, Span, mistake, suggest
from ..expression import ARITHMETIC, LOGICAL, bounds, nodes
from .scope import Scope

_EXACT_BITS = 127  # generated code evaluates conditions in a signed 128-bit integer


def scalar_at(reference: m.Reference, members: Mapping[str, m.Member]) -> m.Scalar:
    """The type of the member that a path leads to. Raises SchemaError unless that is a number which is always there."""
    type_: m.Type = m.Bytes()
    for name in reference.path:
        member = members.get(name)
        if member is None:
            raise mistake(reference.span, f"unknown field '{name}'", suggest(name, members))
        if isinstance(member, m.Tag) and (member.many or not member.required):
            hint = "a condition can only use tags that are required and occur once"
            raise mistake(reference.span, f"'{name}' may be absent or repeated", hint)
        if isinstance(member, m.Alternative):
            raise mistake(reference.span, f"'{name}' may be absent", "put the rule into the alternative's own struct")
        type_ = m.payload(member.type)
        if isinstance(type_, m.Struct) and not type_.complete:
            raise SchemaError
        members = {each.name: each for each in reversed(type_.members)} if isinstance(type_, m.Struct) else {}
    if not isinstance(type_, m.Scalar):
        raise mistake(
            reference.span, f"'{reference.path[-1]}' is not an integer", "name an integer, bool or enum field"
        )
    return type_


def _is_condition(expression: m.Expression) -> bool:
    return isinstance(expression, m.Binary) and expression.operator not in ARITHMETIC


class _Binder:
    def __init__(self, members: Mapping[str, m.Member], scope: Scope) -> None:
        self._members = members
        self._scope = scope

    def bind(self, expression: m.Expression, other_side: m.Expression | None = None) -> m.Expression:
        if isinstance(expression, m.Binary):
            left = self.bind(expression.left)
            return m.Binary(expression.operator, left, self.bind(expression.right, left))
        if isinstance(expression, m.Number):
            return expression
        name = ".".join(expression.path)
        if expression.path[0] not in self._members:
            if isinstance(other_side, m.Reference) and isinstance(other_side.type, m.Enumerated):
                enum = other_side.type.enum
                if value := enum.by_name(name):
                    return m.Number(value.value, enum)
                hint = suggest(name, (each.name for each in enum.values))
                raise mistake(expression.span, f"{enum.name} has no value '{name}'", hint)
            if name in ("true", "false"):
                return m.Number(int(name == "true"))
            constant = self._scope.find(name, expression.span)
            if isinstance(constant, m.Constant) and isinstance(constant.value, int):
                return m.Number(constant.value)
        return replace(expression, type=scalar_at(expression, self._members))


def bind_condition(condition: m.Expression, span: Span, members: Mapping[str, m.Member], scope: Scope) -> m.Expression:
    bound = _Binder(members, scope).bind(condition)
    well_typed = _is_condition(bound) and all(
        _is_condition(side) == (node.operator in LOGICAL)
        for node in nodes(bound)
        if isinstance(node, m.Binary)
        for side in (node.left, node.right)
    )
    if not well_typed:
        raise mistake(span, "this is not a condition", "compare numbers, and join comparisons with 'and' or 'or'")
    for node in nodes(bound):
        low, high = bounds(node)
        widest = 64 if isinstance(node, m.Number) else _EXACT_BITS
        if low < -(1 << (widest - 1)) or high >= 1 << widest:
            raise mistake(span, f"a value here can need more than {widest} bits", "narrow the fields with 'in'")
    return bound
