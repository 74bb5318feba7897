"""No page shows a command that no test reaches."""

import re

import pytest

from helpers.pages import PAGES, code_blocks, shell_lines

# With the test that follows each.
TRANSCRIPTS = {
    *"README.md acl-json.md debugging-a-kernel.md graph-engine.md long-runs.md plans.md".split(),  # test_transcripts.py
    "changing-the-protocol.md",  # codegen/test_documents.py
    "diagnosis.md",  # cli/test_demo.py
    "trace.md",  # cli/test_trace.py
    "tutorial.md",  # python/onnx/test_tutorial.py
}
SET_UP = [
    r"python3 -m venv \.venv && \. \.venv/bin/activate|pip install \.",  # python/test_pip.py
    r"meson setup build --pkg-config-path .*",  # cli/test_install.py
    r"export( DATADUMP_\w+=\w+)+",  # cli/test_long_runs.py
    r"\.ci/run( --all)?",
]


def is_reached(line, root):
    if command := re.match(r"datadump (onnx|check) ", line):  # tests/python/onnx runs the examples of their help
        return f"  {line}" in (root / f"tools/python/datadump/_{command[1]}_command.py").read_text()
    if command := re.match(r"tools/dev (\S+)", line):  # these run the tests, or take far longer than a test may
        return re.search(rf"^  {command[1]}\s", (root / "tools/dev").read_text(), re.MULTILINE) is not None
    if line.startswith(("datadump", "echo ")):  # cli/test_help.py
        return True
    is_in_a_transcript = any(f"$ {line}\n" in page.read_text() for page in PAGES)
    return is_in_a_transcript or any(re.fullmatch(each, line) for each in SET_UP)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_of_a_page_has_a_test(root, page):
    lines = shell_lines(page) if page.name != "capture.md" else []  # vllm/test_vllm.py runs them all
    assert [line for line in lines if not is_reached(line, root)] == []
    assert any(language == "console" for language, _ in code_blocks(page)) == (page.name in TRANSCRIPTS)


@pytest.mark.parametrize("line", ["tools/dev dance", "datadump check a b", "curl example.org"])
def test_another_command_is_noticed(root, line):
    assert not is_reached(line, root)
