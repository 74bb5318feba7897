"""Exact arithmetic over the expressions of `checks` and `when`."""

import operator
from collections.abc import Callable, Iterator
from typing import TypeVar

from . import model as m

T = TypeVar("T")

PRECEDENCE = {"or": 1, "and": 2, "==": 3, "!=": 3, "<": 3, "<=": 3, ">": 3, ">=": 3, "+": 4, "-": 4, "*": 5}
ARITHMETIC = ("+", "-", "*")
LOGICAL = ("and", "or")

_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "or": operator.or_,
    "and": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def compiled(expression: m.Expression, getter: Callable[[m.Reference], Callable[[T], int]]) -> Callable[[T], int]:
    """The expression as a function of whatever holds its references. `getter` gives one for each reference."""
    if isinstance(expression, m.Binary):
        operation = _OPERATIONS[expression.operator]
        left, right = compiled(expression.left, getter), compiled(expression.right, getter)
        return lambda holder: operation(left(holder), right(holder))
    return getter(expression) if isinstance(expression, m.Reference) else lambda _: expression.value


def evaluate(expression: m.Expression, read: Callable[[m.Reference], int]) -> int:
    return compiled(expression, operator.itemgetter)({each: read(each) for each in references(expression)})


def nodes(expression: m.Expression) -> Iterator[m.Expression]:
    yield expression
    if isinstance(expression, m.Binary):
        yield from nodes(expression.left)
        yield from nodes(expression.right)


def references(expression: m.Expression) -> list[m.Reference]:
    return list(dict.fromkeys(node for node in nodes(expression) if isinstance(node, m.Reference)))


def bounds(expression: m.Expression) -> tuple[int, int]:
    """The least and the greatest value that a bound expression can have."""
    if isinstance(expression, m.Number):
        return expression.value, expression.value
    if isinstance(expression, m.Reference):
        assert expression.type
        intervals = m.storage(expression.type).intervals
        return min(low for low, _ in intervals), max(high for _, high in intervals)
    if expression.operator not in ARITHMETIC:
        return 0, 1
    operation = _OPERATIONS[expression.operator]
    corners = [operation(left, right) for left in bounds(expression.left) for right in bounds(expression.right)]
    return min(corners), max(corners)


def foregone(comparison: m.Binary) -> bool | None:
    """The result of a comparison, if the ranges of its sides leave only one."""
    low, high = bounds(m.Binary("-", comparison.left, comparison.right))
    results = {bool(_OPERATIONS[comparison.operator](each, 0)) for each in (low, min(max(low, 0), high), high)}
    return results.pop() if len(results) == 1 else None


def render(expression: m.Expression, leaf: Callable[[m.Number | m.Reference], str]) -> str:
    """Infix text with the parentheses that it needs, and those that a C++ compiler asks for."""
    if not isinstance(expression, m.Binary):
        return leaf(expression)
    own = PRECEDENCE[expression.operator]

    def operand(side: m.Expression, weakest: int) -> str:
        text = render(side, leaf)
        if not isinstance(side, m.Binary):
            return text
        mixed = side.operator == "and" and expression.operator == "or"
        return f"({text})" if mixed or PRECEDENCE[side.operator] < weakest else text

    return f"{operand(expression.left, own)} {expression.operator} {operand(expression.right, own + 1)}"
