"""Memory does not grow with a tensor, and a long job shows its progress on a terminal."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from helpers import tdump
from helpers.craft import Tensor, Tree, classic

MIB = 1 << 20
SIZE = 192 * MIB
# A child's peak begins at its parent's, so the parent has to be smaller than pytest.
PEAK_KIB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def lengthen(path):
    os.truncate(path, path.stat().st_size + SIZE)


@pytest.mark.parametrize(
    "command",
    ["stats run", "scan run", "show run", "compare run run", "convert run -o out", "convert views -o out --merge"],
)
def test_memory_stays_far_below_the_size_of_a_tensor(cli, tree, tmp_path, command):
    shape = (SIZE // 4 // 4096, 4096)
    lengthen(tree.put(tree.file_name("op"), classic(outputs=[Tensor(np.float32([]), shape=shape, size=SIZE)])))
    lengthen(tdump.view(Tree(tmp_path / "views"), 0, tdump.FLOAT32, shape, (0, 0), shape, b""))
    peak = subprocess.check_output([sys.executable, "-S", "-c", PEAK_KIB, cli.program, *command.split()], cwd=tmp_path)
    written = [np.load(path, mmap_mode="r").shape for path in tmp_path.glob("out/*.npy")]
    for directory in tmp_path.iterdir():
        shutil.rmtree(directory)
    assert written == ([shape] if "-o" in command else [])
    assert int(peak) * 1024 < SIZE / 4


def read_until(terminal, pattern):
    text = b""
    while not re.search(pattern, text):
        assert select.select([terminal], [], [], 60)[0], text
        text += os.read(terminal, 4096)
    return text


def test_progress_is_shown_on_a_terminal_and_wiped_at_the_end(cli, tree, tmp_path):
    # The results are pipes, so that each file takes until it is read.
    (tmp_path / "out").mkdir()
    pipes = [tmp_path / f"out/{tree.add(name, outputs=[np.float32([])]).name}.output.0.npy" for name in "abc"]
    for pipe in pipes:
        os.mkfifo(pipe)

    def drain(pipe):
        subprocess.run(["cat", pipe], stdout=subprocess.DEVNULL, check=True, timeout=60)

    def convert(stderr, before_the_last):
        command = [cli.program, "convert", tree, "-o", "out"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr) as process:
            try:
                drain(pipes[0])
                time.sleep(0.15)  # a job that takes less than a tenth of a second shows nothing
                drain(pipes[1])
                before_the_last()
                drain(pipes[2])
                return process.communicate(timeout=60)
            finally:
                process.kill()

    terminal, device = pty.openpty()
    shown = convert(device, lambda: read_until(terminal, rb"^\rconverting: [12] of 3\x1b\[K"))
    assert shown == (b"Wrote 3 files to out\n", None)
    read_until(terminal, rb"\r\x1b\[K$")
    os.close(terminal)
    os.close(device)
    assert convert(subprocess.PIPE, lambda: None) == (b"Wrote 3 files to out\n", b"")
