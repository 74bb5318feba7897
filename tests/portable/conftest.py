import fcntl
import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def conda(root):
    """Installs packages of conda-forge into a directory under build/, and returns that."""
    if "DATADUMP_TEST_PORTABLE" not in os.environ:
        pytest.skip("tools/dev test-portable runs it")
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")

    def install(name, *packages):
        prefix = root / "build/portable/scratch" / name
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may want the same
            return installed(prefix, packages)

    def installed(prefix, packages):
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            command = [
                "micromamba",
                "create",
                "-qy",
                "-p",
                prefix,
                "--override-channels",
                "-c",
                "conda-forge",
                *packages,
            ]
            subprocess.run(command, check=True)
            (prefix / "complete").touch()
        return prefix

    return install


@pytest.fixture(scope="session")
def gcc_7(conda):
    return conda("gcc-7", "gxx_impl_linux-64=7.5", "libstdcxx-ng=7.5", "libgcc-ng=7.5", "sysroot_linux-64=2.17")
