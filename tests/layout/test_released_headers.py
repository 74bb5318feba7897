"""A program that includes any released header still compiles."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

RELEASED = [
    line for line in Path(__file__).with_name("released_headers.txt").read_text().splitlines() if line[0] != "#"
]


@pytest.fixture
def installed(build, tmp_path):
    """The installed include directory, made from Meson's plan so that nothing has to be linked."""
    plan = json.loads((build / "meson-info/intro-installed.json").read_text())
    for source, destination in plan.items():
        _, found, relative = destination.partition("include/datadump/")
        if found and Path(source).is_dir():
            shutil.copytree(source, tmp_path / relative, dirs_exist_ok=True)
        elif found:
            (tmp_path / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, tmp_path / relative)
    # store/index_entries.hpp needs flatc's output, which is tied to one version of FlatBuffers and is not installed.
    (tmp_path / "schema/run_index_generated.h").symlink_to(build / "schema/run_index_generated.h")
    return tmp_path


def test_every_released_header_is_installed_and_compiles(installed):
    assert [header for header in RELEASED if not (installed / header).is_file()] == []
    source = "".join(f"#include <{header}>\n" for header in RELEASED)
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{installed}", "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:4000]
