"""The commands of `datadump` that run in Python."""

import logging
import sys
from collections.abc import Sequence

from datadump import _check_command, _onnx_command
from datadump._errors import Error, printable

_COMMANDS = {"check": _check_command.main, "onnx": _onnx_command.main}


def main(arguments: Sequence[str]) -> int:
    logging.addLevelName(logging.WARNING, "warning")
    logging.addLevelName(logging.ERROR, "error")
    logging.basicConfig(format="datadump: %(levelname)s: %(message)s")
    try:
        return _COMMANDS[arguments[0]](arguments[1:])
    except ImportError as error:
        remedy = "pip install onnx onnxruntime, or name another Python in DATADUMP_PYTHON"
        logging.error("%s cannot run ONNX models (%s): %s", sys.executable, error, remedy)
    except (Error, OSError, MemoryError) as error:
        logging.error("%s", printable(" ".join(str(error).splitlines())))
    return 2
