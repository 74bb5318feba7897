"""How the source file of a C codec checks, finds and steps over values.

A type without a name of its own, such as `counted(u32) Point`, gets static functions. Each is printed when it is first
asked for, after those that it calls, so a file has none that it does not use.
"""

import re
from collections.abc import Callable, Hashable
from functools import cache

from .. import layout, spelling
from .. import model as m
from . import c_numbers, shape
from .c_names import Held, function, type_name
from .cpp import int_literal

_LOCALS = frozenset("in at end wire self frame tag frames found value".split())
_MAX_NAME = 60


@cache
def has_rules(type_: m.Type) -> bool:
    """Whether a value of fixed size can be invalid when all its bytes are there."""
    match type_:
        case m.Array(item):
            return has_rules(item)
        case m.Struct():
            return bool(type_.checks) or any(each.computed or has_rules(each.type) for each in type_.unpacked)
    return isinstance(type_, m.NonEmpty | m.Union) or bool(c_numbers.breaks_rule("n", type_))


class Source:
    """One .c file. `print_helper` renders a macro of helpers.c.j2."""

    def __init__(self, print_helper: Callable[..., str], taken: set[str]) -> None:
        self.helpers: list[str] = []
        self._print = print_helper
        self._taken = set(taken)
        self._names: dict[Hashable, str] = {}

    def helper(self, macro: str, *subjects: m.Type | m.Field) -> str:
        """The name of a static function. Prints it, if that has not happened."""
        key = macro, *subjects
        if key not in self._names:
            words = (each.name if isinstance(each, m.Field) else spelling.phrase(each) for each in subjects)
            stem = name = "_".join([macro, *re.findall("[a-z0-9]+", spelling.snake(" ".join(words)))])[:_MAX_NAME]
            serial = 1
            while name in self._taken:
                serial += 1
                name = f"{stem}_{serial}"
            self._taken.add(name)
            self._names[key] = name
            text = self._print(macro, name, *subjects)
            self.helpers.append(text)
        return self._names[key]

    def local(self, member: m.Member) -> str:
        """The variable for a number that a check needs."""
        is_free = member.name not in _LOCALS and not re.search(
            r"^(ddgen|check|read|seek|value_of|behind)_|_(at|selector)$", member.name
        )
        return member.name if is_free and member.name not in self._taken else f"{member.name}_"

    # Checks. `at` and `end` are pointers, and the result is the pointer behind the value, or NULL.

    def check(self, type_: m.Type, at: str = "at", end: str = "end", count: str = "") -> str:
        """`count` is what an earlier field says of a list."""
        place = f"in, {at}, {end}"
        match type_:
            case m.String() | m.Bytes():
                return end
            case m.Struct():
                return f"{function(type_, 'check')}({place})"
            case m.CString(None):
                return f"ddgen_skip({place}, ddgen_text_size({at}, {end}) + 1)"
            case m.Align(boundary):
                return f"ddgen_skip({place}, ddgen_gap(ddgen_left(in->origin, {at}), {boundary}))"
            case m.Array(item, length):
                return self.check_items(item, str(length), at, end)
            case m.CountedApart(item):
                return f"{self.helper('check_counted', item)}({place}, (uint64_t){count})"
            case m.Repeated(item) if _is_plain(item):
                return f"ddgen_skip_repeated({place}, {layout.min_size(item)})"
            case m.CString() | m.Reserved():
                return f"ddgen_skip({place}, {layout.min_size(type_)})"
        if _is_plain(type_):
            return f"ddgen_skip({place}, {layout.min_size(type_)})"
        return f"{self.helper('check', type_)}({place})"

    def check_items(self, item: m.Type, count: str, at: str = "at", end: str = "end") -> str:
        if _is_plain(item):
            return f"ddgen_skip_items(in, {at}, {end}, {count}, {layout.min_size(item)})"
        return f"{self.helper('check_items', item)}(in, {at}, {end}, {count})"

    def fills(self, type_: m.Type, at: str, end: str, count: str = "") -> str:
        """As check(), for a value that must reach to `end`. Empty if any bytes will do."""
        call = self.check(type_, at, end, count)
        if call == end:
            return ""
        reaches_end = isinstance(m.payload(type_), m.String | m.Bytes | m.Repeated | m.Run) and layout.is_greedy(type_)
        return call if reaches_end else f"ddgen_fills(in, {call}, {end})"

    def is_empty(self, type_: m.Type, at: str, end: str) -> str:
        """For a valid sequence that reaches to `end`, or says itself where it ends."""
        match type_:
            case m.Sized(item, prefix):
                return self.is_empty(item, f"{at} + {prefix.size}", end)
            case m.NonEmpty(item):
                return self.is_empty(item, at, end)
            case m.Counted(_, prefix):
                return f"{c_numbers.load(prefix, at)} == 0"
        return f"ddgen_u8({at}) == 0" if isinstance(type_, m.CString) else f"{at} == {end}"

    def length(self, struct: m.Struct, field: m.Field, view: str = "") -> str:
        """The byte length that an earlier field gives to `field`: from a view, or else from the local of a check."""
        source = struct.length_of(field)
        assert source
        number = f"{function(struct, 'get', source.name)}({view})" if view else self.local(source)
        size = m.size_of(source)
        arithmetic = f" * {size.unit}" * (size.unit > 1) + f" - {int_literal(size.bias)}" * (size.bias > 0)
        return f"(uint64_t){number}{arithmetic}" if arithmetic else number

    def size(self, length: str) -> str:
        return f"(size_t)({length})" if " " in length else f"(size_t){length}"

    def read(self, struct: m.Struct, reference: m.Reference, view: str = "self") -> str:
        """The number at the end of a path, through the accessors of the structs on the way."""
        for member in m.follow(struct.members, reference.path):
            view = f"{function(struct, 'get', member.name)}({view})"
            struct = inner if isinstance(inner := m.payload(member.type), m.Struct) else struct
        return view

    def condition(self, struct: m.Struct, node: m.Expression) -> str:
        return c_numbers.condition(node, lambda reference: self.read(struct, reference))

    # Views. `at` is a ddgen_cursor into checked bytes.

    def start(self, struct: m.Struct, field: m.Field, view: str = "view") -> str:
        if field is struct.fields[0]:
            return f"{view}.at"
        if slot := shape.slots(struct).get(field):
            return f"ddgen_after({view}.at, offsetof({type_name(struct, 'Wire')}, {slot.name}))"
        before = shape.predecessors(struct)[field]
        if before in shape.fixed_fields(struct):
            return f"ddgen_after({view}.at, {shape.fixed_fields(struct)[before] + layout.min_size(before.type)})"
        return f"{self.helper('behind', struct, before)}({view})"

    def bounded(self, struct: m.Struct, field: m.Field, view: str = "view") -> str:
        at = self.start(struct, field, view)
        return f"ddgen_first({at}, {self.length(struct, field, view)})" if struct.length_of(field) else at

    def content(self, type_: m.Type, at: str) -> str:
        """Where the value itself is, behind any lengths."""
        if isinstance(type_, m.Sized):
            return self.content(type_.item, f"ddgen_content({at}, {c_numbers.format_of(type_.prefix)})")
        return self.content(type_.item, at) if isinstance(type_, m.NonEmpty) else at

    def view(self, held: Held, at: str) -> str:
        """The value whose content is at the cursor. For a list, that must be the variable `at`."""
        match inner := held.payload:
            case m.Struct():
                return f"({held.view_type}){{{at}}}"
            case m.String() | m.Bytes():
                return f"ddgen_text({at})" if isinstance(inner, m.String) else f"ddgen_rest({at})"
            case m.CString(size):
                return f"ddgen_text_to_nul({f'ddgen_first({at}, {size})' if size else at})"
            case m.Counted(_, prefix):
                return (
                    f"({held.view_type}){{ddgen_after(at, {prefix.size}), (size_t){c_numbers.load(prefix, 'at.at')}}}"
                )
        if held.item:
            return f"({held.view_type}){{at, {self._count(held)}}}"
        return c_numbers.view(inner, c_numbers.load(inner, f"{at}.at"))

    def _count(self, held: Held) -> str:
        assert held.item
        if isinstance(held.payload, m.Array):
            return str(held.payload.count)
        if (
            isinstance(held.member, m.Field)
            and isinstance(held.payload, m.Upto | m.CountedApart)
            and (count := held.struct.count_of(held.member))
        ):
            return f"(size_t){function(held.struct, 'get', count.name)}(view)"
        size = layout.fixed_size(held.item.type)
        return f"ddgen_rest(at).size / {size}" if size else f"{self.helper('count', held.item.type)}(at)"

    def skip(self, type_: m.Type, at: str) -> str:
        """The cursor behind a value. `at` is evaluated once."""
        if (size := layout.fixed_size(type_)) is not None:
            return f"ddgen_after({at}, {size})"
        match type_:
            case m.NonEmpty(item):
                return self.skip(item, at)
            case m.Struct():
                return f"{function(type_, 'skip')}({at})"
            case m.CString():
                return f"ddgen_after_nul({at})"
            case m.Align(boundary):
                return f"ddgen_after_gap({at}, {boundary})"
            case m.Sized(_, prefix):
                return f"ddgen_after_content({at}, {c_numbers.format_of(prefix)})"
            case m.Array() | m.Counted():
                return f"{self.helper('skip', type_)}({at})"
        return f"ddgen_after_all({at})"


def _is_plain(type_: m.Type) -> bool:
    """Whether it is a number that has no rule."""
    return isinstance(type_, m.Scalar | m.Float) and not has_rules(type_)
