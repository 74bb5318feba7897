import subprocess

import pytest


@pytest.fixture
def datadump(build, tmp_path):
    def run(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 60} | options
        return subprocess.run([build / "tools/cli/datadump", *arguments], cwd=tmp_path, **options)

    return run
