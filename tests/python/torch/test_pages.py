import os
import sys
from pathlib import Path

from helpers.pages import follow_readme, follow_script


def test_the_page_on_pytorch_is_true(root, tmp_path):
    follow_script(root / "docs/pytorch.md", tmp_path)


def test_the_path_of_the_readme(build, tmp_path):
    paths = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(build / "tools/python")}
    follow_readme("I have a PyTorch model", tmp_path, os.environ | paths)
