"""The model in the schema's own words, for messages and documents."""

import re

from . import expression
from . import model as m


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def number(value: int) -> str:
    """Decimal for what people count, hexadecimal for what they recognise by its bits."""
    return f"0x{value:X}" if value > 0xFFFF else str(value)


def scalar(type_: m.Scalar, value: int) -> str:
    if isinstance(type_, m.Bool):
        return "true" if value else "false"
    if isinstance(type_, m.Enumerated) and (known := type_.enum.by_value(value)):
        return known.name
    if m.storage(type_).fourcc and re.fullmatch(rb"[A-Za-z]\w{3}", value.to_bytes(4, "big")):
        return value.to_bytes(4, "big").decode()
    return number(value)


def intervals(allowed: tuple[tuple[int, int], ...]) -> str:
    return "|".join(number(low) if low == high else f"{number(low)}..{number(high)}" for low, high in allowed)


def _without_rules(type_: m.Type) -> str:
    match type_:
        case m.Int() | m.Float() | m.Opaque() | m.Struct() | m.Run() | m.AbiStruct():
            return type_.name
        case m.Enumerated(enum):
            return enum.name
        case m.Reserved(size) | m.Align(size):
            return f"{type(type_).__name__.lower()}({size})"
        case m.Array(item, count):
            return f"array({count}) {_without_rules(item)}"
        case m.Upto(item, capacity):
            return f"upto({capacity}) {_without_rules(item)}"
        case m.CString(int(size)):
            return f"cstring({size})"
        case m.Counted(item, prefix) | m.Sized(item, prefix):
            return f"{type(type_).__name__.lower()}({prefix.name}) {_without_rules(item)}"
        case m.Repeated(item) | m.CountedApart(item):
            return f"repeated {_without_rules(item)}"
        case m.NonEmpty(item):
            return _without_rules(item)
        case m.Pointer(item, const):
            return f"ptr {'const ' * const}{_without_rules(item)}"
        case m.Bits(word):
            return f"bits of {word.name}"
        case m.Signature(args, returns):
            return f"({', '.join(f'{arg.name}: {phrase(arg.type)}' for arg in args)}) -> {phrase(returns)}"
        case m.Overlay(members):
            return " or ".join(phrase(member.type) for member in members)
        case m.Union():
            return f"union by {'.'.join(type_.selector.path)}"
    return type(type_).__name__.lower()


def phrase(type_: m.Type) -> str:
    words = [_without_rules(type_)]
    for layer in m.layers(type_):
        if isinstance(layer, m.NonEmpty):
            words.append("nonempty")
        elif isinstance(layer, m.Int) and layer.allowed:
            words.append(f"in {intervals(layer.allowed)}")
    return " ".join(words)


def computed(field: m.Field | m.BitField) -> str:
    match field.computed:
        case m.SizeOf(target, bias, unit) if bias % unit:
            return f"(size({target}) + {bias}) / {unit}"
        case m.SizeOf(target, bias, unit):
            return f"size({target})" + f" / {unit}" * (unit > 1) + f" + {bias // unit}" * (bias > 0)
        case m.CountOf(targets):
            return f"count({', '.join(targets)})"
        case m.Crc32(first, last):
            return f"crc32({first}..{last})"
        case m.CopyOf(source):
            return f"copy({source})"
        case m.Number(value) if isinstance(field.type, m.Scalar):
            return scalar(field.type, value)
    return ""


def field_phrase(field: m.Field) -> str:
    demand = " nonzero" if isinstance(field.type, m.Scalar) else " nonnull"
    return phrase(field.type) + demand * field.nonzero + (f" = {computed(field)}" if field.computed else "")


def bit_phrase(member: m.BitField) -> str:
    if member.reserved:
        return "reserved"
    sign = "signed" if member.signed else "unsigned"
    words = phrase(member.type).replace(member.type.name, sign) if isinstance(member.type, m.Int) else ""
    return (words or phrase(member.type)) + (f" = {computed(member)}" if member.computed else "")


def selection(union: m.Union, alternative: m.Alternative) -> str:
    """The values of the selector that choose an alternative."""
    type_ = union.selector.type
    assert type_
    ends = (dict.fromkeys(scalar(type_, end) for end in interval) for interval in alternative.selected_by)
    return "|".join(map("..".join, ends)) or "otherwise"


def frame_flags(run: m.Run, tag: m.Tag) -> str:
    """The flags of a tag that are not 0."""
    flags = ((each, tag.frame_flags[each.name]) for each in run.frame.frame_flags)
    return ", ".join(
        f"{each.name} = {scalar(each.type, n)}" for each, n in flags if n and isinstance(each.type, m.Scalar)
    )


def proto_type(type_: m.ProtoType) -> str:
    return phrase(type_) if isinstance(type_, m.String | m.Bytes) else type_.name


def proto_phrase(field: m.ProtoField) -> str:
    return f"{field.label} {proto_type(field.type)}".lstrip()


def flat_type(type_: m.FlatType) -> str:
    return type_.name if isinstance(type_, m.Declaration) else phrase(type_)


def flat_default(field: m.FlatField) -> str:
    """What an absent number reads as."""
    value = field.default or 0
    if isinstance(field.type, m.Enum):
        return scalar(m.Enumerated(field.type, field.type.storage), value)
    return scalar(field.type, value) if isinstance(field.type, m.Bool) else str(value)


def flat_phrase(field: m.FlatField) -> str:
    words = [f"array({field.count})" if field.count else field.label, flat_type(field.type)]
    words += [f"= {flat_default(field)}"] * (field.default is not None)
    return " ".join([*words, *sorted(field.flags)]).lstrip()


def result(mapping: m.Mapping, case: m.Case) -> str:
    return case.result if isinstance(case.result, str) else scalar(mapping.target, case.result)


def flags(holder: m.Tag | m.Demand) -> list[str]:
    names = ("required", "many", "first", "last", "nonempty", "refused")
    return [name for name in names if getattr(holder, name, False)]


def condition(node: m.Expression) -> str:
    def leaf(operand: m.Number | m.Reference) -> str:
        if isinstance(operand, m.Reference):
            return ".".join(operand.path)
        known = operand.enum.by_value(operand.value) if operand.enum else None
        return known.name if known else number(operand.value)

    return expression.render(node, leaf)
