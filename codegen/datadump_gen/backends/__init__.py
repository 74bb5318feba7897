"""The back ends: a checked model in, the text of files out."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from .. import layout, spelling
from .. import model as m
from ..checks.names import check_unique
from ..conform.findings import Claim
from ..diagnostics import SchemaError
from ..fixtures import Fixture
from ..fixtures.values import expected_values
from . import c, c_names
from .render import PACKAGE, render, render_c_source


def source_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """By file name: the C++ of each schema, the files that its other sections call for, and the support library."""
    schemas = list(schemas)
    uses_protobuf = any(schema.protobuf for schema in schemas)
    support = (
        path for path in sorted((PACKAGE / "support").glob("*.hpp")) if uses_protobuf or "protobuf" not in path.name
    )
    files = {path.name: path.read_text("utf-8") for path in support}
    for schema in schemas:
        stem = schema.path.stem
        files[f"{stem}.hpp"] = render("header.hpp.j2", schema)
        files[f"{stem}.cpp"] = render("source.cpp.j2", schema)
        if schema.abi or schema.functions:
            files[f"{stem}.h"] = render("c/header.h.j2", schema)
        if schema.protobuf:
            files[f"{stem}.proto"] = render("messages.proto.j2", schema)
        if schema.flatbuffers:
            files[f"{stem}.fbs"] = render("tables.fbs.j2", schema)
    return files


def c_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """By file name: the C of each schema, and the support library. Raises SchemaError if two names are one in C."""
    schemas, names = list(schemas), c_names.Names()
    files = {path.name: path.read_text("utf-8") for path in sorted((PACKAGE / "support/c").glob("*.h"))}
    for schema in schemas:
        header = names.declare(f"{c_names.file_stem(schema)}.h", m.Named(schema.path.name, schema.span, ""))
        files[header] = render("c/header.h.j2", schema, c=c.C(schema, with_codec=True), declare=names.declare)
    if clashes := list(check_unique(names.declared)):
        raise SchemaError(*clashes)
    taken = {name for name, _ in names.declared}
    return files | {f"{c_names.file_stem(schema)}.c": render_c_source(schema, taken) for schema in schemas}


def c_fixture_files(message: m.Message, fixtures: Sequence[Fixture]) -> dict[str, str]:
    """By file name: a table of fixtures in C."""
    stem = c_names.function(message, "fixtures")
    values = [expected_values(message, each.data) if each.valid else [] for each in fixtures]
    context = {"message": message, "fixtures": fixtures, "values": values, "stem": stem}
    return {f"{stem}.{suffix}": render(f"c/fixtures.{suffix}.j2", message.schema, **context) for suffix in "hc"}


def asserts_file(schema: m.Schema, claims: Sequence[Claim], header: str) -> str:
    """What the schema says of a vendor's header, for its compiler to check. `header` is spelled for an #include."""

    def bytes_of(bits: frozenset[int]) -> list[tuple[int, int]]:
        return [(byte, sum(1 << bit % 8 for bit in own)) for byte, own in groupby(sorted(bits), lambda bit: bit // 8)]

    stem = "_".join(re.findall("[a-z0-9]+", f"{schema.path.stem} {Path(header).stem}".lower()))
    return render("c/asserts.h.j2", schema, claims=claims, header=header, stem=stem, bytes_of=bytes_of)


def reference_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """By file name: a Markdown page for each schema, and their index."""
    ordered = sorted(schemas, key=lambda schema: schema.path.name)
    pages = {f"{schema.path.stem}.md": render("reference.md.j2", schema) for schema in ordered}
    return {"README.md": render("reference_index.md.j2", ordered[0], schemas=ordered)} | pages


def fuzzer_name(message: m.Message) -> str:
    return f"{message.schema.path.stem}_{spelling.snake(message.name)}_fuzzer"


def fuzzer_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """By file name: a libFuzzer target for each message of the schemas."""
    return {
        f"{fuzzer_name(message)}.cpp": render(
            "fuzzer.cpp.j2" if isinstance(message, m.Struct) else "protobuf_fuzzer.cpp.j2", schema, message=message
        )
        for schema in schemas
        for message in layout.all_messages(schema)
    }


def c_fuzzer_files(schemas: Iterable[m.Schema]) -> dict[str, str]:
    """The same for the C codec, which has no protobuf."""
    messages = (message for schema in schemas for message in layout.messages(schema))
    return {f"{fuzzer_name(each)}.c": render("c/fuzzer.c.j2", each.schema, message=each) for each in messages}
