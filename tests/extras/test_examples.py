"""The Python of the README and of docs/python.md, each page as one script."""

import runpy

import pytest

from support.pages import code_blocks

pytest.importorskip("pandas", reason="tools/dev test-extras installs it")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the NaN and Inf that they make


@pytest.mark.parametrize(
    ("page", "printed"),
    [("README.md", "square\n[ 1. inf]\n"), ("docs/python.md", "Rank 1 (dumps). First NaN or Inf: block/log")],
)
def test_a_page_runs(root, tmp_path, monkeypatch, capsys, page, printed):
    script = tmp_path / "page.py"
    script.write_text("\n".join(text for language, text in code_blocks(root / page) if language == "python"))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert printed in capsys.readouterr().out
