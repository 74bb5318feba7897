"""Times a command as a process, for the benchmarks."""

import os
import subprocess
import time
from pathlib import Path


def measure(*command: str | Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB, which is at least this process's own."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} {command[1]} ended with status {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
