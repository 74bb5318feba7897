import importlib.util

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
