"""Holds constants, enum values and tag numbers against enumerators, macros and constant variables."""

from collections.abc import Iterable, Sequence

from .. import model as m
from .compiler import Compiler
from .findings import Claim, Conformance, Side, Unpaired, ours
from .header import Constant, Enumeration, Header
from .names import Map, common_prefix, key


def _values(owner: m.Enum | m.Run) -> tuple[m.Int, dict[m.Named, int]]:
    if isinstance(owner, m.Enum):
        return owner.storage, {each: each.value for each in owner.values}
    return owner.tag_type, {each: each.number for each in owner.tags}


class Values:
    """Gathers pairs, so that the compiler is asked once for all the macros among them."""

    def __init__(self, result: Conformance, names: Map, header: Header, compiler: Compiler) -> None:
        self._result, self._names, self._header, self._compiler = result, names, header, compiler
        self._pairs: list[tuple[Side, m.Int, int, Constant]] = []

    def _partner(self, name: str, keys: Sequence[str], pool: Sequence[Constant]) -> Constant | None:
        if wanted := self._names.get(name):
            everywhere = [*pool, *self._header.constants]
            exact = (each for each in everywhere if wanted in (each.spelling, each.name))
            found = next(exact, None) or next((each for each in everywhere if key(each.name) == key(wanted)), None)
            if not found:
                raise self._names.unknown(name, (each.name for each in everywhere))
            return found
        return next((each for wanted_key in keys for each in pool if key(each.name) == wanted_key), None)

    def pair_constant(self, constant: m.Constant) -> bool:
        keys = [key(prefix + constant.name) for prefix in ("", "k", constant.schema.c_prefix)]
        partner = self._partner(constant.name, keys, self._header.constants)
        if partner and isinstance(constant.type, m.Int) and isinstance(constant.value, int):
            self._pairs.append((ours(constant.name, constant.span), constant.type, constant.value, partner))
        return partner is not None

    def pair_enum(self, owner: m.Enum | m.Run, theirs: Enumeration) -> None:
        prefix = common_prefix((each.name for each in _values(owner)[1]), [each.name for each in theirs.values])
        self._pair_values(owner, prefix, theirs.values)

    def pair_loose(self, owner: m.Enum | m.Run, stated: str | None) -> bool:
        """For values that the header gives as macros, whose names start with the enum's, or as `stated`."""
        names = [owner.name, owner.schema.c_prefix + owner.name] if stated is None else [stated]
        for prefix in map(key, names):
            pool = [each for each in self._header.constants if key(each.name).startswith(prefix)]
            wanted = {prefix + key(each.name) for each in _values(owner)[1]}
            is_mapped = any(self._names.get(f"{owner.name}.{each.name}") for each in _values(owner)[1])
            if is_mapped or any(stated or key(each.name) in wanted for each in pool):
                self._evaluate(pool)
                self._pair_values(owner, prefix, pool)
                return True
        return False

    def _pair_values(self, owner: m.Enum | m.Run, prefix: str, pool: Sequence[Constant]) -> None:
        type_, numbers = _values(owner)
        sides = {each: ours(f"{owner.name}.{each.name}", each.span) for each in numbers}
        partners = {e: self._partner(sides[e].name, [prefix + key(e.name), key(e.name)], pool) for e in numbers}
        strangers = [each for each in pool if each not in partners.values() and each.value is not None]
        for value, partner in partners.items():
            if partner:
                self._pairs.append((sides[value], type_, numbers[value], partner))
                continue
            twin = next((each for each in strangers if each.value == numbers[value]), None)
            strangers = [each for each in strangers if each is not twin]
            remark = f"{twin.name} has its number: --map {sides[value].name}={twin.name}" if twin else ""
            self._result.unpaired.append(Unpaired("schema", sides[value], remark))
        for each in strangers:
            self._result.unpaired.append(Unpaired("header", Side(each.name, each.where), f"it is {each.value}"))

    def _evaluate(self, constants: Iterable[Constant]) -> None:
        unknown = [each for each in constants if each.value is None]
        for each, value in zip(unknown, self._compiler.values([each.spelling for each in unknown]), strict=True):
            each.value = value

    def compare(self) -> None:
        self._evaluate(constant for *_, constant in self._pairs)
        for side, type_, number, constant in self._pairs:
            if (found := constant.value) is None:
                self._result.unpaired.append(Unpaired("schema", side, f"{constant.name} is no integer constant"))
                continue
            bits = 8 * type_.size
            has_same_bits = -(1 << (bits - 1)) <= found < 1 << bits and (found - number) % (1 << bits) == 0
            theirs, expression = Side(constant.spelling, constant.where), f"(long long)({constant.spelling})"
            self._result.claims.append(
                Claim("value", side, theirs, found if has_same_bits else number, found, expression)
            )
