"""The numbers that a scalar may hold, and the ones among them that are worth trying."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

from . import expression
from . import model as m

MAX_ASSIGNMENTS = 20_000
_FEW_TO_SCATTER = 1 << 12
_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # in 64 bits; its multiples stay as far apart as any

Assignment = dict[m.Reference, int]


@dataclass(frozen=True)
class Domain:
    allowed: tuple[tuple[int, int], ...]  # sorted, and no two touch
    storable: range

    @staticmethod
    def of(type_: m.Scalar | m.Float, bits: m.BitField | None = None) -> "Domain":
        type_ = type_.bits if isinstance(type_, m.Float) else type_
        width = bits.width if bits else None
        return Domain(m.accepted_intervals(type_, width), m.storable(type_, width))

    def __contains__(self, number: int) -> bool:
        return any(low <= number <= high for low, high in self.allowed)

    @property
    def is_restricted(self) -> bool:
        return self.allowed != ((self.storable[0], self.storable[-1]),)

    @property
    def edges(self) -> list[int]:
        return list(dict.fromkeys(edge for interval in self.allowed for edge in interval))

    @property
    def just_outside(self) -> list[int]:
        neighbours = (number for low, high in self.allowed for number in (low - 1, high + 1))
        return [number for number in dict.fromkeys(neighbours) if number in self.storable]

    def cyclic(self, serial: int) -> int:
        """`serial` if it is allowed. Otherwise the allowed numbers take turns, so that neighbours differ."""
        if serial in self:
            return serial
        serial %= sum(high - low + 1 for low, high in self.allowed)
        for low, high in self.allowed:
            if serial <= high - low:
                break
            serial -= high - low + 1
        return low + serial

    def scattered(self, serial: int) -> int:
        """As cyclic(), but with something in every byte of a wide number. The sum of two still fits."""
        low, high = max(self.allowed, key=lambda interval: interval[1] - interval[0])
        low = max(low, 0) if high >= _FEW_TO_SCATTER else low
        if high - low < _FEW_TO_SCATTER:
            return self.cyclic(serial)
        eighth = (high - low) // 8
        return low + eighth + (2 * eighth * (serial * _GOLDEN_RATIO % (1 << 64)) >> 64)

    def with_other_high_bit(self, number: int) -> int:
        """What a reader that keeps too few bits cannot tell from `number`."""
        low, size = self.storable.start, self.storable.stop - self.storable.start
        return (number - low + size // 2) % size + low

    def without(self, taken: Iterable[tuple[int, int]]) -> "Domain":
        free = list(self.allowed)
        for first, last in taken:
            free = [part for low, high in free for part in ((low, min(high, first - 1)), (max(low, last + 1), high))]
            free = [(low, high) for low, high in free if low <= high]
        return Domain(tuple(free), self.storable)

    def meets(self, intervals: Iterable[tuple[int, int]]) -> bool:
        return self.without(intervals) != self

    def nearest(self, wanted: int) -> int:
        return min((min(max(wanted, low), high) for low, high in self.allowed), key=lambda each: abs(each - wanted))


def selector_domain(struct: m.Struct, union: m.Union, alternative: m.Alternative | None) -> Domain:
    """The values of a selector that choose `alternative`, or for None those that choose nothing."""
    assert union.selector.type
    member = m.follow(struct.members, union.selector.path)[-1]
    whole = Domain.of(union.selector.type, member if isinstance(member, m.BitField) else None)
    if alternative and alternative.selected_by:
        return whole.without(whole.without(alternative.selected_by).allowed)
    others = (each for each in union.alternatives if each is not alternative)
    return whole.without(interval for each in others for interval in each.selected_by or whole.allowed)


def assignments(
    condition: m.Expression, domains: Mapping[m.Reference, Domain], current: Assignment
) -> Iterator[Assignment]:
    """Values for the references in `domains` that may change the condition's result, starting with `current`."""
    literals = [node.value for node in expression.nodes(condition) if isinstance(node, m.Number)]
    landmarks = [number + step for number in (0, *literals, *current.values()) for step in (0, 1, -1)]
    choices = [
        dict.fromkeys(number for number in (current[reference], *landmarks, *domain.edges) if number in domain)
        for reference, domain in domains.items()
    ]
    for numbers in islice(product(*choices), MAX_ASSIGNMENTS):
        yield current | dict(zip(domains, numbers, strict=True))


def holds_for(condition: m.Expression, assignment: Assignment) -> bool:
    return bool(expression.evaluate(condition, assignment.__getitem__))
