"""The datadump-gen command. Exit status: 0 fine, 1 a finding, 2 the job could not be done."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import __version__
from .backends import source_files
from .diagnostics import SchemaError, printable
from .frontend import load_schemas, with_imports
from .output import write_depfile, write_files


def _generate(args: argparse.Namespace) -> int:
    schemas = with_imports(load_schemas(args.schemas))
    files = source_files(schemas)
    write_files(args.output, files)
    if args.depfile:
        write_depfile(args.depfile, args.output / next(iter(files)), [schema.path for schema in schemas])
    return 0


def _check(args: argparse.Namespace) -> int:
    load_schemas(args.schemas)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="datadump-gen", description="Generates code from schemas of binary formats.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    generate = commands.add_parser("generate", help="write the C++ and C of schemas and their imports")
    generate.add_argument("schemas", nargs="+", type=Path, metavar="SCHEMA")
    generate.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    generate.add_argument("--depfile", type=Path, metavar="FILE", help="also list what the output depends on")
    generate.set_defaults(run=_generate)

    check = commands.add_parser("check", help="report the mistakes in schemas")
    check.add_argument("schemas", nargs="+", type=Path, metavar="SCHEMA")
    check.set_defaults(run=_check)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        return int(args.run(args))
    except SchemaError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(printable(f"datadump-gen: {error.filename}: {error.strerror}"), file=sys.stderr)
    return 2
