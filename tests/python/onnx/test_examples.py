"""The Python of docs/python.md, as one script."""

import runpy

import pytest

from helpers.pages import code_blocks

pytest.importorskip("pandas", reason="tools/dev test-extras installs it")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the NaN and Inf that they make


def test_the_page_runs(root, tmp_path, monkeypatch, capsys):
    script = tmp_path / "page.py"
    script.write_text(
        "\n".join(text for language, text in code_blocks(root / "docs/python.md") if language == "python")
    )
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert "Rank 1 (dumps). First NaN or Inf: block/log" in capsys.readouterr().out
