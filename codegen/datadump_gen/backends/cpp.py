"""How the model is spelled in C++. The templates decide what is printed; this decides the words."""

import re
import zlib
from dataclasses import dataclass

from .. import expression, layout, spelling
from .. import model as m
from . import shape
from .text import string_literal


def int_type(type_: m.Int) -> str:
    return f"std::{'' if type_.signed else 'u'}int{type_.size * 8}_t"


def int_literal(value: int) -> str:
    if value == -(1 << 63):
        return "INT64_MIN"
    return spelling.number(value) + "U" * (value >= 1 << 63)


def _bounds(intervals: tuple[tuple[int, int], ...]) -> list[str]:
    return [int_literal(bound) for interval in intervals for bound in interval]


@dataclass(frozen=True)
class Cpp:
    """Spells types as they are seen from the namespace of `schema`."""

    schema: m.Schema

    def name(self, declaration: m.Declaration, inner_namespace: str = "") -> str:
        if declaration.schema.namespace == self.schema.namespace:
            return declaration.name
        return f"::{declaration.schema.namespace}::{inner_namespace}{declaration.name}"

    def guard(self, header: str) -> str:
        """Several output directories may hold the header of one import, which #pragma once would take for two.

        A copy with other code gets another guard, so that the compiler refuses it instead of skipping it.
        """
        code = [line for line in header.splitlines() if not line.lstrip().startswith("//")]
        words = re.findall("[A-Z0-9]+", self.schema.path.stem.upper())
        return "_".join(["DDGEN", *words, f"{zlib.crc32(''.join(code).encode()):08X}"])

    def literal(self, type_: m.Scalar | m.String, value: int | str) -> str:
        if isinstance(type_, m.String):
            return string_literal(str(value))
        if isinstance(value, str):
            return value
        if isinstance(type_, m.Enumerated):
            known = type_.enum.by_value(value)
            return self.name(type_.enum) + (f"::{known.name}" if known else f"{{{int_literal(value)}}}")
        text = spelling.scalar(type_, value)
        if isinstance(type_, m.Bool):
            return text
        return f'ddgen::fourcc("{text}")' if text[0].isalpha() else int_literal(value)

    def codec(self, type_: m.Type, storage: str = "") -> str:
        """`storage` replaces the codec of the integer under a bool or an enum."""
        match type_:
            case m.Int(allowed=allowed):
                plain = f"ddgen::{'I' if type_.signed else 'U'}{type_.size * 8}{'Be' * type_.big_endian}"
                return f"ddgen::In<{storage or plain}, {', '.join(_bounds(allowed))}>" if allowed else storage or plain
            case m.Float():
                return f"ddgen::{type_.name.upper()}{'Be' * type_.big_endian}"
            case m.Union():
                return f"ddgen::Union<{', '.join(map(self._alternative, type_.alternatives))}>"
            case m.Bool():
                return f"ddgen::As<bool, {storage}>" if storage else "ddgen::Bool"
            case m.Enumerated(enum, base):
                return f"ddgen::{'As' if enum.open else 'ClosedEnum'}<{self.name(enum)}, {storage or self.codec(base)}>"
            case m.Reserved(size) | m.Align(size):
                return f"ddgen::{type(type_).__name__}<{size}>"
            case m.CString(size):
                return f"ddgen::PaddedString<{size}>" if size else "ddgen::CString"
            case m.Array(item, count) | m.Upto(item, count):
                return f"ddgen::{type(type_).__name__}<{count}, {self.codec(item)}>"
            case m.Counted(item, prefix) | m.Sized(item, prefix):
                return f"ddgen::{type(type_).__name__}<{self.codec(prefix)}, {self.codec(item)}>"
            case m.CountedApart(item) | m.Repeated(item) | m.NonEmpty(item):
                return f"ddgen::{type(type_).__name__}<{self.codec(item)}>"
            case m.Bits(word):
                return self.codec(word)
            case m.Struct() | m.Run():
                return f"{self.name(type_)}::Codec"
        return "ddgen::String" if isinstance(type_, m.String) else "ddgen::Blob"

    def _alternative(self, alternative: m.Alternative) -> str:
        arguments = [f'"{alternative.name}"', self.codec(alternative.type), *_bounds(alternative.selected_by)]
        return f"ddgen::Alternative<{', '.join(arguments)}>"

    def field_codec(self, field: m.Field) -> str:
        if isinstance(field.computed, m.Number) and isinstance(field.type, m.Scalar):
            base = m.storage(field.type)
            plain = m.Int(base.size, base.signed, base.big_endian)
            return f"ddgen::Constant<{self.codec(plain)}, {self.literal(base, field.computed.value)}>"
        return self.codec(field.type)

    def bit_codec(self, bits: m.Bits, member: m.BitField) -> str:
        return self.codec(member.type, self._plain_bits(bits, member))

    def bit_rule_codec(self, bits: m.Bits, member: m.BitField) -> str:
        """As field_codec(), with the constant if there is one."""
        if isinstance(member.computed, m.Number):
            return f"ddgen::Constant<{self._plain_bits(bits, member)}, {int_literal(member.computed.value)}>"
        return self.bit_codec(bits, member)

    def _plain_bits(self, bits: m.Bits, member: m.BitField) -> str:
        arguments = self.codec(bits.word), member.shift, member.width, int_type(m.storage(member.type))
        return f"ddgen::{'Signed' * member.signed}BitField<{', '.join(map(str, arguments))}>"

    def tag_alias(self, run: m.Run, tag: m.Tag) -> str:
        return f"{self.name(run)}::{spelling.pascal(tag.name)}Tag"

    def tag_type(self, run: m.Run, tag: m.Tag) -> str:
        rules = " | ".join(f"ddgen::k{flag.title()}" for flag in spelling.flags(tag))
        arguments = ["Frame", self.literal(run.tag_type, tag.number), f'"{tag.name}"', self.codec(tag.type), rules]
        if any(tag.frame_flags.values()):
            flags = (
                self.literal(f.type, tag.frame_flags[f.name])
                for f in run.frame.frame_flags
                if isinstance(f.type, m.Scalar)
            )
            arguments[-1:] = rules or "0", f"Frame::flags_type{{{', '.join(flags)}}}"
        return f"ddgen::Tag<{', '.join(filter(None, arguments))}>"

    def value_type(self, type_: m.Type) -> str:
        """The owning form."""
        match inner := m.payload(type_):
            case m.Int():
                return int_type(inner)
            case m.Bool():
                return "bool"
            case m.Float(size):
                return "float" if size == 4 else "double"
            case m.Union():
                return f"std::variant<{', '.join(self.value_type(each.type) for each in inner.alternatives)}>"
            case m.Enumerated(enum):
                return self.name(enum)
            case m.String() | m.CString():
                return "std::string"
            case m.Array(item, count):
                return f"std::array<{self.value_type(item)}, {count}>"
            case m.Upto(item) | m.Counted(item) | m.CountedApart(item) | m.Repeated(item):
                return f"std::vector<{self.value_type(item)}>"
            case m.Run():
                return f"std::vector<{self.name(inner)}::Entry>"
            case m.Struct() | m.AbiStruct():
                return self.name(inner)
        return "ddgen::Buffer"

    def view_type(self, type_: m.Type) -> str:
        """The borrowing form."""
        match inner := m.payload(type_):
            case m.String() | m.CString():
                return "std::string_view"
            case m.Bytes():
                return "ddgen::Bytes"
            case m.Union():
                return f"std::variant<{', '.join(self.view_type(each.type) for each in inner.alternatives)}>"
            case m.Array(item) | m.Upto(item) | m.Counted(item) | m.CountedApart(item) | m.Repeated(item):
                return f"ddgen::List<{self.codec(item)}>"
            case m.Run():
                return f"ddgen::List<{self.codec(inner.frame)}>"
            case m.Struct():
                return f"{self.name(inner)}::View"
        return self.value_type(inner)

    def tag_member_type(self, tag: m.Tag) -> str:
        value = self.value_type(tag.type)
        return f"std::vector<{value}>" if tag.many else value if tag.required else f"std::optional<{value}>"

    def attribute_type(self, attribute: m.Attribute) -> str:
        plain = self.view_type(attribute.type)
        return f"std::optional<{plain}>" if attribute.optional else plain

    def wire_member(self, slot: layout.Slot) -> str:
        """A member of a packed struct, with the raw integers of the wire."""
        type_, extents = m.payload(slot.type), ""
        while isinstance(type_, m.Array | m.Upto):
            extents += f"[{type_.count if isinstance(type_, m.Array) else type_.capacity}]"
            type_ = m.payload(type_.item)
        if isinstance(type_, m.CString):
            return f"char {slot.name}{extents}[{type_.size}]"
        if isinstance(type_, m.Struct):
            return f"{self.name(type_, 'wire::')} {slot.name}{extents}"
        if isinstance(type_, m.Reserved | m.Union):
            return f"std::uint8_t {slot.name}[{slot.size}]"
        type_ = type_.bits if isinstance(type_, m.Float) else type_
        assert isinstance(type_, m.Scalar | m.Bits)
        return f"{int_type(type_.word if isinstance(type_, m.Bits) else m.storage(type_))} {slot.name}{extents}"

    def cursor(self, struct: m.Struct, field: m.Field) -> str:
        """Where a field starts, inside a member of the struct's View."""
        if field is struct.fields[0]:
            return "at_"
        if slot := shape.slots(struct).get(field):
            return f"at_.after(offsetof(wire::{struct.name}, {slot.name}))"
        return f"after_{shape.predecessors(struct)[field].name}_()"

    def covered(self, struct: m.Struct, crc: m.Crc32) -> str:
        """The bytes under a checksum, inside a member of the struct's View."""
        first, behind = shape.covered(struct, crc)
        return f"{self.cursor(struct, first)}.until({self.cursor(struct, behind)})"

    def cursor_after(self, struct: m.Struct, field: m.Field) -> str:
        if struct.length_of(field):
            return f"{self.cursor(struct, field)}.after({self.length(struct, field)})"
        if isinstance(field.type, m.Union):
            return f"{field.name}_union_::skip({self.cursor(struct, field)}, {self.selector(field.type)})"
        count = struct.count_of(field) if isinstance(field.type, m.CountedApart) else None
        return f"{self.codec(field.type)}::skip({self.cursor(struct, field)}{f', {count.name}()' if count else ''})"

    def selector(self, union: m.Union, holder: str = "", call: str = "()") -> str:
        """Through the accessors of a view, or with an empty `call` through the members of an owning struct."""
        return f"ddgen::exact({holder}{'.'.join(name + call for name in union.selector.path)})"

    def place(self, member: m.Field | m.BitField, limit: int | None = None) -> str:
        """The last arguments of Writer::patch() for a length or a count; nothing if its whole field is meant."""
        if isinstance(member, m.BitField):
            return f", {member.shift}, {int_literal(member.mask if limit is None else limit)}"
        return "" if limit is None else f", 0, {int_literal(limit)}"

    def length(self, struct: m.Struct, field: m.Field, view: str = "") -> str:
        """The byte length that an earlier field gives to `field`."""
        source = struct.length_of(field)
        assert source
        size, stored = m.size_of(source), f"{view}{source.name}()"
        total = f"std::uint64_t{{{stored}}} * {size.unit}" if size.unit > 1 else stored
        return total + f" - {size.bias}U" * (size.bias > 0)

    def bounded_cursor(self, struct: m.Struct, field: m.Field) -> str:
        limit = f".first({self.length(struct, field)})" if struct.length_of(field) else ""
        return self.cursor(struct, field) + limit

    def condition(self, condition: m.Expression) -> str:
        def leaf(operand: m.Number | m.Reference) -> str:
            if isinstance(operand, m.Reference):
                return f"ddgen::exact(self.{'().'.join(operand.path)}())"
            type_ = m.Enumerated(operand.enum, operand.enum.storage) if operand.enum else m.Int(8)
            return f"ddgen::exact({self.literal(type_, operand.value)})"

        return expression.render(condition, leaf).replace(" and ", " && ").replace(" or ", " || ")

    def abi_type(self, type_: m.Type) -> str:
        match type_:
            case m.Opaque(name):
                return name
            case m.Pointer(m.Pointer() as item, const):
                return f"{self.abi_type(item)}{' const' * const}*"
            case m.Pointer(item, const):
                return f"{'const ' * const}{self.abi_type(item)}*"
            case m.Array(item, count):
                return f"std::array<{self.abi_type(item)}, {count}>"
            case m.Signature(args, returns):
                return f"{self.abi_type(returns)}({', '.join(self.abi_member(arg) for arg in args)})"
        return self.value_type(type_)

    def abi_member(self, field: m.Field) -> str:
        if isinstance(field.type, m.Signature):
            args = ", ".join(self.abi_member(arg) for arg in field.type.args)
            return f"{self.abi_type(field.type.returns)} (*{field.name})({args})"
        return f"{self.abi_type(field.type)} {field.name}"
