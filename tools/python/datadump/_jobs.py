"""The results of all ranks of a job, as one answer.

Clocks of different machines cannot be compared, so they play no part. A rank went bad before another if it did so in
an earlier step. Within a step, one that did so by itself comes before one that was handed the values; after that, the
earlier place in the step decides, and then the lower rank.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from datadump import _native
from datadump._errors import printable
from datadump._records import ComparedTensor, Fault, Operator, Placed, TensorStatistics
from datadump._results import Comparison, Scan
from datadump._tables import Column, Table

if TYPE_CHECKING:
    from typing_extensions import Self

Finding = TypeVar("Finding", bound=Placed)
RankResult = TypeVar("RankResult", Scan, Comparison)


@dataclass(frozen=True)
class RankFinding(Generic[Finding]):
    rank: int  # its place in the list that was given
    path: Path
    finding: Finding
    also: tuple[int, ...]  # the ranks that went bad at the same point


@dataclass(frozen=True, repr=False)
class Job(Table, Generic[RankResult]):
    """Its table is those of the ranks, below each other, with a column `rank`."""

    paths: tuple[Path, ...]
    ranks: tuple[RankResult | None, ...]
    failed: dict[int, str]  # why a rank has no result

    @classmethod
    def merged(cls, paths: Sequence[Path], outcomes: Sequence[RankResult | str]) -> Self:
        failed = {rank: outcome for rank, outcome in enumerate(outcomes) if isinstance(outcome, str)}
        return cls(tuple(paths), tuple(None if isinstance(each, str) else each for each in outcomes), failed)

    @property
    def ok(self) -> bool:
        return all(result is not None and result.ok for result in self.ranks)

    @property
    def errors(self) -> tuple[str, ...]:
        """What was left out: whole ranks, then files."""
        of_files: list[tuple[int, str]] = [(rank, error) for rank, result in self._results() for error in result.errors]
        return tuple(f"rank {rank}: {error}" for rank, error in (*self.failed.items(), *of_files))

    @property
    @abstractmethod
    def headline(self) -> str: ...

    def __str__(self) -> str:
        lines: list[str] = [self.headline]
        if errors := self.errors:
            lines.append(f"{len(errors)} left out, so another may have been first: {errors[0]}")
        return "\n  ".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {printable(self.headline)}>"

    def _results(self) -> list[tuple[int, RankResult]]:
        return [(rank, result) for rank, result in enumerate(self.ranks) if result is not None]

    def _earliest(self, finding_of: Callable[[RankResult], Finding | None]) -> RankFinding[Finding] | None:
        findings = {rank: finding for rank, result in self._results() if (finding := finding_of(result)) is not None}
        if not findings:
            return None
        order = {rank: (each.step or 0, _doubt(each), each.position) for rank, each in findings.items()}
        earliest = min(order.values())
        first, *also = (rank for rank in order if order[rank] == earliest)
        return RankFinding(first, self.paths[first], findings[first], tuple(also))

    def _headline_for(self, first: RankFinding[Finding], text: str) -> str:
        also = f" and {len(first.also)} more" if first.also else ""
        return f"Rank {first.rank} ({first.path}){also}. {text}"

    def _headline_without(self, finding: str) -> str:
        others = [str(rank) for rank, result in self._results() if not result.ok]
        hint = f"; but see the result of rank {', '.join(others[:10])}" if others else ""
        return f"No {finding} in {len(self._results())} of {len(self.ranks)} ranks{hint}"

    def _columns(self) -> Iterator[Column]:
        tables = {rank: list(result._columns()) for rank, result in self._results()}
        yield Column("rank", "integer", [rank for rank, table in tables.items() for _ in table[0].values])
        for parts in zip(*tables.values(), strict=True):
            yield parts[0]._replace(values=[value for part in parts for value in part.values])


class JobScan(Job[Scan]):
    @property
    def first(self) -> RankFinding[Fault] | None:
        """Where NaN or Inf that matters began, or memory was overwritten."""
        return self._earliest(lambda scan: scan.first)

    @property
    def first_nan(self) -> RankFinding[Fault] | None:
        """Where NaN began. An Inf may come long before it."""
        return self._earliest(lambda scan: scan.first_nan)

    @property
    def first_overflow(self) -> RankFinding[Operator] | None:
        """For chips that saturate instead of making Inf: a recorded overflow, or else float16 at its limit."""

        def of_rank(scan: Scan) -> Operator | None:
            saturated = (each for each in scan.at_float16_limit if not each.harmless)
            return next(filter(None, (*(each.culprit for each in scan.overflows), *saturated)), None)

        return self._earliest(of_rank)

    @property
    def headline(self) -> str:
        first, nan = self.first, self.first_nan
        if first is None and (overflow := self.first_overflow):
            return self._headline_for(overflow, f"No NaN or Inf, but an overflow: {_operator_text(overflow.finding)}")
        if first is None:
            return self._headline_without("NaN or Inf")
        is_later = nan is not None and nan.finding.file != first.finding.file
        later = f". First NaN: rank {nan.rank}, {nan.finding.op_name}" if nan is not None and is_later else ""
        what = "Overwritten memory, first read by" if first.finding.cause == "overwritten" else "First NaN or Inf:"
        return self._headline_for(first, f"{what} {_operator_text(first.finding)}{later}")


class JobComparison(Job[Comparison]):
    @property
    def first(self) -> RankFinding[ComparedTensor] | None:
        """The first difference that matters. As a rule it is its rank's culprit. A fault comes before mere rounding."""

        def fault_of(comparison: Comparison) -> ComparedTensor | None:
            return None if comparison.cause in ("precision", "accumulated") else comparison.first_mismatch

        return self._earliest(fault_of) or self._earliest(lambda comparison: comparison.first_mismatch)

    @property
    def headline(self) -> str:
        if (first := self.first) is None:
            return self._headline_without("mismatch") + self._evidence()
        tensor = first.finding
        return self._headline_for(
            first, f"First difference: {tensor.slot} of {_operator_text(tensor)}{self._evidence()}"
        )

    def _evidence(self) -> str:
        results = [result for _, result in self._results()]
        count = sum(result.compared_by_statistics for result in results)
        paired = sum(result.counts["match"] + result.counts["mismatch"] for result in results)
        share = f" for {count} of {paired} tensors" if count < paired else ""
        return f"; only statistics were compared{share}" if count else ""


def _operator_text(finding: Placed) -> str:
    return finding.op_name if finding.step is None else f"{finding.op_name} at step {finding.step}"


def _doubt(finding: Placed) -> int:
    """0 if the operator went bad by itself, 2 if it was handed the values, and 1 if that is not known."""
    if _native.is_collective((finding.op_type or "").encode()):
        return 2
    if isinstance(finding, Fault):
        return {"inherited": 2, "unknown": 1}.get(finding.cause, 0)
    return 2 if isinstance(finding, ComparedTensor | TensorStatistics) and finding.slot.startswith("input") else 0
