"""What a scan, a comparison and a look at statistics give. Each is plain data, and can be pickled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from datadump._errors import printable
from datadump._loading import OnFirstUse
from datadump._notebook import notebook_html
from datadump._records import (
    ComparedTensor,
    Difference,
    Fault,
    FlaggedTensor,
    Followed,
    Overflow,
    Pattern,
    Placed,
    Saturation,
    Suspect,
    TensorStatistics,
    TraceEntry,
    Verdict,
)
from datadump._tables import Column, Table, columns_of


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Table):
    notes: tuple[str, ...]
    errors: tuple[str, ...]  # what could not be read, and is therefore not in the result

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {str(self).splitlines()[0]}>"

    def _text(self, *lines: str) -> str:
        errors = f"{len(self.errors)} left out, the first: {self.errors[0]}" if self.errors else ""
        return "\n  ".join(printable(line) for line in (*lines, errors, *self.notes[:3]) if line)


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary(Result):
    """The statistics of tensors, as `datadump stats` has them."""

    tensors: tuple[TensorStatistics, ...]

    def __str__(self) -> str:
        return self._text(f"statistics of {len(self.tensors)} tensors")

    def _columns(self) -> Iterator[Column]:
        return columns_of(TensorStatistics, self.tensors)


@dataclass(frozen=True, kw_only=True, repr=False)
class Scan(Result):
    """Where NaN and Inf are. Its table has the tensors of `non_finite`. Each list is in run order."""

    ok: bool  # whether the command would exit with status 0
    headline: str
    summary: tuple[str, ...]  # the first lines that the command prints
    operators: int  # how many were checked
    tensors: int
    unchecked_tensors: int
    first: Fault | None  # the finding that matters, of `non_finite` and `overwritten`
    first_nan: Fault | None  # an Inf can come long before it
    non_finite: tuple[Fault, ...]  # harmless ones too
    at_float16_limit: tuple[Saturation, ...]
    overflows: tuple[Overflow, ...]
    overwritten: tuple[Fault, ...] = ()  # with finite values
    cut_short: bool = False  # a budget stopped the dumping, a pack lacks its end, or dumps are lost
    unlisted: int = 0  # findings in the later steps of a long run, which the lists leave out
    trace: tuple[TraceEntry, ...] = ()  # of the tensors of `first`

    def __str__(self) -> str:
        return self._text(*self.summary)

    def __bool__(self) -> bool:
        return self.ok

    def _repr_html_(self) -> str:
        faults = [each for each in (*self.overwritten, *self.non_finite) if not each.harmless]
        rows = [(each.step, each.op_name, each.cause, each.explanation) for each in faults]
        return notebook_html(self.summary, ("Step", "Operator", "Cause", "Why"), rows, (*self.errors, *self.notes))

    def _columns(self) -> Iterator[Column]:
        faults = [fault for fault in self.non_finite for _ in fault.tensors]
        yield from columns_of(Placed, faults)
        yield Column("cause", "text", [fault.cause for fault in faults])
        yield from columns_of(FlaggedTensor, [tensor for fault in self.non_finite for tensor in fault.tensors])
        yield Column("file", "text", [fault.file for fault in faults])


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Result):
    """Where a run leaves the golden one. Its table has `tensors`."""

    ok: bool  # whether the command would exit with status 0
    headline: str
    summary: tuple[str, ...]  # the first lines that the command prints
    explanation: str
    counts: dict[Verdict, int]
    culprit: ComparedTensor | None
    first_mismatch: ComparedTensor | None  # the culprit, or something before it that no operator is blamed for
    # In run order; then what only the golden side has.
    tensors: tuple[ComparedTensor, ...] = cast(tuple[ComparedTensor, ...], OnFirstUse(ComparedTensor))
    allow_unpaired: bool
    cause: Difference | None = None  # None if the runs agree
    pattern: Pattern | None = None  # what the error looks like
    pattern_description: str = ""
    suspects: tuple[Suspect, ...] = ()  # up to ten: the culprit, other faults, and then by score
    first_other_bytes: ComparedTensor | None = None  # by the hashes beside statistics in packs; it may be a match
    cut_short: bool = False  # one of the runs is
    unjudged_steps: int = 0  # after the runs chose different tokens
    compared_by_statistics: int = 0  # how many tensors had no elements on one side
    trace: tuple[TraceEntry, ...] = ()  # of the tensor that the headline is about, or else of the first suspect
    followed: Followed | None = None  # only from datadump.torch's check_run() and following()

    def __str__(self) -> str:
        return self._text(*self.summary)

    def __bool__(self) -> bool:
        return self.ok

    def _repr_html_(self) -> str:
        header = "Step", "Suspect", "Input error", "Output error", "Score", "Cause"
        rows = [
            (each.step, each.op_name, each.input_error, each.output_error, each.score, each.cause or "rounding")
            for each in self.suspects
        ]
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items() if count)
        return notebook_html((*self.summary, f"Tensors: {counts}"), header, rows, (*self.errors, *self.notes))

    def _columns(self) -> Iterator[Column]:
        return columns_of(ComparedTensor, self.tensors)
