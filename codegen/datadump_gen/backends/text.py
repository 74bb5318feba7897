"""Keeps a schema's free text as text in the code that is generated from it."""

import re
import textwrap

from ..diagnostics import printable

COLUMNS = 120


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def comment(text: str, indent: int = 0) -> str:
    """`//` lines, each with its newline; nothing for no text."""
    lines = textwrap.wrap(one_line(text), COLUMNS - 3 - indent, break_on_hyphens=False)
    # A backslash at the end, or its trigraph, would pull the next line of code into the comment.
    return "".join(f"{'':{indent}}// {line}{' //' * line.endswith((chr(92), '??/'))}\n" for line in lines)


def string_literal(text: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], text.encode(errors="surrogatepass"))
    return f'"{escaped.decode()}"'
