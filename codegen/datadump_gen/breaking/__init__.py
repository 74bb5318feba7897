"""Tells what a change to a schema breaks: stored and travelling bytes, built binaries, or only source code."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

from .. import layout
from .. import model as m
from ..frontend import with_imports
from . import abi, flatbuffers, protobuf, values, wire
from .findings import Change, Comparison, Impact, Subject

__all__ = ["Change", "Impact", "compare"]

_Key = Callable[[m.Declaration], Hashable]


def _compare_declarations(c: Comparison, old: m.Declaration, new: m.Declaration) -> None:
    if isinstance(old, m.Struct | m.Run) and isinstance(new, m.Struct | m.Run):
        wire.compare_types(c, old, new, Subject(new.name, new.span))
    elif isinstance(old, m.ProtoMessage) and isinstance(new, m.ProtoMessage):
        protobuf.compare_messages(c, old, new)
    elif isinstance(old, flatbuffers.Composite) and isinstance(new, flatbuffers.Composite):
        flatbuffers.compare_composites(c, old, new)
        if isinstance(old, m.FlatTable) and old is old.schema.flat_root:
            flatbuffers.compare_roots(c, old, new.schema.flat_root)
    elif isinstance(old, m.AbiStruct) and isinstance(new, m.AbiStruct):
        abi.compare_abi_structs(c, old, new)
    elif isinstance(old, m.Enum) and isinstance(new, m.Enum):
        values.compare_enums(c, old, new)
    elif isinstance(old, m.Constant) and isinstance(new, m.Constant):
        values.compare_constants(c, old, new)
    elif isinstance(old, m.Mapping) and isinstance(new, m.Mapping):
        values.compare_mappings(c, old, new)
    elif isinstance(old, m.Function) and isinstance(new, m.Function):
        abi.compare_functions(c, old, new)


def _compare_roots(c: Comparison, old: m.Message, new: m.Message) -> None:
    if isinstance(old, m.Struct) and isinstance(new, m.Struct):
        wire.compare_structs(c, old, new)
    elif isinstance(old, m.ProtoMessage) and isinstance(new, m.ProtoMessage):
        protobuf.compare_messages(c, old, new)


@cache
def _content(declaration: m.Declaration) -> Hashable:
    """What a declaration keeps when it is only renamed."""
    match declaration:
        case m.Struct(fields=parts) | m.AbiStruct(fields=parts):
            return tuple(part.name for part in parts)
        case m.ProtoMessage() | m.FlatStruct() | m.FlatTable():
            return tuple(field.name for field in declaration.fields)
        case m.Enum():
            return tuple(value.name for value in declaration.values)
        case m.Function(symbol=symbol):
            return symbol
    return declaration


def _match(c: Comparison, olds: list[m.Declaration], news: list[m.Declaration]) -> dict[m.Declaration, m.Declaration]:
    """By full name; what is left by name alone, then by a use that led to both, then by content."""
    matches: dict[m.Declaration, m.Declaration] = {}

    def match_by(old_key: _Key, new_key: _Key | None = None) -> None:
        taken = set(matches.values())
        free: dict[Hashable, list[m.Declaration]] = {}
        for new in (new for new in reversed(news) if new not in taken):
            free.setdefault((type(new), (new_key or old_key)(new)), []).append(new)
        for old in (old for old in olds if old not in matches):
            if candidates := free.get((type(old), old_key(old))):
                matches[old] = candidates.pop()
                _compare_declarations(c, old, matches[old])

    match_by(lambda each: (each.schema.namespace, each.name))
    match_by(lambda each: each.name)
    taken = set(matches.values())
    used_as = {old: new for old, new in sorted(c.compared, key=lambda pair: pair[1].name) if new not in taken}
    match_by(used_as.get, lambda new: new)
    match_by(_content)
    return matches


def _abi_only_enums(schemas: list[m.Schema]) -> set[m.Enum]:
    def enums(types: list[m.Type]) -> set[m.Enum]:
        return {leaf.enum for each in types for leaf in m.leaves(each) if isinstance(leaf, m.Enumerated)}

    in_c = [each for schema in schemas for each in schema.c_types]
    on_wire = [member.type for schema in schemas for struct in schema.structs for member in struct.members]
    in_protobuf = {field.type for schema in schemas for each in schema.protobuf for field in each.fields}
    in_flatbuffers = {field.type for schema in schemas for each in schema.flatbuffers for field in each.fields}
    return (enums(in_c) - enums(on_wire)).difference(in_protobuf, in_flatbuffers)


@cache
def _messages(schema: m.Schema) -> set[m.Declaration | None]:
    return {*layout.all_messages(schema), schema.flat_root}


def _report_removal(c: Comparison, old: m.Declaration, *, imported: bool) -> None:
    """What an import declares may only have gone out of sight."""
    subject = Subject(old.name, old.span)
    if not imported and old in _messages(old.schema):
        c.add(Impact.WIRE, "message-removed", subject, "was removed, so its bytes have no reader")
    elif not imported and isinstance(old, m.Function | m.AbiStruct):
        c.add(Impact.ABI, "removed", subject, "was removed")
    else:
        c.add(Impact.SOURCE, "removed", subject, "was removed")


def _report_new_name(c: Comparison, old: m.Declaration, new: m.Declaration) -> None:
    if old.name != new.name:
        c.add(Impact.SOURCE, "renamed", Subject(new.name, new.span), f"was called '{old.name}'")
    before, after = old.schema, new.schema
    # A default comes from the file's name, and the old file is often a copy under another one.
    if before.namespace != after.namespace and (before.states_namespace or after.states_namespace):
        c.add(Impact.SOURCE, "namespace-changed", Subject(after.namespace, after.span), f"was {before.namespace}")
    elif before.c_prefix != after.c_prefix and before.namespace == after.namespace and before.c_types:
        c.add(Impact.SOURCE, "c-prefix-changed", Subject(after.c_prefix, after.span), f"was {before.c_prefix}")


def compare(old: m.Schema | Sequence[m.Schema], new: m.Schema | Sequence[m.Schema]) -> list[Change]:
    """Every change between two schemas, or two sets of them, imports included. The gravest come first."""
    c = Comparison()
    old_files, new_files = ([each] if isinstance(each, m.Schema) else each for each in (old, new))
    before, after = with_imports(old_files), with_imports(new_files)
    c.abi_only_enums = _abi_only_enums(before)
    if isinstance(old, m.Schema) and isinstance(new, m.Schema) and old.root and new.root:
        _compare_roots(c, old.root, new.root)
    olds, news = ([each for schema in side for each in schema.declarations] for side in (before, after))
    matches = _match(c, olds, news)
    for each in olds:
        if each in matches:
            _report_new_name(c, each, matches[each])
        else:
            _report_removal(c, each, imported=each.schema not in old_files)
    for each in set(news) - set(matches.values()):
        c.add(Impact.SAFE, "added", Subject(each.name, each.span), "is new")

    def rank(change: Change) -> tuple[object, ...]:
        return list(Impact).index(change.impact), change.span.source.path, change.span.line, str(change)

    return sorted(set(c.changes), key=rank)
