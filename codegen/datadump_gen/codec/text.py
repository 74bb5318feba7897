"""The text form of a message: what JSON can hold, to and from values. Each type is turned once into a function."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

from .. import model as m
from .. import spelling
from ..diagnostics import suggest
from . import scalar_text
from .errors import DescriptionError, Steps
from .scalar_text import Describer, Interpreter, expected, shown
from .values import Choice, Entry, Frames, StructValue, Value, slot, value_at

Description: TypeAlias = Any

UNKNOWN = "unknown"
FRAME = "frame"  # in a list of frames: the flags of one, where they are not its tag's own


# From values


def describe(type_: m.Type, value: Value) -> Description:
    return _describer(type_)(value)


@cache
def _describer(type_: m.Type) -> Describer:
    match inner := m.payload(type_):
        case m.Bool():
            return bool
        case m.Enumerated(enum):
            names = {each.value: each.name for each in enum.values}
            return lambda number: names.get(number, number)
        case m.Int(fourcc=True):
            return scalar_text.describe_fourcc
        case m.Float():
            return partial(scalar_text.describe_float_exactly, inner)
        case m.Bytes():
            return bytes.hex
        case m.String() | m.CString():
            return scalar_text.describe_text
        case m.Array(item) | m.Upto(item) | m.Counted(item) | m.CountedApart(item) | m.Repeated(item):
            describe_item = _describer(item)
            return lambda items: list(map(describe_item, items))
        case m.Struct():
            return _struct_describer(inner)
        case m.Run():
            return lambda frames: [_describe_listed(inner, each) for each in frames]
    return int


def _describe_listed(run: m.Run, entry: Entry) -> Description:
    if not (tag := entry.tag):
        return {UNKNOWN: describe(run.frame, entry.value)}
    frame, flags = entry.frame(), run.frame.frame_flags
    unusual = {f.name: describe(f.type, frame[f.name]) for f in flags if frame[f.name] != tag.frame_flags[f.name]}
    return {tag.name: describe(tag.type, entry.value)} | ({FRAME: unusual} if unusual else {})


def _tags_describer(run: m.Run) -> Callable[[Frames], dict[str, Description]]:
    forms: dict[m.Tag | None, tuple[str, bool, Describer]]
    forms = {tag: (tag.name, tag.many, _describer(tag.type)) for tag in run.accepted}
    forms[None] = UNKNOWN, True, _describer(run.frame)
    ranks = {tag: rank for rank, tag in enumerate(forms)}

    def describe_tags(frames: Frames) -> dict[str, Description]:
        described: dict[str, Description] = {}
        for entry in sorted(frames, key=lambda each: ranks[each.tag]):
            name, is_list, describe_value = forms[entry.tag]
            if is_list:
                described.setdefault(name, []).append(describe_value(entry.value))
            else:
                described[name] = describe_value(entry.value)
        return described

    return describe_tags


def _describe_choice(choice: Choice) -> dict[str, Description]:
    return {choice.alternative.name: describe(choice.alternative.type, choice.value)}


def _struct_describer(struct: m.Struct) -> Describer:
    parts: list[tuple[str, bool, Describer]] = []  # a name, whether it gives keys instead of a value, and how
    for member in struct.inputs:
        if run := m.flattened_run(member.type):
            parts.append((member.name, True, _tags_describer(run)))
        elif isinstance(member.type, m.Union):
            parts.append((member.name, True, _describe_choice))
        else:
            parts.append((member.name, False, _describer(member.type)))

    def describe_struct(value: StructValue) -> Description:
        described: dict[str, Description] = {}
        for name, gives_keys, describe_part in parts:
            if gives_keys:
                described |= describe_part(value[name])
            else:
                described[name] = describe_part(value[name])
        return described

    return describe_struct


# To values


def interpret(type_: m.Type, item: Description, path: Steps = ()) -> Value:
    """The value that `item` describes, or the default for None. A scalar may come as text: its type reads it."""
    return _interpreter(type_)(item, path)


@cache
def _interpreter(type_: m.Type, width: int | None = None) -> Interpreter:
    match inner := m.payload(type_):
        case m.Int() | m.Bool() | m.Enumerated():
            return scalar_text.scalar_interpreter(inner, width)
        case m.Float():
            return partial(scalar_text.interpret_float, inner)
        case m.Struct():
            return _StructInterpreter(inner).interpret
        case m.Run():
            listed = _list_interpreter(partial(_listed_entry, inner))
            return lambda item, path: Frames(listed(item, path))
        case m.Array(item_type, count):
            return _list_interpreter(_interpreter(item_type), count)
        case m.Upto(item_type) | m.Counted(item_type) | m.CountedApart(item_type) | m.Repeated(item_type):
            return _list_interpreter(_interpreter(item_type))
        case m.CString():
            return partial(scalar_text.interpret_cstring, inner)
    return partial(scalar_text.interpret_bytes, is_text=isinstance(inner, m.String))


def _list_interpreter(interpret_item: Interpreter, count: int | None = None) -> Interpreter:
    """With a `count`, defaults fill the list up to it."""

    def interpret_list(item: Description, path: Steps) -> Value:
        items = as_list(item, path)
        if count is not None:
            if len(items) > count:
                raise DescriptionError(path, f"{len(items)} items do not fit", f"give at most {count}")
            items += [None] * (count - len(items))
        return [interpret_item(each, (*path, index)) for index, each in enumerate(items)]

    return interpret_list


def as_list(item: Description, path: Steps) -> list[Description]:
    if item is not None and not isinstance(item, (list, tuple)):
        raise expected("a list", item, path, "write the items as [a, b], even if there is only one")
    items = list(item or ())
    if None in items:
        raise DescriptionError((*path, items.index(None)), "an item is missing", "give it a value, or remove it")
    return items


def as_mapping(item: Description, known: Collection[str], path: Steps, derived: Mapping[str, str]) -> dict[str, Any]:
    """`derived` says of each name that the schema has, but a description must not give, why not."""
    if item is not None and not isinstance(item, (dict, Mapping)):
        raise expected("keys with values", item, path, f"write it like {{{next(iter(known), 'name')}: ...}}")
    for key in item or {}:
        if key in known:
            continue
        if key in derived:
            raise DescriptionError((*path, key), derived[key], "leave it out")
        raise DescriptionError((*path, str(key)), f"unknown key {shown(key)}", suggest(str(key), known))
    return dict(item or {})


def _refused(run: m.Run) -> dict[str, str]:
    return {tag.name: "the tag is not allowed here" for tag in run.tags if tag.refused}


class _StructInterpreter:
    def __init__(self, struct: m.Struct) -> None:
        self._known: dict[str, None] = {}
        self._derived = {each.name: "the encoder fills this in" for each in struct.unpacked if each.computed}
        self._plain: list[tuple[str, Interpreter]] = []
        self._runs: list[tuple[str, Interpreter]] = []
        self._unions: list[tuple[str, m.Union]] = []
        self._counts = [each for each in struct.unpacked if isinstance(each.computed, m.CountOf)]
        for member in struct.inputs:
            if run := m.flattened_run(member.type):
                names = [*(tag.name for tag in run.accepted), UNKNOWN]
                self._derived |= _refused(run)
                self._runs.append((member.name, _tags_interpreter(run)))
            elif isinstance(member.type, m.Union):
                names = [each.name for each in member.type.alternatives]
                self._derived[member.name] = f"give its alternative directly: {', '.join(names)}"
                self._unions.append((member.name, member.type))
            else:
                names = [member.name]
                self._plain.append((member.name, _interpreter(member.type, m.width_of(member))))
            self._known |= dict.fromkeys(names)

    def interpret(self, item: Description, path: Steps) -> StructValue:
        given = as_mapping(item, self._known, path, self._derived)
        value = {name: interpret_one(given.get(name), (*path, name)) for name, interpret_one in self._plain}
        for name, interpret_tags in self._runs:
            value[name] = interpret_tags(given, path)
        for _, union in self._unions:
            _imply_selector(union, given, value)
        for name, union in self._unions:
            value[name] = _choice(name, union, given, value, path)
        for count in self._counts:
            _check_count(count, value, path)
        return value


def _imply_selector(union: m.Union, given: Mapping[str, Description], value: StructValue) -> None:
    """A selector that is left out follows from the alternative that is given, if only one value selects that."""
    stated: Description = given
    for name in union.selector.path:
        stated = stated.get(name) if stated else None
    for each in union.alternatives:
        match each.selected_by:
            case [(low, high)] if low == high and stated is None and given.get(each.name) is not None:
                holder, key = slot(value, union.selector.path)
                holder[key] = low


def _choice(name: str, union: m.Union, given: Mapping[str, Description], value: StructValue, path: Steps) -> Choice:
    assert union.selector.type
    number = value_at(value, union.selector)
    chosen = union.choose(number)
    selector = f"{'.'.join(union.selector.path)} is {spelling.scalar(union.selector.type, number)}"
    for each in union.alternatives:
        if each is not chosen and given.get(each.name) is not None:
            hint = f"give one alternative, and a value that selects it: {spelling.selection(union, each)}"
            raise DescriptionError((*path, each.name), f"{selector}, which does not select this alternative", hint)
    if not chosen:
        hint = f"give one of: {', '.join(each.name for each in union.alternatives)}"
        raise DescriptionError((*path, name), f"{selector}, which selects no alternative", hint)
    return Choice(chosen, interpret(chosen.type, given.get(chosen.name), (*path, chosen.name)))


def _check_count(member: m.Field | m.BitField, value: StructValue, path: Steps) -> None:
    assert isinstance(member.computed, m.CountOf)
    first, *others = member.computed.targets
    count, most = len(value[first]), max(m.number_type(member).intervals)[1]
    for name in others:
        if len(value[name]) != count:
            reason = f"has a length of {len(value[name])}, but {first} of {count}"
            raise DescriptionError((*path, name), reason, "give both the same number of items")
    if count > most:
        raise DescriptionError((*path, first), f"{count} items do not fit", f"give at most {most}")


def _unknown_frame(run: m.Run, item: Description, path: Steps) -> Value:
    frame = interpret(run.frame, item, path)
    if known := run.by_number(frame["tag"]):
        raise DescriptionError((*path, "tag"), f"this is the number of '{known.name}'", "give the tag by its name")
    return frame


def _tags_interpreter(run: m.Run) -> Interpreter:
    """Takes the keys of the struct that holds the run."""
    forms = []
    for tag in run.write_order:
        interpret_one = _interpreter(tag.type) if tag else partial(_unknown_frame, run)
        is_list = not tag or tag.many
        forms.append(
            (tag, tag.name if tag else UNKNOWN, is_list, _list_interpreter(interpret_one) if is_list else interpret_one)
        )

    def interpret_tags(given: Description, path: Steps) -> Frames:
        frames = Frames()
        for tag, name, is_list, interpret_value in forms:
            if (item := given.get(name)) is not None:
                value = interpret_value(item, (*path, name))
                frames += [Entry(tag, each) for each in value] if is_list else [Entry(tag, value)]
        return frames

    return interpret_tags


def _listed_entry(run: m.Run, item: Description, path: Steps) -> Entry:
    tags = {tag.name: tag for tag in run.accepted}
    flags = {each.name: each for each in run.frame.frame_flags}
    given = as_mapping(item, [*tags, UNKNOWN, *[FRAME] * bool(flags)], path, _refused(run))
    stated = as_mapping(given.pop(FRAME, None), flags, (*path, FRAME), {}) if flags and UNKNOWN not in given else {}
    if len(given) != 1:
        raise DescriptionError(path, f"expected one tag, found {len(given)}", "make each tag an item of the list")
    [(name, body)] = given.items()
    if name not in tags:
        return Entry(None, _unknown_frame(run, body, (*path, name)))
    own = {
        key: _interpreter(flags[key].type, m.width_of(flags[key]))(stated[key], (*path, FRAME, key)) for key in stated
    }
    return Entry(tags[name], interpret(tags[name].type, body, (*path, name)), own)
