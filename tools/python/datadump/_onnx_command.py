"""`datadump onnx`. It lies outside the subpackage, so that it can give help where the extra is not installed."""

from __future__ import annotations

import argparse
import dataclasses
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from datadump._errors import printable

if TYPE_CHECKING:
    from datadump.onnx import ModelDump

_EXAMPLES = """\
Examples:
  datadump onnx model.onnx inputs.npz -o golden
  datadump onnx model.onnx input_ids=ids.npy attention_mask=mask.npy -o golden
  datadump onnx model.onnx --random --dim batch_size=2 -o golden
  datadump onnx quantized.onnx inputs.npz --original model.onnx -o quantized"""

_LINES_SHOWN = 10


def main(arguments: Sequence[str]) -> int:
    parser = _parser()
    flags = parser.parse_intermixed_args(arguments)
    if flags.dim and not flags.random:
        parser.error("--dim needs --random")
    result = _dump(flags)
    print(json.dumps(dataclasses.asdict(result)) if flags.json else _summary(result))
    _warn(result.notes)
    _warn([f"cannot reach {each}" for each in result.unreachable])
    return 1 if result.report.overflows else 0


def _dump(flags: argparse.Namespace) -> ModelDump:
    from datadump.onnx import dump, random_inputs
    from datadump.onnx._inputs import read_steps

    steps = read_steps(flags.inputs, flags.model)
    if flags.random:
        steps = [random_inputs(flags.model, dict(flags.dim), seed) | step for seed, step in enumerate(steps)]
    options = {"config": flags.config, "original": flags.original, "name": flags.name, "first_step": flags.step}
    return dump(flags.model, steps, flags.output, **options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "datadump onnx",
        description="Run an ONNX model on the CPU, and dump every node's inputs and outputs as a golden run.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="the .onnx file; any external data lies beside it")
    add(
        "inputs",
        metavar="INPUT",
        nargs="*",
        default=[],
        help="NAME=FILE.npy, NAME.npy, a .pb, or an .npz for each step",
    )
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="a new or empty directory to dump into")
    add("--random", action="store_true", help="make up the inputs that are not given, the same each time")
    add("--dim", metavar="NAME=N", type=_dimension, action="append", default=[], help="a dynamic size for --random")
    add("--original", metavar="FILE", type=Path, help="the model that this is a quantised or converted copy of")
    add("--config", metavar="FILE", type=Path, help="dump only what this acl.json selects")
    add("--name", default="model", help="the model's name, in directories and in an acl.json (default: model)")
    add("--step", metavar="N", type=_count, default=0, help="the number of the first step (default: 0)")
    add("--json", action="store_true", help="print the result as JSON")
    return parser


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    return name, _count(size)


def _summary(result: ModelDump) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count} {noun}{'' if count == 1 else 's'}"

    report = result.report
    where = f" in {report.directory}" if report.files and report.directory else ""
    line = (
        f"{counted(report.files, 'file')} of {counted(result.nodes, 'node')} and {counted(result.steps, 'step')}{where}"
    )
    overflows = f"; {counted(report.overflows, 'overflow')}, the first in {report.first_overflow}"
    return printable(line + (overflows if report.overflows else ""))


def _warn(lines: Sequence[str]) -> None:
    sys.stdout.flush()
    for line in lines[:_LINES_SHOWN]:
        logging.warning("%s", printable(line))
    if len(lines) > _LINES_SHOWN:
        logging.warning("and %d more like these; --json lists them", len(lines) - _LINES_SHOWN)
