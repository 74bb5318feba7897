"""A short soak of the real plugin, and that each verdict fails for a plugin that deserves it."""

import os
import re
import subprocess

import pytest

CHECKS = ["reports", "files", "errors", "memory", "descriptors", "threads"]
PLUGIN = "plugin/libruntime_thread_aicpu.so"


@pytest.fixture
def soak(build, tmp_path):
    def run(plugin, *flags, **variables):
        command = [build / "tests/soak/datadump-soak", build / plugin, tmp_path, *flags]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, timeout=300)

    return run


def verdicts(result, word):
    return dict(re.findall(rf"^{word} +(\w+) +(.*)", result.stdout, re.MULTILINE))


@pytest.mark.sanitized
@pytest.mark.parametrize("store", ["files", "pack"])
def test_the_plugin_passes_and_logs_each_failed_dump_once(soak, tmp_path, store):
    result = soak(PLUGIN, "--seconds", "3", "--store", store)
    assert result.returncode == 0, result.stdout + result.stderr[-5000:]
    passed = verdicts(result, "ok")
    assert list(passed) == CHECKS
    assert int(passed["reports"].split()[0]) >= 1500
    assert f" {result.stderr.count('datadump: error: ')} dumps failed" in passed["errors"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("defect", "check", "evidence"),
    [
        ("double_finish", "reports", "1 of .* finishes answered no report"),
        ("lost_finish", "reports", "nothing has moved"),
        ("worker_gives_up", "reports", "the worker has ended|the plugin refused"),
        ("wrong_byte", "files", "output.0 is not what the kernel wrote"),
        ("wrong_statistic", "files", "output.0 is not what the kernel wrote"),
        ("cut_file", "files", "stream"),
        ("lost_file", "files", "was dumped, and has no file"),
        ("temporary_left", "files", "no successful dump explains it"),
        ("ignored_error", "errors", "met close: EIO, and its dump gave ok"),
        ("unreached_error", "errors", "'renameat2: EIO' never fired"),
        ("heap_leak", "memory", "heap"),
        ("mapping_leak", "memory", "resident"),
        ("descriptor_leak", "descriptors", "early"),
        ("thread_leak", "threads", "early"),
    ],
)
def test_a_defect_fails_its_verdict(soak, defect, check, evidence):
    patience = "1" if defect == "lost_finish" else "60"
    result = soak(
        "tests/libfaulty_plugin.so", "--seconds", "1", "--rate", "1200", "--patience", patience, DEFECT=defect
    )
    failed = verdicts(result, "FAILED")
    assert result.returncode == 1
    assert list(failed) == [check]
    assert re.search(evidence, failed[check])


def test_it_deletes_nothing_that_it_did_not_write(soak, tmp_path):
    (tmp_path / "stream0").write_text("mine")
    result = soak(PLUGIN)
    assert (result.returncode, result.stderr) == (2, f"datadump-soak: {tmp_path} is not empty\n")
    assert (tmp_path / "stream0").read_text() == "mine"


@pytest.mark.parametrize("flags", [["--seconds", "ten"], ["--seconds", "0"], ["--seconds"], ["--minutes", "1"]])
def test_a_bad_flag_is_named(soak, flags):
    result = soak(PLUGIN, *flags)
    assert result.returncode == 2
    assert flags[0] in result.stderr
