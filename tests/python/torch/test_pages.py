import os
import sys
from pathlib import Path

import pytest

from helpers.pages import follow_readme, follow_script


@pytest.mark.parametrize("page", ["pytorch.md", "check-run.md"])
def test_a_page_is_true(root, tmp_path, page):
    follow_script(root / "docs" / page, tmp_path)


def test_the_path_of_the_readme(build, tmp_path):
    paths = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(build / "tools/python")}
    follow_readme("I have a PyTorch model", tmp_path, os.environ | paths)
