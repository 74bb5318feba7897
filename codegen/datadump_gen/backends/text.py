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


def markdown(text: str) -> str:
    """One line that renders as `text`, in a paragraph or a table cell. Only simple `code` spans keep their meaning."""

    def escape(match: re.Match[str]) -> str:
        return match["code"] or _ENTITIES.get(match[0]) or f"{match[0][:-1]}\\{match[0][-1]}"

    return _MARKUP.sub(escape, one_line(text))


def string_literal(text: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], text.encode(errors="surrogatepass"))
    return f'"{escaped.decode()}"'
