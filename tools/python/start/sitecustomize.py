"""What `datadump capture` puts into each Python of a program. It waits for PyTorch to be imported.

The program may have any version of Python, so this file is plain. It imports little, since each start pays for that.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _import_from(name: str, path: list[str]) -> bool:
    spec = importlib.machinery.PathFinder.find_spec(name, path)
    if spec is None or spec.origin is None or spec.loader is None:
        return False
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return True


def _attach(notes: str) -> None:
    """With the program's own datadump, which is built for its Python; or else with the one that this came with."""
    try:
        if importlib.util.find_spec("datadump") is None:
            _import_from("datadump", [os.path.dirname(_HERE), os.path.dirname(os.path.dirname(os.path.dirname(_HERE)))])
        importlib.import_module("datadump.torch._attach").attach(notes)
    except Exception as error:  # the program must run all the same
        if os.path.isdir(notes):
            with open(os.path.join(notes, f"note-{os.getpid()}"), "w", errors="backslashreplace") as note:
                note.write(f"{sys.executable} cannot load datadump ({error}); install it there")


class _Watch:
    """A finder that finds nothing of its own."""

    def __init__(self, notes: str) -> None:
        self._notes, self._is_finding = notes, False

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name != "torch" or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec is None or not isinstance(loader := spec.loader, importlib.machinery.SourceFileLoader):
            return spec

        def exec_module(module: object) -> None:
            del loader.exec_module
            loader.exec_module(module)  # type: ignore[arg-type]
            sys.meta_path[:] = [each for each in sys.meta_path if each is not self]
            _attach(self._notes)

        loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


sys.path[:] = [each for each in sys.path if os.path.abspath(each) != _HERE]
if _notes := os.environ.get("DATADUMP_CAPTURE"):
    if "torch" in sys.modules:
        _attach(_notes)
    else:
        sys.meta_path.insert(0, _Watch(_notes))
_ours = sys.modules[__name__]
if not _import_from(__name__, sys.path):  # the program's own
    sys.modules[__name__] = _ours
