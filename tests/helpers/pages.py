"""The examples in a page of the manual."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def code_blocks(page):
    """The language and the text of each."""
    return blocks_in(page.read_text())


def blocks_in(text):
    blocks = re.findall(r"^ *```(\w+)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    return [(language, textwrap.dedent(block)) for language, block in blocks]


def shell_lines(page):
    """Those of its `sh` blocks, without remarks."""
    lines = [line for language, text in code_blocks(page) if language == "sh" for line in text.splitlines()]
    return [line.split("  #")[0].strip() for line in lines]


def pages_that_show(command):
    return [page for page in PAGES if any(re.match(command, line) for line in shell_lines(page))]


def code_block(page, language):
    """The first in that language."""
    return next(text for own, text in code_blocks(page) if own == language)


def transcript(text):
    """Each command after a `$`, with what it is shown to print."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)


def check_output(shown, printed):
    """`...` stands for anything."""
    pattern = ".*".join(map(re.escape, re.split(r"\s*\.\.\.\s*", shown.strip())))
    assert re.fullmatch(pattern, printed.strip(), re.DOTALL), (
        f"the page shows\n{shown}\nbut it printed\n{printed[:3000]}"
    )


def follow_script(page, tmp_path, language="python"):
    """Runs the blocks of a page as one script, and holds what it prints to the page's `text` blocks."""
    blocks = code_blocks(page)
    (tmp_path / "page.py").write_text("\n".join(text for own, text in blocks if own == language))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    check_output("".join(text for own, text in blocks if own == "text"), result.stdout)


def follow_readme(heading, directory, environment):
    """Does what one section says. `environment` has `datadump`, `datadump-gen` and `python3` on its PATH."""

    def run(*command):
        result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        is_finding = result.stdout.startswith("First operator") or "break:" in result.stdout
        assert result.returncode == is_finding, result.stderr
        return result.stdout

    section = (ROOT / "README.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    printed = ""
    for language, block in blocks_in(section):
        if language == "python":
            (directory / "script.py").write_text(block)
            printed = run("python3", "script.py")
        elif language == "text":
            check_output(block, printed)
        elif language == "yaml":
            (directory / re.search(r"as `(.*?)`", section)[1]).write_text(block)
        else:
            assert language == "console"
            for command, shown in transcript(block):
                check_output(shown, run("bash", "-c", command))
