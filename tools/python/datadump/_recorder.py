"""Dumping arrays through the executor subscriber."""

from __future__ import annotations

import contextlib
import json
import logging
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from datadump import _native
from datadump._addresses import Addresses
from datadump._errors import Error, printable
from datadump._forks import lock_for_forks
from datadump._loading import load
from datadump._run import AnyPath
from datadump._steps import Steps

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Self

# One array, or a list or tuple of them. None keeps the place of an operand that is absent, as an empty tensor.
Operands: TypeAlias = "ArrayLike | Sequence[ArrayLike | None]"
Origin: TypeAlias = tuple[str, int]

_log = logging.getLogger("datadump")


@dataclass(frozen=True, kw_only=True)
class RecorderReport:
    directory: str | None  # <directory>/<time>/<device>; None if no data, watcher or overflow dump was on
    files: int
    failures: int
    errors: tuple[str, ...]  # of the first ten failures
    overflows: int
    first_overflow: str | None
    unmatched: tuple[str, ...]  # a sentence for each name, range or step of the acl.json that matched nothing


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
        self._recording = _native.Recording(
            None if directory is None else Path(directory).absolute(),
            None if config is None or isinstance(config, Mapping) else Path(config),
            json.dumps(dict(config), default=os.fspath) if isinstance(config, Mapping) else None,
            os.fsencode(model),
            device,
            {name: str(value) for name, value in settings.items() if value is not None},
        )
        self._lock = lock_for_forks()
        self._operators: dict[tuple[str, str], int] = {}
        self._addresses = Addresses()
        self._steps = Steps(self._recording)
        self.report: RecorderReport | None = None  # once it is closed
        self._pass_on_messages()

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
        if report.failures:
            raise Error(printable(f"{report.failures} of the dumps failed, the first: {report.errors[0]}"))
        return report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self.close() if raised is None else self._finish()

    def _finish(self) -> RecorderReport:
        with self._lock:
            if self.report is None:
                self.report = load(RecorderReport, json.loads(self._recording.finish()))
                self._pass_on_messages()
            return self.report

    @contextlib.contextmanager
    def _calling(self) -> Iterator[None]:
        with self._lock:
            if self.report is not None:
                raise ValueError("the recorder is closed")
            yield
            self._pass_on_messages()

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
        import numpy

        lent: list[_native._Operand] = []
        for index, operand in enumerate(operands if isinstance(operands, list | tuple) else [operands]):
            array = numpy.empty(0, numpy.float32) if operand is None else numpy.asarray(operand)
            if not _native.can_dump(array.dtype.name):
                raise TypeError(printable(f"{label} {index}: a dump cannot hold elements of type {array.dtype}"))
            if not array.dtype.isnative:
                array = array.astype(array.dtype.newbyteorder("="))
            in_a_row = numpy.ascontiguousarray(array).reshape(-1).view(numpy.uint8)
            address = self._addresses.of(operand, in_a_row.size)
            recorded_address = self._addresses.within_base(operand) or address
            origin = origins[index] if origins[index:] else None
            lent.append((array.dtype.name, array.shape, address, recorded_address, in_a_row, origin))
        return lent

    def _pass_on_messages(self) -> None:
        for is_error, text in self._recording.take_messages():
            _log.log(logging.ERROR if is_error else logging.WARNING, "%s", printable(os.fsdecode(text)))
