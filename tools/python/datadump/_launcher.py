"""The `datadump` command of a wheel. It becomes the program that lies in the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    program = Path(__file__).parent / "bin" / "datadump"
    os.environ.setdefault("DATADUMP_PYTHON", sys.executable)  # for `datadump onnx`
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(program, [str(program), *sys.argv[1:]])
