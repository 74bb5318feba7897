"""The results of all ranks of a job, as one answer. The library puts their findings in order."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from datadump import _native
from datadump._errors import printable
from datadump._notebook import notebook_html
from datadump._records import ComparedTensor, Fault, Operator, Placed, TensorStatistics
from datadump._results import Comparison, Scan
from datadump._tables import Column, Table

if TYPE_CHECKING:
    from typing_extensions import Self

Finding = TypeVar("Finding", bound=Placed)
RankResult = TypeVar("RankResult", Scan, Comparison)


class _Candidate(NamedTuple):
    operator: Placed
    cause: str
    score: float | None = None
    heals: bool = False
    is_input: bool = False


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

    def __bool__(self) -> bool:
        return self.ok

    def _repr_html_(self) -> str:
        rows = [(rank, result.headline) for rank, result in self._results() if not result.ok]
        return notebook_html([self.headline], ("Rank", "Finding"), rows, self.errors)

    def _results(self) -> list[tuple[int, RankResult]]:
        return [(rank, result) for rank, result in enumerate(self.ranks) if result is not None]

    def _earliest(
        self,
        finding_of: Callable[[RankResult], Finding | None],
        candidates_of: Callable[[RankResult, Finding], Iterable[_Candidate]],
    ) -> RankFinding[Finding] | None:
        findings = {rank: (result, found) for rank, result in self._results() if (found := finding_of(result))}
        listed = [
            (
                rank,
                operator.step or 0,
                operator.position,
                (operator.op_type or "").encode(),
                cause,
                score,
                heals,
                is_input,
            )
            for rank, (result, found) in findings.items()
            for operator, cause, score, heals, is_input in candidates_of(result, found)
        ]
        ranks = [listed[place][0] for place in _native.first_of(listed)]
        return RankFinding(ranks[0], self.paths[ranks[0]], findings[ranks[0]][1], tuple(ranks[1:])) if ranks else None

    def _headline_for(self, first: RankFinding[Finding]) -> str:
        also = f" and {len(first.also)} more" if first.also else ""
        return f"Rank {first.rank} ({first.path}){also}. {dict(self._results())[first.rank].headline}"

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
        return self._earliest(lambda scan: scan.first, _candidates_of_scan)

    @property
    def first_nan(self) -> RankFinding[Fault] | None:
        """Where NaN began. An Inf may come long before it."""
        return self._earliest(lambda scan: scan.first_nan, _candidates_of_scan)

    @property
    def first_overflow(self) -> RankFinding[Operator] | None:
        """For chips that saturate instead of making Inf: a recorded overflow, or else float16 at its limit."""

        def of_rank(scan: Scan) -> Operator | None:
            saturated = (each for each in scan.at_float16_limit if not each.harmless)
            return next(filter(None, (*(each.culprit for each in scan.overflows), *saturated)), None)

        return self._earliest(of_rank, _candidates_of_scan)

    @property
    def headline(self) -> str:
        first, nan = self.first, self.first_nan
        if first is None and (overflow := self.first_overflow):
            return self._headline_for(overflow)
        if first is None:
            return self._headline_without("NaN or Inf")
        is_later = nan is not None and nan.finding.file != first.finding.file
        later = f". First NaN: rank {nan.rank}, {nan.finding.op_name}" if nan is not None and is_later else ""
        return self._headline_for(first) + later


class JobComparison(Job[Comparison]):
    @property
    def first(self) -> RankFinding[ComparedTensor] | None:
        """The first difference that matters. As a rule it is its rank's culprit. A fault comes before mere rounding."""
        return self._earliest(lambda comparison: comparison.first_mismatch, _candidates_of_comparison)

    @property
    def headline(self) -> str:
        if first := self.first:
            return self._headline_for(first)
        results = [result for _, result in self._results()]
        by_statistics = sum(result.compared_by_statistics for result in results)
        paired = sum(result.counts["match"] + result.counts["mismatch"] for result in results)
        return self._headline_without("mismatch") + _native.evidence_text(by_statistics, paired)


def _candidates_of_scan(_: Scan, finding: Operator) -> Iterator[_Candidate]:
    is_given = isinstance(finding, TensorStatistics) and finding.side == "input"
    yield _Candidate(finding, finding.cause if isinstance(finding, Fault) else "inherited" if is_given else "made")


def _candidates_of_comparison(comparison: Comparison, first: ComparedTensor) -> Iterator[_Candidate]:
    """Its culprit, and the first difference if that is no operator's fault."""
    culprit, is_input = comparison.culprit, first.slot.startswith("input")
    if culprit is None or not comparison.suspects:
        yield _Candidate(first, comparison.cause or "unknown", is_input=is_input)
        return
    if is_input and first != culprit:
        yield _Candidate(first, "input", is_input=True)
    suspect = comparison.suspects[0]
    yield _Candidate(culprit, comparison.cause or "unknown", suspect.score, suspect.heals)
