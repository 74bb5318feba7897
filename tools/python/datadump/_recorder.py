"""Dumping arrays through the executor subscriber."""

from __future__ import annotations

import contextlib
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from datadump import _native
from datadump._addresses import Addresses
from datadump._elements import elements_of
from datadump._errors import printable
from datadump._forks import lock_for_forks
from datadump._recording import RecorderReport, finish, pass_on_messages, raise_for_failures, recording_options
from datadump._run import AnyPath
from datadump._steps import Steps

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Self

# One array or PyTorch tensor, or a list or tuple of them. None keeps the place of an absent one, as an empty tensor.
Operands: TypeAlias = "ArrayLike | Sequence[ArrayLike | None]"
Origin: TypeAlias = tuple[str, int]


class Recorder:
    """Writes classic dump files of arrays, as a graph executor would of its tensors.

        with datadump.Recorder("golden") as recorder:
            y = x @ w
            recorder.record("dense", "MatMul", [x, w], y)

    Every input and output is dumped, unless `config` says otherwise: an acl.json, or a dict of its content.
    `directory` takes the place of its dump_path. Warnings go to the logger "datadump".

    `store`, `buffer`, `max_size`, `min_free` and `on_nonfinite` take the place of DATADUMP_STORE and so on.
    Any thread may call, and so may a forked child.
    """

    def __init__(
        self,
        directory: AnyPath | None = None,
        config: AnyPath | Mapping[str, Any] | None = None,
        *,
        model: str = "model",
        device: int = 0,
        store: Literal["files", "pack"] | None = None,
        buffer: int | str | None = None,
        max_size: int | str | None = None,
        min_free: int | str | None = None,
        on_nonfinite: Literal["none", "dump"] | None = None,
    ) -> None:
        if directory is None and config is None:
            raise TypeError("a Recorder needs a directory, a config or both")
        settings = {
            "store": store,
            "buffer": buffer,
            "max_size": max_size,
            "min_free": min_free,
            "on_nonfinite": on_nonfinite,
        }
        self._recording = _native.ArrayRecording(recording_options(directory, config, model, device, **settings))
        self._lock = lock_for_forks()
        self._operators: dict[tuple[str, str], int] = {}
        self._addresses = Addresses()
        self._steps = Steps(self._recording)
        self.report: RecorderReport | None = None  # once it is closed
        pass_on_messages(self._recording)

    @contextlib.contextmanager
    def step(self, number: int | None = None) -> Iterator[None]:
        """One run of the model. Steps count from 0, or on from `number`. A `record` outside any begins one.

        Threads may each be in a step of their own. A thread that is in none records into the only one that is open.
        """
        if number is not None and not 0 <= operator.index(number) < 2**64:
            raise ValueError(f"{number} cannot be the number of a step")
        with self._calling():
            step = self._steps.begin(None if number is None else operator.index(number))
        try:
            yield
        finally:
            with self._lock:
                self._steps.end(step)

    def record(
        self,
        name: str,
        op_type: str,
        inputs: Operands = (),
        outputs: Operands = (),
        *,
        origins: Sequence[Origin | None] = (),
    ) -> None:
        """One run of an operator, after it has run. The arrays are read before this returns, if they are selected.

        `origins` is for a fused operator: for each output, the name and output number that it had before fusion.
        """
        self._launch(name, op_type, inputs, outputs, origins, None)

    def fault(self, name: str, op_type: str, inputs: Operands = (), outputs: Operands = (), reason: str = "") -> None:
        """In place of `record`, for an operator that failed. It is dumped if the config has an exception scene."""
        self._launch(name, op_type, inputs, outputs, (), reason)

    def close(self) -> RecorderReport:
        """Raises Error if a dump has failed, so that a run with holes is not taken for whole."""
        report = self._finish()
        raise_for_failures(report)
        return report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self.close() if raised is None else self._finish()

    def _finish(self) -> RecorderReport:
        with self._lock:
            if self.report is None:
                self.report = finish(self._recording)
            return self.report

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        with self._lock:
            if self.report is not None:
                raise ValueError("the recorder is closed")
            yield
            pass_on_messages(self._recording)

    def _launch(
        self,
        name: str,
        op_type: str,
        inputs: Operands,
        outputs: Operands,
        origins: Sequence[Origin | None],
        fault: str | None,
    ) -> None:
        with self._calling():
            self._steps.enter_own()
            op = self._operators.get((name, op_type))
            if op is None:
                op = self._operators[name, op_type] = self._recording.declare(os.fsencode(name), os.fsencode(op_type))
            lent_inputs, lent_outputs = [], []
            if self._recording.needs_tensors(op):
                lent_inputs = self._lend(f"{name}: input", inputs, ())
                lent_outputs = self._lend(f"{name}: output", outputs, origins)
            self._recording.launch(op, lent_inputs, lent_outputs, None if fault is None else os.fsencode(fault))

    def _lend(self, label: str, operands: Operands, origins: Sequence[Origin | None]) -> list[_native._Operand]:
        lent: list[_native._Operand] = []
        for index, operand in enumerate(operands if isinstance(operands, list | tuple) else [operands]):
            try:
                dtype, shape, in_a_row = elements_of(operand)
            except TypeError as error:
                raise TypeError(printable(f"{label} {index}: {error}")) from None
            address = self._addresses.of(operand, in_a_row.size)
            recorded_address = self._addresses.within_base(operand) or address
            origin = origins[index] if origins[index:] else None
            lent.append((dtype, shape, address, recorded_address, in_a_row, origin))
        return lent
