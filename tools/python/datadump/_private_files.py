"""Writing files that hold weights, with libraries that choose their own modes."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

AS_DUMPS = 0o750  # the mode of a recording's directories


@contextlib.contextmanager
def writing_into(directory: Path, allowed: int) -> Iterator[Path]:
    """Gives a place that no one else can enter. At the end its files move to `directory`, with at most that mode."""
    directory.mkdir(allowed, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".datadump-", dir=directory) as name:
        private = Path(name)
        yield private
        for path in private.rglob("*"):
            path.chmod(path.stat().st_mode & allowed)
        for path in list(private.iterdir()):
            path.rename(directory / path.name)
