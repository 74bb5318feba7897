"""The console transcripts of the manual print what they show, with the installed programs."""

import os
import re
import subprocess
import sys

import pytest

from helpers.pages import check_output, code_block, follow_readme, transcript


@pytest.fixture(scope="module")
def environment(build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", prefix], check=True)
    (prefix / "bin/python3").symlink_to(sys.executable)
    return os.environ | {
        "PREFIX": str(prefix),
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PYTHONPATH": f"{prefix}/lib/datadump",
    }


def timeless(text):
    return re.sub(r"\d{14}", "TIME", text)


@pytest.mark.parametrize(
    ("page", "files", "commands"),
    [
        ("debugging-a-kernel.md", {"cpp": "mean.cpp"}, 8),
        ("plans.md", {"c": "scale.c", "json": "plan.json"}, 7),
        ("graph-engine.md", {}, 3),
        ("long-runs.md", {}, 6),
    ],
)
def test_a_page_is_true(root, environment, tmp_path, page, files, commands):
    path = root / "docs" / page
    for language, name in files.items():
        (tmp_path / name).write_text(code_block(path, language))
    steps = transcript(path.read_text())
    assert len(steps) == commands
    for command, output in steps:
        result = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert (result.stderr, timeless(result.stdout)) == ("", timeless(output)), command
        assert result.returncode == int("overflow" in output), command


@pytest.mark.parametrize("heading", ["I have dumps", "I maintain the protocol or the runtime"])
def test_a_path_of_the_readme(environment, tmp_path, heading):
    follow_readme(heading, tmp_path, environment)


def test_the_explanation_of_an_acl_json(root, cli, tmp_path):
    (_, content), (_, shown) = transcript((root / "docs/acl-json.md").read_text())
    (tmp_path / "acl.json").write_text(content)
    result = cli("config", "acl.json", cwd=tmp_path)
    check_output(shown, result.stderr + result.stdout)
