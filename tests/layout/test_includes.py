"""The #includes follow the folder table in docs/architecture.md, and only public headers are installed."""

import fnmatch
import json
import os
import re
from pathlib import PurePosixPath

import pytest

from helpers.pages import PAGES

FOR_CONTRIBUTORS = ("CONTRIBUTING.md", "architecture.md", "changing-the-protocol.md")
READ_SIDE = ("runtime/store/", "runtime/analysis/")
WRITE_SIDE = ("runtime/capture/", "runtime/worker/", "runtime/executor/")


def rows_of(page):
    """For each row about runtime/ or plugin/, what its first cell names: folders, or files by a pattern."""
    cells = (line.split("|")[1] for line in page.splitlines() if line.startswith("|"))
    return [names for cell in cells if (names := re.findall(r"`((?:runtime|plugin)/[^`]*)`", cell))]


def is_named_by(name, path):
    return path.startswith(name) if name.endswith("/") else fnmatch.fnmatchcase(path, name)


def row_of(path, rows):
    """The number of the row that names `path` most closely, or None."""
    matches = [(len(name), number) for number, names in enumerate(rows) for name in names if is_named_by(name, path)]
    return max(matches)[1] if matches else None


def includes_of(path, sources):
    """The files of ours that `path` includes, however it spells them."""
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', sources[path], re.MULTILINE):
        beside = os.path.normpath(PurePosixPath(path).parent / name)
        if found := next((each for each in (beside, name) if each in sources), None):
            yield found


def violations(sources, rows):
    """A sentence for each breach of the rules. `sources` maps paths to their text."""
    for path in sources:
        own_row = row_of(path, rows)
        if path.startswith("runtime/") and own_row is None:
            yield f"{path} is in no row of the table"
        for header in includes_of(path, sources):
            row = row_of(header, rows)
            if own_row is not None and (row is None or row > own_row):
                yield f"{path} includes {header}, which is not above it"
            elif path.startswith(READ_SIDE) and header.startswith(WRITE_SIDE):
                yield f"{path} includes {header}, of the side that writes"


@pytest.fixture(scope="module")
def sources(root):
    files = (file for folder in ("runtime", "plugin", "tools", "tests") for file in (root / folder).rglob("*"))
    return {
        str(file.relative_to(root)): file.read_text() for file in files if file.suffix in (".cpp", ".hpp", ".c", ".h")
    }


@pytest.fixture(scope="module")
def rows(root):
    return rows_of((root / "docs/architecture.md").read_text())


def test_includes_follow_the_table(sources, rows):
    assert list(violations(sources, rows)) == []


def test_the_analysis_does_not_ask_which_importer_made_a_run(sources):
    assert [path for path, text in sources.items() if path.startswith("runtime/analysis/") and "FileKind" in text] == []


def test_every_name_in_the_table_has_sources(sources, rows):
    assert [name for names in rows for name in names if not any(is_named_by(name, path) for path in sources)] == []


def test_what_is_installed_is_what_the_manual_shows_and_what_that_needs(root, build, sources):
    manual = "".join(page.read_text() for page in PAGES if page.name not in FOR_CONTRIBUTORS)
    wanted = ["runtime/include/datadump/datadump.hpp", *re.findall(r"(?:runtime|plugin)/[\w/]+\.hpp", manual)]
    needed = set()
    while wanted:
        if (header := wanted.pop()) not in needed:
            needed.add(header)
            wanted += includes_of(header, sources)
    plan = json.loads((build / "meson-info/intro-installed.json").read_text())
    installed = {os.path.relpath(each, root) for each in plan} & sources.keys()
    for_kernels = {each for each in sources if each.startswith("runtime/kernel/ring/producer/")}
    assert installed - for_kernels == needed, "runtime/include/meson.build lists them"


TABLE = """
| `runtime/capture/` | |
| `runtime/analysis/dataflow/` | Not `runtime/other/` |
| `runtime/analysis/` | |
| `runtime/analysis/blame/` | |
| `runtime/analysis/job.*` | |
"""


@pytest.mark.parametrize(
    ("path", "header", "complaint"),
    [
        ("analysis/a.cpp", "runtime/analysis/dataflow/flow.hpp", None),
        ("analysis/job.cpp", "runtime/analysis/blame/rank.hpp", None),
        ("analysis/a.cpp", "runtime/analysis/blame/rank.hpp", "not above it"),
        ("analysis/dataflow/a.cpp", "../blame/rank.hpp", "not above it"),
        ("capture/a.cpp", "tools/flags.hpp", "not above it"),
        ("analysis/blame/a.cpp", "runtime/capture/op.hpp", "side that writes"),
        ("other/a.cpp", "vector", "in no row"),
    ],
)
def test_each_rule_is_checked(path, header, complaint):
    sources = {
        "runtime/capture/op.hpp": "",
        "runtime/analysis/dataflow/flow.hpp": "",
        "runtime/analysis/blame/rank.hpp": "",
        "tools/flags.hpp": "",
        f"runtime/{path}": f'#include "{header}"\n',
    }
    found = list(violations(sources, rows_of(TABLE)))
    assert [complaint in each for each in found] == [True] if complaint else found == []
