"""Keeps a schema's free text as text in the code and the pages that are generated from it."""

import re
import textwrap

from ..diagnostics import printable

COLUMNS = 120

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Code spans; what is markup anywhere; underscores outside words; and what opens a block at the start of a line.
_MARKUP = re.compile(r"(?P<code>`[^`|<]+`(?!`))|[&<>\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|^\d+[.)](?= |$)")


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def comment(text: str, indent: int = 0, marker: str = "//") -> str:
    """Comment lines, each with its newline; nothing for no text."""
    lines = textwrap.wrap(one_line(text), COLUMNS - len(marker) - 1 - indent, break_on_hyphens=False)
    # A backslash at the end, or its trigraph, would pull the next line of code into the comment.
    return "".join(f"{'':{indent}}{marker} {line}{' //' * line.endswith((chr(92), '??/'))}\n" for line in lines)


def folded_c(source: str) -> str:
    """Breaks long lines of C where a person would: before the statement of an `if`, then between arguments."""
    return "".join(f"{part}\n" for line in source.splitlines() for part in _folded(line))


def _folded(line: str) -> list[str]:
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) <= COLUMNS or "//" in line or line.startswith("#"):
        return [line]
    if guarded := re.fullmatch(r"( *if \(.*?\)) (return .*;)", line):
        return [*_folded(f"{guarded[1]} {{"), *_folded(f"{indent}  {guarded[2]}"), f"{indent}}}"]
    breaks, depth, is_quoted = [], 0, False
    for at, character in enumerate(line[:COLUMNS]):
        is_quoted ^= character == '"'
        depth += 0 if is_quoted else (character in "({") - (character in ")}")
        if not is_quoted and line.endswith((", ", "|| ", "&& ", " = "), 0, at + 1) and at > len(indent) + 24:
            breaks.append((-depth, at))
    if not breaks:
        return [line]
    _, at = max(breaks)  # the last of the outermost
    rest = _folded(f"{indent}    {line[at + 1 :]}")
    return [line[:at], rest[0], *(each.removeprefix("    ") for each in rest[1:])]


def markdown(text: str) -> str:
    """One line that renders as `text`, in a paragraph or a table cell. Only simple `code` spans keep their meaning."""

    def escape(match: re.Match[str]) -> str:
        return match["code"] or _ENTITIES.get(match[0]) or f"{match[0][:-1]}\\{match[0][-1]}"

    return _MARKUP.sub(escape, one_line(text))


def string_literal(text: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], text.encode(errors="surrogatepass"))
    return f'"{escaped.decode()}"'
