"""The back ends: a checked model in, the text of files out."""

from collections.abc import Iterable

from .. import layout, spelling
from .. import model as m
from .render import PACKAGE, render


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
            files[f"{stem}.h"] = render("abi.h.j2", schema)
        if schema.protobuf:
            files[f"{stem}.proto"] = render("messages.proto.j2", schema)
        if schema.flatbuffers:
            files[f"{stem}.fbs"] = render("tables.fbs.j2", schema)
    return files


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
