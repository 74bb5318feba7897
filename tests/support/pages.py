"""The examples in a page of the manual."""

import os
import re
import subprocess
import sys


def code_blocks(page):
    """The language and the text of each."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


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
