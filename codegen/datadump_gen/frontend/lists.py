"""A file that lists what an option would take."""

from pathlib import Path

from ..diagnostics import UsageError
from .document import decode_text


def read_list(path: Path) -> list[tuple[str, str]]:
    """Each entry with its place. There is one a line, and a # starts a comment."""
    try:
        lines = decode_text(path.read_bytes()).splitlines()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    entries = ((number, line.partition("#")[0]) for number, line in enumerate(lines, 1))
    return [(text, f"{path}:{number}") for number, text in entries if text.strip()]
