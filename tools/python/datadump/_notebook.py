"""A result as a notebook shows it. It has no script, so it is the same in a notebook that is not trusted."""

import html
from collections.abc import Sequence

from datadump._errors import printable

_MOST_LINES = 10  # of the table, and of the notes


def notebook_html(
    summary: Sequence[str], header: Sequence[str], rows: Sequence[Sequence[object]], notes: Sequence[str]
) -> str:
    """The first line of `summary` is the headline."""
    parts = [f"<p><b>{_escaped(summary[0])}</b></p>", *(f"<p>{_escaped(line)}</p>" for line in summary[1:])]
    if rows:
        lines = [_table_row("th", header), *(_table_row("td", row) for row in rows[:_MOST_LINES])]
        parts.append(f"<table>{''.join(lines)}</table>")
    if len(rows) > _MOST_LINES:
        parts.append(f"<p>and {len(rows) - _MOST_LINES} more</p>")
    if notes:
        parts.append(f"<ul>{''.join(f'<li>{_escaped(note)}</li>' for note in notes[:_MOST_LINES])}</ul>")
    # The classes keep MathJax from taking a name with two dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table_row(tag: str, cells: Sequence[object]) -> str:
    texts = ("" if each is None else f"{each:.3g}" if isinstance(each, float) else str(each) for each in cells)
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{_escaped(text)}</{tag}>' for text in texts) + "</tr>"


def _escaped(text: str) -> str:
    return html.escape(printable(text))
