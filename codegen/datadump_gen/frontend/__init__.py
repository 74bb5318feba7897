"""The front end: schema files in, a checked model out."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from .. import model as m
from ..checks import check_schemas
from ..diagnostics import MAX_DIAGNOSTICS, SchemaError
from .document import GivingUpError
from .loader import Loader


def load_schemas(paths: Iterable[str | Path], include: Iterable[str | Path] = ()) -> list[m.Schema]:
    """One schema for each path. Raises SchemaError with every mistake in them and their imports.

    An import that is not beside the file that names it is looked for in the directories of `include`.
    """
    loader = Loader([Path(directory) for directory in include])
    schemas = []
    try:
        for path in paths:
            with loader.report.recovering():
                schemas.append(loader.load(Path(path)))
    except GivingUpError:
        raise SchemaError(*loader.report.diagnostics) from None
    if diagnostics := [*loader.report.diagnostics, *islice(check_schemas(with_imports(schemas)), MAX_DIAGNOSTICS)]:
        raise SchemaError(*diagnostics)
    return schemas


def load_schema(path: str | Path, include: Iterable[str | Path] = ()) -> m.Schema:
    return load_schemas([path], include)[0]


def with_imports(schemas: Iterable[m.Schema]) -> list[m.Schema]:
    return list(dict.fromkeys(each for schema in schemas for each in schema.closure))
