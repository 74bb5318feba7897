"""A run, and its tensors as NumPy arrays."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast, overload

from datadump import _native
from datadump._errors import Error, printable, warn_of
from datadump._filters import Filters, Numbers, native_filter
from datadump._loading import load
from datadump._records import Descriptor, Operator, Request, Statistics
from datadump._results import Summary
from datadump._tables import Column, Table, columns_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray
    from typing_extensions import Unpack

AnyPath: TypeAlias = str | os.PathLike[str]
Untyped: TypeAlias = tuple[str | None, list[int] | None]


def untyped(dtype: str | None, shape: Sequence[int] | None) -> Untyped:
    return dtype, None if shape is None else list(shape)


@dataclass(frozen=True, kw_only=True, repr=False)
class Tensor(Descriptor, Operator):
    """One input or output of one run of an operator. NumPy's functions take it as an array."""

    _alone: _native.Selection = field(compare=False)

    def numpy(self, *, stored: bool = False, copy: bool | None = True) -> NDArray[Any]:
        """The elements, in the framework's shape; or with `stored` as the device had them, padding included.

        The array is a copy. `copy=False` gives a read-only view of the file instead, which must not be shortened
        while the view lives, or raises ValueError if the layout allows none. A type that NumPy lacks is widened
        exactly: bfloat16 and narrower floats to float32.
        """
        import numpy

        elements = self._alone.elements(0, stored, copy is None or bool(copy))
        if elements is None:
            raise ValueError(f"{self!r} cannot be had without a copy")
        if not stored and (doubt := self._alone.doubt(0)):
            warn_of([f"{self.file}: {self.slot}: {doubt}"])
        return numpy.ndarray(buffer=memoryview(elements), **elements.arrangement())

    def statistics(self) -> Statistics:
        """From the elements, or from the file if only statistics were dumped."""
        summary = load(Summary, json.loads(self._alone.statistics()))
        if summary.errors:
            raise Error(printable(summary.errors[0]))
        return summary.tensors[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy(copy=copy)
        if copy is False and dtype is not None and array.dtype != dtype:
            raise ValueError(f"{self!r} cannot be had as {dtype} without a copy")
        return array if dtype is None else array.astype(dtype, copy=False)

    def __repr__(self) -> str:
        step = "" if self.step is None else f", step {self.step}"
        return printable(f"<Tensor {self.slot} of {self.op_name}{step}: {self.dtype} {list(self.shape)}>")


class Tensors(Sequence[Tensor], Table):
    """Tensors of a run, in the order in which they ran. No elements are read until they are asked for."""

    def __init__(self, selection: _native.Selection) -> None:
        self._selection = selection

    def select(self, **filters: Unpack[Filters]) -> Tensors:
        """Those that pass every filter, which may be none."""
        return Tensors(self._selection.filtered(native_filter(filters)))

    def tensor(self, op: str, slot: str = "output.0", **filters: Any) -> Tensor:
        """The one tensor that fits. LookupError if there is none, or several, which a filter may tell apart."""
        side, _, index = slot.partition(".")
        if not index.isdecimal():
            raise ValueError(f"slot: {slot!r} is not of the form 'input.0' or 'output.0'")
        of_op = self.select(op=op, **filters)
        found = of_op.select(side=cast(Any, side), index=int(index))
        if len(found) > 1:  # the name may have matched as a pattern, or as a file would spell it
            found = Tensors(found._selection.taken([i for i, each in enumerate(found) if each.op_name == op])) or found
        if len(found) == 1:
            return found[0]
        if found:
            raise LookupError(f"{len(found)} tensors fit, such as those in {found[0].file!r} and {found[1].file!r}")
        raise LookupError(f"{op!r} has no {slot}" if of_op else f"no operator fits {op!r}{_filters_text(filters)}")

    def statistics(self) -> Summary:
        """Of every tensor, computed on all cores."""
        summary = load(Summary, json.loads(self._selection.statistics()))
        warn_of(summary.errors + summary.notes)
        return summary

    def __len__(self) -> int:
        return len(self._selection)

    @overload
    def __getitem__(self, which: int) -> Tensor: ...
    @overload
    def __getitem__(self, which: slice) -> Tensors: ...
    def __getitem__(self, which: int | slice) -> Tensor | Tensors:
        if isinstance(which, slice):
            return Tensors(self._selection.taken(range(len(self))[which]))
        if not -len(self) <= which < len(self):
            raise IndexError(f"there are {len(self)} tensors, so there is no number {which}")
        alone = self._selection.taken([which % len(self)])
        return load(Tensor, json.loads(alone.describe(0)), _alone=alone)

    def __repr__(self) -> str:
        return f"<{len(self)} tensors>"

    def _columns(self) -> Iterator[Column]:
        return columns_of(Tensor, list(self))


class Run(Tensors):
    """All the tensors under a path. It can stand for that path in `scan` and `compare`."""

    def __init__(
        self,
        path: AnyPath,
        *,
        dtype: str | None = None,
        shape: Sequence[int] | None = None,
        step: Numbers | None = None,
    ) -> None:
        self.path = Path(path).absolute()  # files are opened later, maybe after a chdir
        super().__init__(_native.Selection.open(self.path, untyped(dtype, shape), native_filter({"step": step})))
        messages = json.loads(self._selection.messages())
        self.notes: tuple[str, ...] = tuple(messages["notes"])
        self.errors: tuple[str, ...] = tuple(messages["errors"])

    def requests(self) -> list[Request]:
        """Of a captured language model, in the order of their beginnings."""
        return [load(Request, each) for each in json.loads(self._selection.requests())["requests"]]

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return printable(f"<Run of {len(self)} tensors in {self.path}>")


def open_run(
    path: AnyPath, *, dtype: str | None = None, shape: Sequence[int] | None = None, step: Numbers | None = None
) -> Run:
    """Reads the heads of a dump file, or of all below a directory.

    Raises Error if there is no dump. A damaged file gives a DumpWarning, and an entry in `errors`.
    `dtype` and `shape` say what a bare .bin file, or a .npy of type void, holds.
    With `step`, only those steps are opened, and the others take no memory.
    """
    run = Run(path, dtype=dtype, shape=shape, step=step)
    warn_of(run.errors)
    return run


def _filters_text(filters: dict[str, Any]) -> str:
    return "".join(f", {key}={value!r}" for key, value in filters.items())
