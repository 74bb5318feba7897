"""Read, record, scan and compare tensor dumps.

    run = datadump.open_run("dumps")
    x = run.tensor("conv1", "output.0").numpy()
    print(datadump.scan("dumps"))
    print(datadump.compare("dumps", "golden"))

`datadump.onnx` makes a golden run from an ONNX model, and `datadump.torch` captures and checks a PyTorch model.
"""

import importlib
from types import ModuleType

from datadump._analysis import compare, scan
from datadump._errors import DumpWarning, Error
from datadump._filters import Filters
from datadump._jobs import JobComparison, JobScan, RankFinding
from datadump._native import version as __version__
from datadump._recorder import Recorder
from datadump._recording import RecorderReport
from datadump._records import (
    ComparedTensor,
    Element,
    Fault,
    FlaggedTensor,
    Followed,
    Metrics,
    Operand,
    Operator,
    Overflow,
    Request,
    Saturation,
    Statistics,
    Suspect,
    TensorStatistics,
    TraceEntry,
)
from datadump._results import Comparison, Scan, Summary
from datadump._run import Run, Tensor, Tensors, open_run

__all__ = [
    "ComparedTensor",
    "Comparison",
    "DumpWarning",
    "Element",
    "Error",
    "Fault",
    "Filters",
    "FlaggedTensor",
    "Followed",
    "JobComparison",
    "JobScan",
    "Metrics",
    "Operand",
    "Operator",
    "Overflow",
    "RankFinding",
    "Recorder",
    "RecorderReport",
    "Request",
    "Run",
    "Saturation",
    "Scan",
    "Statistics",
    "Summary",
    "Suspect",
    "Tensor",
    "TensorStatistics",
    "Tensors",
    "TraceEntry",
    "__version__",
    "compare",
    "open_run",
    "scan",
]


def __getattr__(name: str) -> ModuleType:
    """Imports an extra when it is first used."""
    if name not in ("onnx", "torch"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
