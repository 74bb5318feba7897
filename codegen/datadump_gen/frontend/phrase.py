"""The one-line languages inside a schema: type phrases, literals and expressions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias, TypeVar, cast

from .. import model as m
from ..diagnostics import SchemaError, Span, mistake, suggest
from ..expression import PRECEDENCE
from .document import Node
from .grammar import BOOLEANS
from .scope import Scope
from .type_hints import checksum_hint, has_odd_width, number_hint

MAX_TOKENS = 200
MAX_FIXED_COUNT = 1 << 16

_TOKEN = re.compile(r"\w+|\.\.|[=!<>]=|'[^']*'|\S")
_INTEGER = re.compile(r"0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,128}|[0-9]{1,39}")
_SIMPLE: dict[str, m.Type] = {
    "bool": m.Bool(),
    "fourcc": m.Int(4, big_endian=True, fourcc=True),
    "string": m.String(),
    "bytes": m.Bytes(),
    "void": m.Opaque("void"),
    "char": m.Opaque("char"),
}
_CONSTRUCTORS = ("array", "upto", "counted", "sized", "repeated", "cstring", "reserved", "align", "ptr")
FUNCTIONS = ("size", "count", "crc32", "copy")
TAG_FLAGS = ("required", "many", "first", "last", "refused")

T = TypeVar("T")
_Kind: TypeAlias = type[m.Declaration]


@dataclass
class Phrase:
    type: m.Type
    computed: m.Computed | None = None
    tag: int | None = None
    flags: set[str] = field(default_factory=set)


def _make_nonempty(type_: m.Type) -> m.Type:
    return replace(type_, item=_make_nonempty(type_.item)) if isinstance(type_, m.Sized) else m.NonEmpty(type_)


def _restrict(type_: m.Type, allowed: tuple[tuple[int, int], ...]) -> m.Type:
    if isinstance(type_, m.Wrapper):
        return replace(type_, item=_restrict(type_.item, allowed))
    assert isinstance(type_, m.Int)
    return replace(type_, allowed=allowed)


class Parser:
    """Reads one scalar node from left to right. Every method raises SchemaError at the word at fault."""

    def __init__(self, node: Node, scope: Scope) -> None:
        self._node = node
        self._scope = scope
        self._tokens = list(_TOKEN.finditer(node.text()))
        self._next = 0
        if len(self._tokens) > MAX_TOKENS:
            raise mistake(node.span, f"more than {MAX_TOKENS} words in one phrase", "split it into named parts")

    def phrase(self, *rules: str, tag_type: m.Int | None = None) -> Phrase:
        """A type followed by any of `rules`, up to the end of the text."""
        return self.rules(self.type(), *rules, tag_type=tag_type)

    def rules(self, type_: m.Type, *rules: str, tag_type: m.Int | None = None, until: tuple[str, ...] = ()) -> Phrase:
        """Any of `rules` for a type that is known, up to the end of the text or a word of `until`."""
        result = Phrase(type_)
        while self._peek() not in ("", *until):
            match self.word(*rules, *until):
                case "in":
                    result.type = _restrict(result.type, self._range(m.innermost(result.type)))
                case "=":
                    self._computed(result)
                case "@":
                    assert tag_type
                    result.tag = self._tag_number(tag_type)
                case "nonempty" if not m.is_sequence(result.type):
                    raise self._wrong("this type cannot be empty", "'nonempty' is for strings, bytes and lists")
                case "nonempty" if "nonempty" not in result.flags:
                    result.type = _make_nonempty(result.type)
                    result.flags.add("nonempty")
                case flag:
                    result.flags.add(flag)
        return result

    def words(self, *allowed: str) -> set[str]:
        return {self.word(*allowed) for _ in self._tokens[self._next :]}

    def word(self, *allowed: str) -> str:
        token = self._take()
        if token not in allowed:
            raise self._wrong(f"unexpected '{token}'", suggest(token, allowed) if allowed else "remove it")
        return token

    def accept(self, token: str) -> bool:
        found = self._peek() == token
        self._next += found
        return found

    def end(self) -> None:
        if self._peek():
            self.word()

    def type(self) -> m.Type:
        name = self._take()
        match name:
            case "array":
                count = self.size_argument(least=0)
                return m.Array(self.type(), count)
            case "upto":
                capacity = self.size_argument(least=1)
                return m.Upto(self.type(), capacity)
            case "cstring":
                return m.CString(self.size_argument(least=1) if self._peek() == "(" else None)
            case "counted" | "sized":
                prefix = self._prefix_argument()
                return (m.Counted if name == "counted" else m.Sized)(self.type(), prefix)
            case "repeated":
                return m.Repeated(self.type())
            case "reserved" | "align":
                return (m.Reserved if name == "reserved" else m.Align)(self.size_argument(least=1))
            case "ptr":
                const = self.accept("const")
                return m.Pointer(self.type(), const)
        if name in m.INTS:
            return self._in_file_order(m.INTS[name])
        if name in m.FLOATS:
            return replace(m.FLOATS[name], big_endian=self._scope.schema.big_endian)
        if name in _SIMPLE:
            return _SIMPLE[name]
        found = self._scope.find(name, self._span())
        if isinstance(found, m.Enum):
            return m.Enumerated(found, self._in_file_order(found.storage))
        if isinstance(found, m.Struct | m.Run | m.AbiStruct):
            return found
        if not found and name not in self._scope.dropped and (hint := number_hint(name)):
            raise self._wrong(f"unknown type '{name}'", hint)
        built_in = [*m.INTS, *m.FLOATS, *_SIMPLE, *_CONSTRUCTORS]
        kinds = m.Enum, m.Struct, m.Run, m.AbiStruct
        raise self._scope.unknown(name, self._span(), "type", lambda: [*built_in, *self._scope.names(*kinds)])

    def named(self, built_in: Mapping[str, T], *kinds: _Kind) -> T:
        """A type of another format: one of its own, or a declaration of one of the `kinds` that it can hold."""
        name = self._take()
        if name in built_in:
            return built_in[name]
        found = self._scope.find(name, self._span())
        if isinstance(found, kinds):
            return cast(T, found)

        def choices() -> list[str]:
            return [*built_in, *self._scope.names(*kinds)]

        if found:
            raise self._wrong(f"'{name}' belongs to another format", suggest("", choices()))
        if hint := number_hint(name, built_in):
            raise self._wrong(f"unknown type '{name}'", hint)
        raise self._scope.unknown(name, self._span(), "type", choices)

    def value(self, type_: m.Scalar) -> int:
        """A literal, a constant or an enum value that `type_` can hold."""
        if isinstance(type_, m.Bool):
            return int(self.word(*BOOLEANS).lower() == "true")
        if isinstance(type_, m.Enumerated):
            if type_.enum.open and self._peek()[:1].isdigit():
                return self.value(type_.storage)
            name = self._take()
            if known := type_.enum.by_name(name):
                return known.value
            if not type_.enum.complete:
                raise SchemaError
            names = [each.name for each in type_.enum.values]
            raise self._wrong(f"{type_.enum.name} has no value '{name}'", suggest(name, names))
        if type_.fourcc and not self._peek().startswith("0x"):
            text = self._take().strip("'")
            if len(text) != 4 or not text.isascii():
                raise self._wrong(f"'{text}' is not four ASCII characters", "quote a code with spaces: 'fmt '")
            return int.from_bytes(text.encode(), "big")
        value = self.integer()
        if not type_.min <= value <= type_.max:
            raise self._wrong(f"{value} does not fit in {type_.name}", f"use {type_.min}..{type_.max} or a wider type")
        return value

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        token = self._take()
        if _INTEGER.fullmatch(token):
            return sign * int(token, 10 if token.isdigit() else 0)
        if token in ("min", "max") and self.accept("("):
            limits = m.INTS[self.word(*m.INTS)]
            self.word(")")
            return sign * (limits.min if token == "min" else limits.max)
        found = self._scope.find(token, self._span())
        if isinstance(found, m.Constant) and isinstance(found.value, int):
            return sign * found.value
        if not token.isidentifier() or not self._scope.names(m.Constant):
            raise self._wrong(f"expected a number, found '{token}'", "write it like 42, -1 or 0x2A")
        raise self._scope.unknown(token, self._span(), "integer constant", lambda: self._scope.names(m.Constant))

    def expression(self, weakest: int = 1) -> m.Expression:
        """An expression whose names are not bound yet."""
        left = self._operand()
        while PRECEDENCE.get(self._peek(), 0) >= weakest:
            operator = self._take()
            left = m.Binary(operator, left, self.expression(PRECEDENCE[operator] + 1))
        return left

    def _operand(self) -> m.Expression:
        if self.accept("("):
            inner = self.expression()
            self.word(")")
            return inner
        if self._peek().startswith("'"):
            return m.Number(self.value(m.Int(4, fourcc=True)))
        if not self._peek().isidentifier() or self._peek(1) == "(":
            return m.Number(self.integer())
        return self.reference()

    def reference(self) -> m.Reference:
        """A dotted path that is not bound yet."""
        path, span = [self._take()], self._span()
        while self.accept("."):
            path.append(self._take())
        return m.Reference(tuple(path), replace(span, length=len(".".join(path))))

    def _computed(self, phrase: Phrase) -> None:
        type_ = phrase.type
        if not isinstance(type_, m.Scalar):
            raise self._wrong("only a number, bool or enum can be computed", "remove the '= ...'")
        is_bracketed = self.accept("(")
        if not is_bracketed and (self._peek(1) != "(" or self._peek() in ("min", "max")):
            phrase.computed = m.Number(self.value(type_))
            return
        if self._peek() not in FUNCTIONS and (hint := checksum_hint(self._peek())):
            raise self._wrong(f"unknown checksum '{self._take()}'", hint)
        function = self.word(*(("size",) if is_bracketed else FUNCTIONS))
        if function == "copy" and isinstance(type_, m.Int):
            self.word("(")
            phrase.computed = m.CopyOf(self._take())
            self.word(")")
            return
        if function == "count" and isinstance(type_, m.Int):
            phrase.computed = m.CountOf(self._names())
            return
        if not isinstance(type_, m.Int) or type_.signed or (function == "crc32" and type_.size != 4):
            raise self._wrong(f"this type cannot hold {function}()", "declare the field as u32")
        self.word("(")
        first = self._take()
        last = self._take() if function == "crc32" and self.accept("..") else first
        self.word(")")
        phrase.computed = m.Crc32(first, last) if function == "crc32" else self._size(first, is_bracketed=is_bracketed)

    def _size(self, target: str, *, is_bracketed: bool) -> m.SizeOf:
        """What follows the call in `size(f) / 4 + 5`, or in `(size(f) + 20) / 4`."""
        bias, unit = 0, 1
        if is_bracketed:
            bias = self.value(m.INTS["u64"]) if self.accept("+") else 0
            self.word(")")
        if self.accept("/") and not 1 <= (unit := self.integer()) <= MAX_FIXED_COUNT:
            raise self._wrong(f"a unit cannot be {unit} bytes", f"use 1..{MAX_FIXED_COUNT}")
        return m.SizeOf(target, bias + unit * (self.value(m.INTS["u64"]) if self.accept("+") else 0), unit)

    def _names(self) -> tuple[str, ...]:
        self.word("(")
        names = [self._take()]
        while self.accept(","):
            names.append(self._take())
        self.word(")")
        return tuple(dict.fromkeys(names))

    def _range(self, type_: m.Type) -> tuple[tuple[int, int], ...]:
        if not isinstance(type_, m.Int):
            raise self._wrong("'in' needs an integer type", "remove the rule, or declare an enum")
        return self.intervals(type_)

    def intervals(self, type_: m.Scalar) -> tuple[tuple[int, int], ...]:
        """Values and ranges, such as `1|4..8`."""
        intervals: list[tuple[int, int]] = []
        while not intervals or self.accept("|"):
            low = self.value(type_)
            high = self.value(type_) if self.accept("..") else low
            if high < low:
                raise self._wrong(f"the range {low}..{high} is empty", "write the lower bound first")
            intervals.append((low, high))
        return tuple(intervals)

    def _tag_number(self, tag_type: m.Int) -> int:
        """A number, or `Run.tag` for the number that another run gives to that tag."""
        if self._peek(1) != ".":
            return self.value(tag_type)
        run = self._scope.require(self._take(), self._span(), m.Run, "TLV")
        self.word(".")
        numbers = {tag.name: tag.number for tag in run.tags}
        number = numbers[self.word(*numbers)]
        if not tag_type.accepts(number):
            raise self._wrong(f"{number} does not fit in {tag_type.name}", "widen the frame's tag")
        return number

    def size_argument(self, least: int) -> int:
        self.word("(")
        size = self.integer()
        if not least <= size <= MAX_FIXED_COUNT:
            raise self._wrong(f"{size} is not in {least}..{MAX_FIXED_COUNT}", "for a long list, use 'counted'")
        self.word(")")
        return size

    def _prefix_argument(self) -> m.Int:
        self.word("(")
        prefix = m.INTS[self.word("u8", "u16", "u32", "u64")]
        self.word(")")
        return self._in_file_order(prefix)

    def _in_file_order(self, type_: m.Int) -> m.Int:
        return replace(type_, big_endian=type_.fourcc or (self._scope.schema.big_endian and type_.size > 1))

    def _peek(self, ahead: int = 0) -> str:
        index = self._next + ahead
        return self._tokens[index].group() if index < len(self._tokens) else ""

    def _take(self) -> str:
        if not self._peek():
            raise mistake(self._node.span, "the text ends too early", "a type, number or bracket is missing at its end")
        self._next += 1
        return self._tokens[self._next - 1].group()

    def _span(self) -> Span:
        """Where the word just taken stands."""
        token = self._tokens[self._next - 1]
        return self._node.span_within(token.start(), len(token.group()))

    def _wrong(self, message: str, hint: str) -> SchemaError:
        return mistake(self._span(), message, hint)


def parse_value(node: Node, scope: Scope, type_: m.Scalar) -> int:
    parser = Parser(node, scope)
    value = parser.value(type_)
    parser.end()
    return value


def parse_type(node: Node, scope: Scope) -> m.Type:
    return Parser(node, scope).phrase().type


def parse_int_type(node: Node, scope: Scope, for_odd_width: str) -> m.Int:
    """`for_odd_width` is the hint for a name like `u24`: the usual one, a bit field, is of no use in such a place."""
    if has_odd_width(node.text()):
        raise mistake(
            node.span, f"unknown type '{node.text()}'", f"integers have 8, 16, 32 or 64 bits; {for_odd_width}"
        )
    type_ = parse_type(node, scope)
    if not isinstance(type_, m.Int):
        raise mistake(node.span, f"'{node.text()}' is not an integer type", "use one of u8..u64 or i8..i64")
    return type_


def parse_expression(node: Node, scope: Scope) -> m.Expression:
    parser = Parser(node, scope)
    expression = parser.expression()
    parser.end()
    return expression
