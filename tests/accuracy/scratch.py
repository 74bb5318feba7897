"""Where the dumps of a benchmark go. Most of the work is writing and removing them."""

import os
import shutil
import tempfile
from pathlib import Path

SCRATCH_PER_JOB = 1 << 30  # bytes; a golden run and one case of the largest ONNX model take under a third of it


def scratch_directory(jobs: int) -> tempfile.TemporaryDirectory[str]:
    """In /dev/shm, if that has room and TMPDIR names no other place."""
    memory = Path("/dev/shm")
    usable = "TMPDIR" not in os.environ and os.access(memory, os.W_OK)
    has_room = usable and shutil.disk_usage(memory).free >= jobs * SCRATCH_PER_JOB
    return tempfile.TemporaryDirectory(prefix="datadump-accuracy-", dir=memory if has_room else None)
