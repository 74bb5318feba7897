"""The Python of the README and of docs/python.md, each page as one script."""

import re
import runpy

import pytest

pytest.importorskip("pandas", reason="tools/dev test-extras installs it")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the NaN and Inf that they make


@pytest.mark.parametrize(
    ("page", "printed"),
    [("README.md", "square\n[ 1. inf]\n"), ("docs/python.md", "Rank 1 (dumps). First NaN or Inf: block/log")],
)
def test_a_page_runs(root, tmp_path, monkeypatch, capsys, page, printed):
    script = tmp_path / "page.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script))
    assert printed in capsys.readouterr().out
