"""Runs each Catch2 case as a pytest item, in a process and a working directory of its own.

A process each is what the plugin needs: like the real one, it binds to its first host for good.
"""

import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from helpers.craft import Cli, Tree

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("DATADUMP_BUILD", ROOT / "build" / "release")).resolve()
CATCH_BINARY = BUILD / "tests" / "datadump-tests"

sys.path.insert(0, str(BUILD / "tools" / "python"))  # the package `datadump`, with its compiled part
os.environ["DATADUMP_PYTHON"] = sys.executable
pytest.register_assert_rewrite("helpers.rules")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def cli():
    return Cli(BUILD)


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "run")


@pytest.fixture
def golden(tmp_path):
    return Tree(tmp_path / "golden", first_task=500)


def pytest_configure(config):
    config.addinivalue_line("markers", "sanitized: also run against the sanitized builds")
    config.addinivalue_line("markers", "cross: needs a cross compiler; tools/dev test-targets runs it")


def pytest_collect_file(parent, file_path):
    if file_path.name.endswith("_test.cpp"):
        return CatchFile.from_parent(parent, path=file_path)
    return None


def catch(*args, **options):
    return subprocess.run([CATCH_BINARY, *args], capture_output=True, text=True, errors="replace", **options)


@functools.cache
def list_flags():
    is_version_2 = re.search(r"version:\s*2\.", catch("--libidentify").stdout)
    return ["--list-test-names-only"] if is_version_2 else ["--list-tests", "--verbosity", "quiet"]


class CatchFile(pytest.File):
    def collect(self):
        names = catch("--filenames-as-tags", f"[#{self.path.stem}]", *list_flags()).stdout.splitlines()
        assert names, f"{self.path.name} has no cases in {CATCH_BINARY}; is it listed in meson.build?"
        return [CatchCase.from_parent(self, name=name) for name in names]


class CatchCase(pytest.Item):
    def runtest(self):
        with tempfile.TemporaryDirectory() as directory:
            spec = re.sub(r'([\\,\[\]*"~])', r"\\\1", self.name)
            result = catch(spec, "--warn", "NoAssertions", cwd=directory, timeout=300)
        # Catch2 2 cannot skip, so a case says WARN("skipped: REASON") and returns.
        if result.returncode == 0 and (skipped := re.search(r"^ *skipped: (.*?)\n\n", result.stdout, re.M | re.S)):
            pytest.skip(" ".join(skipped[1].split()))
        if result.returncode != 0 or "All tests passed" not in result.stdout:
            pytest.fail(result.stdout + result.stderr, pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name
