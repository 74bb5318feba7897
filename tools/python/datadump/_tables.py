"""Results as tables, for pandas and Arrow. Neither is needed until it is asked for."""

from __future__ import annotations

import dataclasses
import typing
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from datadump._loading import fields_of

if TYPE_CHECKING:
    import pandas
    import pyarrow


class Column(NamedTuple):
    name: str
    kind: Literal["text", "integer", "real", "flag", "shape"]
    values: list[Any]  # None where there is none


def columns_of(kind: type, records: Sequence[object], prefix: str = "") -> Iterator[Column]:
    """One for each field. A record inside is spread out, and a list of records is left out."""
    for name, hint in fields_of(kind).items():
        values = [None if record is None else getattr(record, name) for record in records]
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            yield from columns_of(hint, values, prefix if name == "metrics" else f"{prefix}{name}_")
        elif hint is bool:
            yield Column(prefix + name, "flag", values)
        elif hint is int:
            yield Column(prefix + name, "integer", values)
        elif hint in (float, int | float):
            yield Column(prefix + name, "real", [None if value is None else float(value) for value in values])
        elif hint == tuple[int, ...]:
            yield Column(prefix + name, "shape", values)
        elif typing.get_origin(hint) is not tuple:
            yield Column(prefix + name, "text", values)


class Table(ABC):
    """A result with a row for each tensor. Its columns and their types are the same even if it has no rows."""

    @abstractmethod
    def _columns(self) -> Iterator[Column]: ...

    def to_dict(self) -> dict[str, list[Any]]:
        """The columns, as any data frame library takes them."""
        return {column.name: column.values for column in self._columns()}

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        def series(column: Column) -> pandas.Series:
            if column.kind == "integer":
                exact = "UInt64" if _is_unsigned(column) else "Int64"  # the plain types would turn None into a float
                return pandas.Series(column.values, dtype=exact if None in column.values else exact.lower())
            return pandas.Series(column.values, dtype={"real": "float64", "flag": "bool"}.get(column.kind, "object"))

        return pandas.DataFrame({column.name: series(column) for column in self._columns()})

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        def array(column: Column) -> pyarrow.Array:
            types = {
                "text": pyarrow.string(),
                "integer": pyarrow.uint64() if _is_unsigned(column) else pyarrow.int64(),
                "real": pyarrow.float64(),
                "flag": pyarrow.bool_(),
                "shape": pyarrow.list_(pyarrow.int64()),
            }
            return pyarrow.array(column.values, types[column.kind])

        return pyarrow.table({column.name: array(column) for column in self._columns()})


def _is_unsigned(column: Column) -> bool:
    return column.kind == "integer" and any(value is not None and value >= 2**63 for value in column.values)
