"""The tests for an accelerator. `tools/dev test-device` gives them a process, since a mock changes it for good."""

import os

import pytest

_NAME = os.environ.get("DATADUMP_TEST_DEVICE")
if _NAME is None:
    collect_ignore_glob = ["test_*.py"]
elif _NAME == "mock":
    from helpers import mock_npu
else:
    collect_ignore_glob = ["test_mock_*.py"]


@pytest.fixture(autouse=True)
def device():
    import torch

    torch.manual_seed(0)
    if _NAME == "mock":
        mock_npu.reset()
    return "npu" if _NAME == "mock" else _NAME


@pytest.fixture
def captured(tmp_path):
    """Captures `work()`, and returns the directory."""
    import torch

    import datadump.torch

    def capture(work, data="stats", model=None, **options):
        directory = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        with datadump.torch.capture(model or torch.nn.Identity(), directory, data, **options):
            work()
        return directory

    return capture
