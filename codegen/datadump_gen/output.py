"""Writing results, so that a build sees whole files and only real changes."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring as _json_string
from pathlib import Path

from .diagnostics import UsageError


def write_if_changed(path: Path, content: bytes) -> None:
    if path.is_file() and path.read_bytes() == content:
        return
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout, or a pipe
            path.write_bytes(content)
        else:
            _replace(path, content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None  # not the temporary name


def _replace(path: Path, content: bytes) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}.partial")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises UsageError if an output is an input, under whatever name or link."""
    read = {(stat.st_dev, stat.st_ino): path for path in inputs if path.is_file() and (stat := path.stat())}
    for path in filter(Path.is_file, outputs):
        if same := read.get((path.stat().st_dev, path.stat().st_ino)):
            raise UsageError(f"writing {path} would replace the input {same}; choose another place")


def write_files(directory: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        write_if_changed(directory / name, content.encode() if isinstance(content, str) else content)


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


def write_depfile(path: Path, target: Path | list[Path], schemas: Iterable[Path]) -> None:
    """A Make rule, as Ninja reads it: `target` depends on the schemas and on the generator itself."""
    package = Path(__file__).resolve().parent
    own_files = sorted(each for each in package.rglob("*") if each.suffix in (".py", ".j2", ".hpp", ".h", ".c"))

    def escape(file: Path) -> str:
        return re.sub(r"([ #])", r"\\\1", str(file)).replace("$", "$$")

    targets = " ".join(map(escape, [target] if isinstance(target, Path) else target))
    write_if_changed(path, os.fsencode(f"{targets}: {' '.join(map(escape, [*schemas, *own_files]))}\n"))
