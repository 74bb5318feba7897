"""A small PyTorch model, and a device whose kernels can be given a bug."""

import os
import subprocess
import sys

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(32), nn.Linear(32, 64), nn.Linear(64, 32)

    def forward(self, x):
        hidden = self.up(self.norm(x)).relu_()
        return x + self.down(hidden)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(), Block())

    def forward(self, x):
        return self.blocks(x).tanh()


def net(dtype=torch.float32):
    """The model and an input, the same each time."""
    torch.manual_seed(0)
    return Net().to(dtype), torch.randn(4, 16, 32).to(dtype)


class Calls(nn.Module):
    """A model that is one function."""

    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


class Faulty(TorchDispatchMode):
    """`spoil` changes the first output of the nth call of an operator in place. Enter it before what observes."""

    def __init__(self, op_type, number=0, spoil=lambda y: y.mul_(1.1)):
        super().__init__()
        self.op_type, self.left, self.spoil = op_type, number, spoil

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function.overloadpacket.__name__ == self.op_type:
            self.left -= 1
            if self.left == -1:
                self.spoil(result[0] if isinstance(result, tuple) else result)
        return result


def run_on_two_ranks(file, function, directory):
    """Calls function(rank, directory) of that file in two processes."""
    # A spawned process cannot import this module by its name, and a forked one would inherit OpenMP's dead threads.
    script = f"import runpy, sys, pathlib; runpy.run_path(sys.argv[1])['{function}']"
    script += "(int(sys.argv[2]), pathlib.Path(sys.argv[3]))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    ranks = [subprocess.Popen([sys.executable, "-c", script, file, rank, directory], env=environment) for rank in "01"]
    try:
        assert [each.wait(300) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()
