import importlib.util
from functools import partial

import pytest

import datadump

# The modules import PyTorch at their top. test_installed.py shows the skip.
if importlib.util.find_spec("torch") is None:
    collect_ignore_glob = ["test_[!i]*.py"]


@pytest.fixture
def captured(tmp_path):
    """Captures `work()`, by default one call of the model, and returns the directory."""

    def capture(model, *args, work=None, data="tensor", name=None, **options):
        directory = tmp_path / (name or f"run{len(list(tmp_path.iterdir()))}")
        with datadump.torch.capture(model, directory, data, **options):
            work() if work else model(*args)
        return directory

    return capture


@pytest.fixture
def compared(captured):
    """Does `work` with each of two models, and compares the first run with the second."""

    def compare(model, golden, work, golden_work=None, **options):
        runs = (model, work), (golden, golden_work or work)
        return datadump.compare(*(captured(m, work=partial(does, m), store="pack") for m, does in runs), **options)

    return compare
