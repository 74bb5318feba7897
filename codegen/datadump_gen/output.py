"""The text of results: JSON, and what a build depends on."""

import json
import os
import re
from collections.abc import Iterable
from json.encoder import encode_basestring as _json_string
from pathlib import Path


def _indented(value: object, newline: str) -> str:
    """What json.dumps() gives with an indent of 2, at which it falls back on an encoder that is four times slower."""
    if not (value and isinstance(value, (dict, list))):
        return _json_string(value) if isinstance(value, str) else json.dumps(value)
    inner = newline + "  "
    if isinstance(value, dict):
        items = [
            f"{_json_string(key)}: {each if type(each) is int else _indented(each, inner)}"
            for key, each in value.items()
        ]
        return f"{{{inner}{f',{inner}'.join(items)}{newline}}}"
    items = [str(each) if type(each) is int else _indented(each, inner) for each in value]
    return f"[{inner}{f',{inner}'.join(items)}{newline}]"


def json_text(value: object) -> str:
    """Readable JSON in which whatever a terminal would act on is escaped."""
    text = _indented(value, "\n") + "\n"
    if text.isascii():
        return text.replace("\x7f", "\\u007f")
    return re.sub(r"[^\n -~]", lambda found: found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1], text)


def depfile_text(targets: list[Path], schemas: Iterable[Path]) -> bytes:
    """A Make rule, as Ninja reads it: `targets` depend on the schemas and on the generator itself."""
    package = Path(__file__).resolve().parent
    own_files = sorted(each for each in package.rglob("*") if each.suffix in (".py", ".j2", ".hpp", ".h", ".c"))

    def escape(file: Path) -> str:
        return re.sub(r"([ #])", r"\\\1", str(file)).replace("$", "$$")

    return os.fsencode(f"{' '.join(map(escape, targets))}: {' '.join(map(escape, [*schemas, *own_files]))}\n")
