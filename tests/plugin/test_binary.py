"""The plugin as a file: what it exports, what it needs, and how it finds a driver."""

import re
import shutil
import subprocess

import pytest

C_EXPORTS = """RuntimeThreadAicpuGetPluginApi AicpuGetBlockIdx AicpuGetBlockNum AicpuGetStreamId AicpuGetTaskId
    SetThreadCtxInfo GetThreadCtxInfo RemoveThreadCtxInfo AicpuGetDfxInfo""".split()
MANGLED_EXPORTS = """_ZN5aicpu15aicpuGetContextEPNS_14aicpuContext_tE _ZN5aicpu18GetTaskAndStreamIdERmRj
    _ZN5aicpu11GetBlockIdxEv _ZN5aicpu11GetBlockNumEv _ZN5aicpu15GetAicpuRunModeERj _ZN5aicpu9SetOpnameERKSs""".split()
AICPU_EXPORTS = """aicpuGetContext GetTaskAndStreamId GetBlockIdx GetBlockNum GetAicpuRunMode aicpuSetContext
    InitTaskMonitorContext SetAicpuThreadIndex GetAicpuThreadIndex AicpuSetDfxInfo SetTaskAndStreamId
    SetBlockIdxAndBlockNum aicpuSetProfContext aicpuGetProfContext SetAicpuRunMode GetUniqueVfId SetUniqueVfId
    IsCustAicpuSd SetCustAicpuSdFlag GetSqeId RegisterEventCallback DoEventCallback UnRegisterCallback
    InitStreamDvppChannel UnInitStreamDvppChannel GetStreamDvppChannelId GetCurTaskDvppChannelId
    SetStreamDvppBuffBychlType SetStreamDvppBuffByStreamId GetDvppBufAndLenBychlType
    GetDvppBufAndLenByStreamId""".split()
FOR_EACH_STRING_ABI = """GetOpname SetOpname GetThreadLocalCtx SetThreadLocalCtx RemoveThreadLocalCtx
    GetAllThreadCtxInfo""".split()


@pytest.fixture
def symbols(build):
    def listed(*flags):
        command = ["nm", "-D", "--format=just-symbols", *flags, build / "plugin/libruntime_thread_aicpu.so"]
        return subprocess.check_output(command, text=True).splitlines()

    return listed


def test_exports_the_abi_and_nothing_else(symbols):
    names = [re.split(r"[(\[]", line)[0] for line in symbols("--defined-only", "--demangle")]
    assert sorted(names) == sorted(C_EXPORTS + [f"aicpu::{name}" for name in AICPU_EXPORTS + 2 * FOR_EACH_STRING_ABI])
    assert set(MANGLED_EXPORTS) <= set(symbols("--defined-only"))


def test_links_no_driver_and_installs_no_signal_handler(symbols):
    needed = [line.split("@")[0] for line in symbols("--undefined-only")]
    assert "madvise" in needed
    assert not [name for name in needed if re.match(r"hal|drv|sigaction|signal$|setlocale|.*protobuf", name)]


def test_without_a_driver_the_worker_does_not_start_and_says_why(build):
    host = subprocess.run([build / "tests/linked-host"], capture_output=True, text=True, env={})
    assert host.returncode == 4
    assert "no driver was found: libascend_hal.so" in host.stderr


def test_the_driver_library_is_used_when_the_process_has_no_driver(build, tmp_path):
    shutil.copy(build / "tests/libfailing_driver.so", tmp_path / "libascend_hal.so")
    environment = {"LD_LIBRARY_PATH": str(tmp_path)}
    host = subprocess.run([build / "tests/linked-host"], capture_output=True, text=True, env=environment)
    assert host.returncode == 4
    assert "halSqCqAllocate gave error 77" in host.stderr
