# Calls that return `str` return JSON, unless they say otherwise.
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, SupportsBytes, TypeAlias

from typing_extensions import Buffer

_Operand: TypeAlias = tuple[str, Sequence[int], int, int, object, tuple[str, int] | None]
_Values: TypeAlias = tuple[str, Sequence[int], object]
_Reference: TypeAlias = tuple[int, str, int, _Values, Sequence[_Values]]

version: str
unwritten_name: str
outside_scope: str

def printable(text: bytes, /) -> str: ...  # text
def flat_name(name: str, /) -> str: ...
def can_dump(numpy_name: str, /) -> bool: ...
def first_of(findings: Sequence[tuple[int, int, int, bytes, str, float | None, bool, bool]], /) -> list[int]: ...
def evidence_text(by_statistics: int, paired: int, /) -> str: ...
def is_collective(op_type: bytes, /) -> bool: ...

_Untyped: TypeAlias = tuple[str | None, list[int] | None]

def scan(path: Path, filter: Filter, strict: bool, html: Path | None, untyped: _Untyped, /) -> str: ...
def compare(
    actual: Path,
    golden: Path,
    filter: Filter,
    metrics: str,
    rtol: float | None,
    atol: float | None,
    graph: Path | None,
    csv: Path | None,
    html: Path | None,
    allow_unpaired: bool,
    excluded: Sequence[bytes],
    crop: bool,
    untyped: _Untyped,
    find_runner: Callable[[bool], Any],
    /,
) -> tuple[str, SupportsBytes]: ...

class Filter:
    def __init__(
        self,
        op_names: Sequence[bytes],
        op_types: Sequence[bytes],
        models: Sequence[bytes],
        steps: str | None,
        devices: str | None,
        side: str | None,
        index: int | None,
        /,
    ) -> None: ...

class Elements(Buffer):
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def arrangement(self) -> dict[str, Any]: ...

class Selection:
    @staticmethod
    def open(path: Path, untyped: _Untyped, steps: Filter, /) -> Selection: ...
    def messages(self) -> str: ...
    def __len__(self) -> int: ...
    def filtered(self, filter: Filter, /) -> Selection: ...
    def taken(self, numbers: Sequence[int], /) -> Selection: ...
    def describe(self, number: int, /) -> str: ...
    def statistics(self) -> str: ...
    def doubt(self, number: int, /) -> str: ...  # text
    def elements(self, number: int, stored: bool, copy: bool | None, /) -> Elements | None: ...

class Checking:
    def __init__(
        self,
        run: Path,
        model: Path,
        graph: Path | None,
        csv: Path | None,
        html: Path | None,
        filter: Filter,
        allow_unpaired: bool,
        excluded: Sequence[bytes],
        is_command: bool,
        /,
    ) -> None: ...
    def steps(self) -> list[list[int]]: ...
    def describe(self, op: int, /) -> str: ...
    def elements(self, tensor: int, shape: Sequence[int] | None, /) -> Elements | None: ...
    def measure(
        self, op: int, reads: Sequence[int], outputs: Sequence[_Reference], computes_floats: bool, nodes: str, /
    ) -> float: ...
    def add_weight(self, op: int, weight: _Reference, /) -> None: ...
    def skip(self, op: int, reason: str, /) -> None: ...
    def forget(self, op: int, /) -> None: ...
    def culprit(self) -> int | None: ...
    def show_progress(self, done: int, /) -> None: ...
    def add_source(self, path: Path, /) -> None: ...
    def allowed_mode(self, path: Path, /) -> int: ...
    def check_reports(self) -> None: ...
    def finish(self, notes: Sequence[str], errors: Sequence[str], /) -> None: ...
    def json(self) -> str: ...
    def print(self, as_json: bool, all: bool, explain: bytes | None, /) -> int: ...

class RecordingOptions:
    def __init__(
        self,
        directory: Path | None,
        config_file: Path | None,
        config_text: str | None,
        model: bytes,
        device: int,
        settings: dict[str, str],
        /,
    ) -> None: ...

class Recording:
    def follows_order(self) -> bool: ...
    def begin_step(self, number: int | None, /) -> None: ...
    def end_step(self) -> None: ...
    def needs_tensors(self, op: int, /) -> bool: ...
    def mark_lost(self, reason: bytes, /) -> None: ...
    def take_messages(self) -> list[tuple[bool, bytes]]: ...
    def finish(self) -> str: ...

class ArrayRecording(Recording):
    def __init__(self, options: RecordingOptions, /) -> None: ...
    def declare(self, name: bytes, type: bytes, /) -> int: ...
    def launch(
        self, op: int, inputs: Sequence[_Operand], outputs: Sequence[_Operand], fault: bytes | None, /
    ) -> None: ...

class CallKind:
    compute: ClassVar[CallKind]
    conversion: ClassVar[CallKind]
    random: ClassVar[CallKind]
    accumulation: ClassVar[CallKind]

class Reading:
    whole: ClassVar[Reading]
    view: ClassVar[Reading]
    overlap: ClassVar[Reading]

_Strided: TypeAlias = tuple[int, Sequence[int], Sequence[int], int]
_Measured: TypeAlias = tuple[int, Sequence[int], Sequence[int], float | None, float | None, float | None, float | None]
_Producer: TypeAlias = tuple[int, int, int, Reading, int | None]
_Call: TypeAlias = tuple[
    CallKind,
    bytes,
    Sequence[_Producer],
    bytes,
    Sequence[tuple[str, str]],
    Sequence[tuple[bool, int, bytes]],
    Sequence[tuple[bytes, _Producer]],
    bool,
]
_Operands: TypeAlias = Sequence[_Strided | _Measured]

def measured(tensor: _Strided, with_norm: bool, /) -> _Measured: ...
def torch_types() -> dict[str, int]: ...

class CallRecording(Recording):
    def __init__(self, options: RecordingOptions, wants_tensors: bool | None, /) -> None: ...
    def takes_statistics(self) -> bool: ...
    def wants_norms(self) -> bool: ...
    def declare(self, name: bytes, type: bytes, modules: Sequence[bytes], in_place: bool, /) -> int: ...
    def launch(
        self, op: int, task: int, call: _Call, inputs: _Operands | None, outputs: _Operands | None, /
    ) -> None: ...

class Ending:
    finished: ClassVar[Ending]
    unconfined: ClassVar[Ending]
    reached_outside: ClassVar[Ending]
    wrote_shared_memory: ClassVar[Ending]
    drew_entropy: ClassVar[Ending]
    crashed: ClassVar[Ending]
    timed_out: ClassVar[Ending]

def run_isolated(work: Callable[[], object], result: int, seconds: float, /) -> Ending: ...

lanes: int
_Lanes: TypeAlias = tuple[int, int, Sequence[int], Sequence[int]]
_Part: TypeAlias = tuple[int, bytearray, bytearray]

class Following:
    def __init__(self, run: Path, types: _Untyped, /) -> None: ...
    def begin_batch(self, sequences: int, length: int, first: int, /) -> None: ...
    def offer(
        self,
        name: bytes,
        type: bytes,
        source: bytes,
        parents: Sequence[int],
        lanes: _Lanes,
        reads_matrix: bool,
        rounds: bool,
        is_noisy: bool,
        is_random: bool,
        /,
    ) -> tuple[int, bool]: ...
    def note_result(self, value: int, lanes: _Lanes, is_required: bool, /) -> None: ...
    def choices(self, value: int, rows: int, count: int, /) -> list[int]: ...
    def unit(self) -> float: ...
    def has_attention_in_parts(self) -> bool: ...
    def finish(
        self,
        results: Callable[[list[_Part], list[_Part]], bytes],
        weights: Callable[[int], Sequence[tuple[bytes, _Lanes]]],
        allow_unpaired: bool,
        errors: Sequence[bytes],
        html: Path | None,
        /,
    ) -> str: ...

class Trial:
    again: ClassVar[Trial]
    contiguous: ClassVar[Trial]
    fresh_memory: ClassVar[Trial]
    name: str

class LiveChecking:
    def __init__(self, model: bytes, rank: int | None, allow_unpaired: bool, /) -> None: ...
    def begin(
        self,
        name: bytes,
        type: bytes,
        task: int,
        call: _Call,
        inputs: Sequence[_Strided],
        outputs: Sequence[_Strided],
        /,
    ) -> None: ...
    def measure(self, outputs: Sequence[tuple[int, _Strided, Sequence[_Strided], _Strided | None]], /) -> float: ...
    def note_trials(self, failed: Trial | None, has_reference: bool, /) -> None: ...
    def skip(self, reason: bytes, /) -> None: ...
    def end(self) -> bool: ...
    def finish(self, notes: Sequence[bytes], unseen: bytes, /) -> str: ...
