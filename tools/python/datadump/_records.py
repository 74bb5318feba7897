"""The parts of results. Their fields are the members of the commands' JSON."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Number: TypeAlias = int | float  # exact for integers of 64 bits
Verdict: TypeAlias = Literal["match", "mismatch", "unpaired", "error"]
Cause: TypeAlias = Literal["made", "inherited", "overwritten", "unknown"]
Difference: TypeAlias = Literal["made", "overwritten", "weight", "input", "precision", "accumulated"]
Pattern: TypeAlias = Literal["gain", "offset", "channel", "tail", "transposed", "saturated", "scattered"]
ErrorKind: TypeAlias = Literal["missing", "unreadable", "damaged", "unsupported", "too_large", "unwritable"]


@dataclass(frozen=True, kw_only=True)
class Placed:
    """An operator, and where in the job it ran. What the path of its file does not tell is None."""

    op_name: str
    op_type: str | None
    device: int | None
    model: str | None
    model_id: int | None
    step: int | None
    position: int  # among the operators that were dumped in that step
    source: str | None = None  # the user's line that made the call, in a capture of PyTorch or from msprobe


@dataclass(frozen=True, kw_only=True)
class Operator(Placed):
    """One run of one operator."""

    task_id: int | None
    stream_id: int | None
    context_id: int | None = None  # these two for a slice of an FFTS+ task
    thread_id: int | None = None
    time_us: int
    file: str
    kind: str  # of the file
    error: str | None = None  # why the file cannot be read
    error_kind: ErrorKind | None = None


@dataclass(frozen=True, kw_only=True)
class Descriptor:
    """What a file's head says about a tensor."""

    side: str  # "input", "output", "buffer" or "workspace"
    index: int
    dtype: str
    shape: Shape  # as the framework sees it
    format: str
    stored_shape: Shape
    size: int  # in bytes
    address: int
    original_name: str | None = None  # the output before fusion that it stands for
    original_index: int | None = None
    path: str | None = None  # where it is in msprobe's entry
    error: str | None = None  # why it cannot be read
    error_kind: ErrorKind | None = None

    @property
    def slot(self) -> str:
        """Such as "output.0"."""
        return f"{self.side}.{self.index}"


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """The extremes leave NaN out. What is not known is None, as the extremes of an empty tensor are."""

    count: int | None = None
    min: Number | None = None
    max: Number | None = None
    mean: float | None = None
    nan_count: int | None = None
    negative_inf_count: int | None = None
    positive_inf_count: int | None = None


@dataclass(frozen=True, kw_only=True)
class TensorStatistics(Statistics, Descriptor, Operator):
    """A tensor, with its operator and its statistics."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a language model was given for one sequence."""

    ids: tuple[int, ...]  # the prompt, and the generated tokens but for the last
    first_position: int  # more than 0 if its beginning was cached, or came before the capture
    first_step: int
    last_step: int
    device: int | None
    is_certain: bool  # else another of the same length left the batch, and they may be mixed up


@dataclass(frozen=True, kw_only=True)
class TraceEntry:
    """A rule that applied to a tensor. Rules about verdicts, and those of a scan, have no scores."""

    rule: str
    score_before: float | None
    score_after: float | None


@dataclass(frozen=True, kw_only=True)
class Saturation(TensorStatistics):
    """A float16 tensor that reaches 65504."""

    harmless: bool = False  # it is a mask
    trace: tuple[TraceEntry, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FlaggedTensor(Statistics, Descriptor):
    """A tensor with NaN or Inf."""

    coordinates: tuple[Shape, ...] = ()  # of the first few; only in `Scan.first` and `Scan.first_nan`
    harmless: bool = False
    trace: tuple[TraceEntry, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Fault(Operator):
    """An operator with NaN or Inf, or one that read overwritten memory."""

    cause: Cause
    explanation: str
    producer: Operator | None  # of the input that decides the cause
    tensors: tuple[FlaggedTensor, ...]
    harmless: bool = False  # they are a mask, or nothing downstream is hurt


@dataclass(frozen=True, kw_only=True)
class Overflow:
    """An overflow that the device, or an overflow dump, recorded."""

    file: str
    unit: str
    stream_id: int
    task_id: int
    status: tuple[int, ...]
    meanings: tuple[str, ...]
    culprit: Operator | None  # if it was dumped


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Over the pairs in which both numbers are finite. One that is not defined for them is NaN."""

    cosine_similarity: float
    max_absolute_error: float
    accumulated_relative_error: float
    relative_euclidean_distance: float
    mean_absolute_error: float
    root_mean_square_error: float
    max_relative_error: float
    mean_relative_error: float
    kl_divergence: float | None = None  # these five with metrics="all"
    actual_mean: float | None = None
    actual_std: float | None = None
    golden_mean: float | None = None
    golden_std: float | None = None
    count: int
    finite_count: int
    actual_nan_count: int
    actual_inf_count: int
    golden_nan_count: int
    golden_inf_count: int
    misplaced_count: int  # pairs in which only one is NaN, or only one is that infinity


@dataclass(frozen=True, kw_only=True)
class Operand:
    """One side of a pair. A damaged file has no slot."""

    file: str
    op_name: str
    slot: str | None = None
    dtype: str | None = None
    format: str | None = None


@dataclass(frozen=True, kw_only=True)
class Element:
    at: Shape
    actual: Number
    golden: Number


@dataclass(frozen=True, kw_only=True)
class ComparedTensor(Placed):
    """The verdict on one tensor. The fields from `metrics` on are there if its elements were compared."""

    occurrence: int  # how often its operator had run before, in that step
    slot: str
    verdict: Verdict
    reason: str
    shape: Shape
    actual: Operand | None
    golden: Operand | None
    harmless: bool = False  # it is a mismatch, and nothing downstream is hurt
    trace: tuple[TraceEntry, ...] = ()
    metrics: Metrics | None = None
    rtol: float | None = None
    atol: float | None = None
    mismatch_count: int | None = None
    judged_distance: float | None = None  # `relative_euclidean_distance` without masks, as the report plots it
    allowed_distance: float | None = None  # of an output: how much of that its inputs and its rounding explain
    worst: tuple[Element, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Suspect(Placed):
    """An operator, by its tensor with the highest score. Errors are relative."""

    occurrence: int
    slot: str
    input_error: float
    output_error: float | None  # None if check_run found nothing like it in the reference
    score: float  # above 1, the error is more than a sound operator adds
    cause: Difference | None  # None if rounding explains it
    heals: bool  # further on, the error is gone


@dataclass(frozen=True, kw_only=True)
class CallSite:
    op_name: str
    source: str  # "file:line: code", if that is known


@dataclass(frozen=True, kw_only=True)
class UnpairedType:
    op_type: str
    count: int  # of tensors


@dataclass(frozen=True, kw_only=True)
class Loss:
    """What quantising one operator costs."""

    op_name: str
    in_reference: str
    share: float  # the error that it alone gives the result, over the run's


@dataclass(frozen=True, kw_only=True)
class LayerScores:
    name: str  # in the reference
    scores: tuple[float, ...]  # the highest for each token; negative where nothing paired


@dataclass(frozen=True, kw_only=True)
class Followed:
    """What a reference has shown by following a run."""

    tensors: int  # that the run computed
    paired_tensors: int
    values: int  # that the reference computed
    paired_values: int
    unpaired: tuple[UnpairedType, ...]  # of the run; the commonest first
    in_run: tuple[CallSite, ...]  # from the culprit to where its fault shows
    in_reference: tuple[CallSite, ...]  # what the reference has for the culprit
    losses: tuple[Loss, ...]  # the largest first; only if there is no culprit
    layers: tuple[LayerScores, ...]
    sequence: int | None = None  # these two of the first token that is wrong
    token: int | None = None
    weight: str | None = None  # the reference's name for one that differs
    final_error: float | None = None  # relative, of the run's result
    share: float | None = None  # the error that the culprit alone gives the result, over that
