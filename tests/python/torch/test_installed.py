import subprocess
import sys

import pytest


def test_pytorch_is_imported_only_when_it_is_asked_for(build):
    pytest.importorskip("torch", reason="tools/dev test-torch installs it, and runs all of tests/python/torch")
    script = "import sys, datadump; print('torch' in sys.modules, datadump.torch.check and 'torch' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", script], cwd=build / "tools/python", capture_output=True, text=True)
    assert result.stdout == "False True\n", result.stderr
