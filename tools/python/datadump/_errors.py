import warnings
from collections.abc import Sequence

from datadump import _native


class Error(Exception):
    """The job could not be done. A command would exit with status 2."""


class DumpWarning(UserWarning):
    """A result leaves something out, such as a damaged file, or rests on a guess."""


def warn_of(problems: Sequence[str]) -> None:
    """For public functions: the warning names the line that called them."""
    if problems:
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        warnings.warn(printable(problems[0]) + more, DumpWarning, stacklevel=3)


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot move a terminal's cursor."""
    return _native.printable(text.encode(errors="backslashreplace"))
