"""`datadump check`. It lies outside the subpackage, so that it can give help where the extra is not installed."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from datadump._errors import printable
from datadump._filters import Filters, native_filter

_EPILOG = """\
Exit status 1 for an operator that computes wrongly, or one that cannot be run again.

Examples:
  datadump check npu_dumps model.onnx --html report.html
  datadump check npu_dumps model.onnx --graph model.json --extract culprit"""


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    flags = parser.parse_args(arguments)
    filters = Filters(op=flags.op, op_type=flags.type, model=flags.model_name)
    filters.update({"step": _joined(flags.step), "device": _joined(flags.device)})
    try:
        native_filter(filters)
    except ValueError as error:
        parser.error(printable(f"--{error}"))
    from datadump.onnx._check import Checker

    checker = Checker(
        flags.run,
        flags.model,
        flags.graph,
        flags.csv,
        flags.html,
        filters,
        flags.allow_unpaired,
        flags.exclude,
        is_command=True,
    )
    return checker.run(flags.extract).print(flags.json, flags.all, flags.explain)


def _joined(lists: Sequence[str] | None) -> str | None:
    return None if lists is None else ",".join(lists)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "datadump check",
        description="Run each dumped operator again on its own inputs, and name the one that computes wrongly.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help="the dumps to check")
    add("model", metavar="MODEL", type=Path, help="the .onnx file that was compiled for the run")
    add("--graph", metavar="FILE", type=Path, help="the compiled model as JSON, to find the nodes of fused operators")
    add("--extract", metavar="DIR", type=Path, help="write a reproducer of the culprit into a new or empty directory")
    add("--allow-unpaired", action="store_true", help="do not fail for an operator that cannot be run again")
    add("--csv", metavar="FILE", type=Path, help="write every tensor's metrics")
    add("--html", metavar="FILE", type=Path, help="write a report that shows the evidence")
    text = "show the rules that applied to the operator that is named, or to these"
    add("--explain", metavar="OP", nargs="?", const=b"", type=os.fsencode, help=text)
    add("--all", action="store_true", help="list every tensor, also those that match")
    add("--op", metavar="GLOB", action="append", help="only operators with this name")
    add("--type", metavar="GLOB", action="append", help="only operators of this type")
    add("--model", metavar="GLOB", dest="model_name", action="append", help="only the dumps of this model")
    add("--step", metavar="LIST", action="append", help="only these steps, such as 0,5,10-20")
    add("--device", metavar="LIST", action="append", help="only these devices")
    add("--exclude", metavar="GLOB", action="append", default=[], help="neither show nor blame these operators")
    add("--json", action="store_true", help="print the result as JSON")
    return parser
