"""The portable plugin, with a host and an operator library that are built as CANN's are."""

import os
import re
import subprocess
import sys
import tarfile

import numpy as np
import pytest

from datadump_gen import encode, load_schema
from helpers.dumps import only, read_arrays

ARCHITECTURES = os.environ.get("DATADUMP_TEST_PORTABLE", "x86_64").split()
NAME = "libruntime_thread_aicpu.so"
KERNEL_FAILED = 7


@pytest.fixture(scope="module", params=ARCHITECTURES)
def plugin(request, root, conda):
    subprocess.run([root / "tools/dev", "portable", request.param], check=True)
    return root / "build/portable" / request.param / NAME


def readelf(plugin, *flags):
    return subprocess.check_output(["readelf", "--wide", *flags, plugin], text=True)


def test_it_needs_only_glibc_2_17(plugin):
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", readelf(plugin, "--dynamic"))
    assert "libc" in needed
    assert "PATH" not in readelf(plugin, "--dynamic")
    assert not [name for name in needed if not re.fullmatch("lib(c|m|dl|rt|pthread)|ld-linux.*", name)]
    versions = set(re.findall(r"Name: (\S+)", readelf(plugin, "--version-info")))
    assert max(tuple(map(int, each.removeprefix("GLIBC_").split("."))) for each in versions) <= (2, 17)


def test_it_exports_what_the_normal_one_does(plugin, build):
    def exports(library):
        return set(re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +DEFAULT +\d+ (\S+)", readelf(library, "--dyn-syms")))

    assert len(exports(plugin)) > 50
    assert exports(plugin) == exports(build / "plugin" / NAME)


def test_the_archive_has_the_plugin_and_a_note(plugin):
    folder = f"datadump-plugin-{plugin.parent.name}"
    with tarfile.open(plugin.parents[1] / f"{folder}.tar.gz") as archive:
        assert archive.extractfile(f"{folder}/{NAME}").read() == plugin.read_bytes()
        assert len(archive.extractfile(f"{folder}/README.txt").readlines()) == 5


@pytest.fixture(scope="module")
def old_host(root, build, plugin, gcc_7, tmp_path_factory):
    """Runs it on glibc 2.17. conda-forge has gcc 7 only for x86-64, so aarch64 gets the plugin's own compiler."""
    architecture, directory = plugin.parent.name, tmp_path_factory.mktemp("host")
    triplet = f"{architecture}-conda-linux-gnu"
    prefix = gcc_7 if architecture == "x86_64" else plugin.parents[1] / "scratch/aarch64/compiler"
    compiler = [prefix / f"bin/{triplet}-g++", "-std=c++14", "-O2", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{build}"]
    sources = root / "tests/portable"
    subprocess.run(
        [*compiler, sources / "old_host.cpp", "-rdynamic", "-pthread", "-ldl", "-o", directory / "host"], check=True
    )
    subprocess.run([*compiler, sources / "old_kernels.cpp", "-shared", "-o", directory / "kernels.so"], check=True)

    libraries = prefix / triplet / "sysroot/lib64"
    emulator = [] if architecture == "x86_64" else ["qemu-aarch64", "-cpu", "neoverse-n1"]
    runtime = prefix / "lib" if architecture == "x86_64" else next(prefix.rglob(f"{triplet}/**/libstdc++.so.6")).parent
    start = [
        *emulator,
        libraries / "ld-2.17.so",
        "--library-path",
        f"{libraries}:{runtime}",
        directory / "host",
        plugin,
    ]

    def run(dump_info, *kernels):
        command = [*start, dump_info, directory / "kernels.so", *kernels]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)

    return run


def dump_info(root, directory, data, address=0x5000_0000):
    output = {
        "data_type": "float32",
        "address_type": "raw",
        "region": {"address": address, "size": 16384},
        "shape": [4096],
    }
    message = {
        "model": {"action": "load", "model_id": 7, "dump_data": data, "dump_mode": "output"},
        "model_name": "net",
        "dump_path": str(directory),
        "ops": [{"task_id": 1, "stream_id": 2, "name": "ramp", "type": "Range", "outputs": [output]}],
    }
    (directory / "info.bin").write_bytes(encode(load_schema(root / "schema/dump_info.yaml"), message))
    return directory / "info.bin"


def test_an_old_host_dumps(root, old_host, tmp_path):
    for data in "tensor", "stats":
        assert old_host(dump_info(root, tmp_path, data)).stdout == "dump 0\n"
    assert only(tmp_path, "**/Range.*.csv").read_text().endswith(",4095,0,2047.5,4096,0,0,0\n")
    np.testing.assert_array_equal(read_arrays(only(tmp_path, "**/Range.*[0-9]"))[0], np.arange(4096))
    assert "cannot read 16384 bytes at 0x1000" in old_host(dump_info(root, tmp_path, "stats", 0x1000)).stderr


def test_an_old_host_dumps_into_a_pack(root, old_host, cli, tmp_path, monkeypatch):
    for name, value in {"STORE": "pack", "MIN_FREE": "1K"}.items():
        monkeypatch.setenv(f"DATADUMP_{name}", value)
    assert old_host(dump_info(root, tmp_path, "tensor")).stdout == "dump 0\n"
    [tensor] = cli.json("stats", only(tmp_path, "**/*.ddpack"), status=2)  # the host ends with _exit, and never unloads
    assert (tensor["op_name"], tensor["mean"]) == ("ramp", 2047.5)


def test_old_kernels_pass_strings_and_may_throw(root, old_host, tmp_path):
    results = dict.fromkeys(["Throws", "ThrowsNumber", "RunsOutOfMemory"], KERNEL_FAILED)
    results |= dict.fromkeys(["CppNames", "CNames", "ReadsTable", "Callbacks"], 0)
    done = old_host(dump_info(root, tmp_path, "stats"), *results)
    assert done.stdout.splitlines()[1:] == [f"{kernel} {result}" for kernel, result in results.items()]
    assert "it threw: out of cheese" in done.stderr


def test_it_passes_the_vectors_and_the_tests_of_the_normal_one(root, build, plugin):
    if plugin.parent.name != os.uname().machine:
        pytest.skip("the tests are built for this machine")
    files = [
        "plugin/worker_test.cpp",
        "plugin/aicpu_test.cpp",
        "simulator",
        "capture/load_test.cpp",
        "capture/writer_test.cpp",
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-k", "not ordinary", *(root / "tests" / each for each in files)]
    subprocess.run(command, env=os.environ | {"DATADUMP_TEST_PLUGIN": str(plugin)}, check=True)
