"""The back ends: a checked model in, the text of files out."""

from collections.abc import Iterable

from .. import model as m
from .render import PACKAGE, render


def source_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """By file name: the C++ of each schema, the C header of each that has an ABI, and the support library."""
    files = {path.name: path.read_text("utf-8") for path in sorted((PACKAGE / "support").glob("*.hpp"))}
    for schema in schemas:
        stem = schema.path.stem
        files[f"{stem}.hpp"] = render("header.hpp.j2", schema)
        files[f"{stem}.cpp"] = render("source.cpp.j2", schema)
        if schema.abi or schema.functions:
            files[f"{stem}.h"] = render("abi.h.j2", schema)
    return files
