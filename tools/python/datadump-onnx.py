"""What `datadump onnx` and `check` start. Python looks beside a script first, and so finds the package with it."""

import signal
import sys

try:
    from datadump._commands import main
except ImportError as error:
    remedy = "name the Python that it was built for in DATADUMP_PYTHON"
    print(f"datadump: error: {sys.executable} cannot import datadump ({error}): {remedy}", file=sys.stderr)
    sys.exit(2)

for each in signal.SIGINT, signal.SIGPIPE:  # they end it quietly, as they do the other commands
    signal.signal(each, signal.SIG_DFL)
sys.exit(main(sys.argv[1:]))
