"""Writing results, so that a build sees whole files and only real changes."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path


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


def write_files(directory: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        write_if_changed(directory / name, content.encode() if isinstance(content, str) else content)


def json_text(value: object) -> str:
    """Readable JSON in which whatever a terminal would act on is escaped."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return (
        re.sub(r"[^\n -~]", lambda found: found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1], text)
        + "\n"
    )


def write_depfile(path: Path, target: Path, schemas: Iterable[Path]) -> None:
    """A Make rule, as Ninja reads it: `target` depends on the schemas and on the generator itself."""
    package = Path(__file__).resolve().parent
    own_files = sorted(each for each in package.rglob("*") if each.suffix in (".py", ".j2", ".hpp"))

    def escape(file: Path) -> str:
        return re.sub(r"([ #])", r"\\\1", str(file)).replace("$", "$$")

    write_if_changed(path, os.fsencode(f"{escape(target)}: {' '.join(map(escape, [*schemas, *own_files]))}\n"))
