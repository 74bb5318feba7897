"""The datadump-gen command. Exit status: 0 fine, 1 a finding, 2 the job could not be done."""

import argparse
import gc
import os
import re
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from . import __version__, commands
from .commands import STANDARD_STREAM, tell
from .diagnostics import SchemaError, UsageError, printable

_EPILOG = """examples:
  datadump-gen generate png.yaml -o code
  datadump-gen decode png.yaml dot.png
  datadump-gen encode --help

Exit status: 0 fine, 1 a breaking change or a difference, 2 the job could not be done."""


def _whole_number(text: str) -> int:
    """Decimal, or hexadecimal as a debugger prints it."""
    if not re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}", text):
        raise argparse.ArgumentTypeError(f"'{printable(text)}' is not a number like 64 or 0x40")
    return int(text, 10 if text.isdigit() else 16)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="datadump-gen",
        description="Turns YAML schemas of binary formats into C++ and C codecs, fixtures and documents.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int], summary: str, *examples: str) -> argparse.ArgumentParser:
        name = run.__name__.replace("_", "-")
        sub = subparsers.add_parser(
            name,
            help=summary,
            description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}."),
            epilog="\n".join(["examples:", *(f"  datadump-gen {name} {example}" for example in examples)]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if run is not commands.json_schema:
            where = "where to look for an import that is not beside the file that names it"
            sub.add_argument("-I", "--include", action="append", default=[], type=Path, metavar="DIR", help=where)
        sub.set_defaults(run=run)
        return sub

    def of_schemas(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("schemas", nargs="+", type=Path, metavar="SCHEMA")
        return sub

    def of_message(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("schema", type=Path, metavar="SCHEMA")
        sub.add_argument("--type", metavar="STRUCT", help="by default the schema's root, or its only message")
        return sub

    def to_directory(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="created if it is missing")
        return sub

    def in_language(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        which = "C++20 by default; c is freestanding C99, which C++17 can use too"
        sub.add_argument("--language", type=str.lower, choices=["c++", "cpp", "c"], default="c++", help=which)
        return sub

    examples = "schema/*.yaml -o generated", "png.yaml --language c -o firmware"
    sub = to_directory(
        in_language(of_schemas(command(commands.generate, "write the code of schemas and their imports", *examples)))
    )
    sub.add_argument("--depfile", type=Path, metavar="FILE", help="also list what the output depends on")
    sub.add_argument("--fuzzers", action="store_true", help="also write a libFuzzer target for each message")

    in_language(
        of_schemas(command(commands.check, "report the mistakes in schemas", "schema/*.yaml", "draft.yaml -I schema"))
    )

    summary = "turn a YAML or JSON description into a message, computing its constants, counts and lengths"
    sub = of_message(
        command(
            commands.encode, summary, "png.yaml dot.yaml -o dot.png", "png.yaml - --type Header -o head.bin < head.json"
        )
    )
    sub.add_argument("file", type=Path, metavar="FILE", help="what it leaves out is 0, empty or absent; - for stdin")
    sub.add_argument("-o", "--output", required=True, type=Path, metavar="BLOB", help="- for stdout")

    summary = "print a message as JSON that encode takes back"
    sub = of_message(
        command(
            commands.decode, summary, "png.yaml dot.png --annotate", "nvme.yaml memory.bin --offset 0x4000 --count 16"
        )
    )
    sub.add_argument("blob", type=Path, metavar="BLOB", help="- for stdin")
    sub.add_argument("-o", "--output", default=STANDARD_STREAM, type=Path, metavar="FILE", help="by default stdout")
    sub.add_argument("--json", action="store_true", help="the default")
    sub.add_argument("--annotate", action="store_true", help="print a hex dump with the fields, up to any error")
    sub.add_argument(
        "--offset", type=_whole_number, metavar="N", help="start at this byte, and ignore what follows the message"
    )
    sub.add_argument("--repeat", action="store_true", help="read a list of messages, to the end of the file")
    sub.add_argument("--count", type=_whole_number, metavar="N", help="read a list of this many")

    summary = "write valid messages, one invalid message for each rule, and a manifest of the expected errors"
    sub = to_directory(
        of_message(
            command(commands.fixtures, summary, "png.yaml -o fixtures", "png.yaml --base dot.png --as c -o tests")
        )
    )
    sub.add_argument(
        "--base", type=Path, metavar="FILE", help="vary this message: bytes, or a .yaml or .json description"
    )
    sub.add_argument(
        "--random", type=_whole_number, default=0, metavar="N", help="add so many valid messages, drawn at random"
    )
    sub.add_argument("--seed", type=_whole_number, default=0, metavar="N", help="of --random; by default 0")
    sub.add_argument(
        "--as", dest="form", type=str.lower, choices=["files", "c"], default="files", help="c: one table in C source"
    )

    summary = "tell wire, ABI and source breaks from safe changes"
    sub = command(commands.breaking, summary, "<(git show HEAD:png.yaml) png.yaml", "released/schema schema --json")
    sub.add_argument("old", type=Path, metavar="OLD", help="a schema, or a directory of them")
    sub.add_argument("new", type=Path, metavar="NEW", help="an import missing on one side is taken from the other")
    sub.add_argument("--json", action="store_true", help="print the changes as a JSON list")
    sub.add_argument("--strict", action="store_true", help="also fail if old readers refuse something new")
    sub.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="RULE:PLACE",
        help="accept one change, such as tag-removed:Tags.title",
    )
    sub.add_argument(
        "--allow-file",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="the same, one a line; # starts a comment",
    )

    summary = "hold a schema against a C or C++ header: sizes, offsets, bit positions and values"
    examples = "png.yaml png.h --map Header=png_ihdr", "png.yaml png.h --map Header=png_ihdr --asserts png_asserts.h"
    sub = command(commands.conform, summary, *examples)
    sub.add_argument("schema", type=Path, metavar="SCHEMA")
    sub.add_argument("header", type=Path, metavar="HEADER", help="the compiler gets -I too")
    pairs = "pair two names, as in Task=rt_task, Task.id=tid or Mode=MODE_*"
    sub.add_argument("--map", action="append", default=[], metavar="OURS=THEIRS", help=pairs)
    listed = "the same, one a line; # starts a comment"
    sub.add_argument("--map-file", action="append", default=[], type=Path, metavar="FILE", help=listed)
    sub.add_argument("--asserts", type=Path, metavar="FILE", help="also write the checks as a header, for a build")
    sub.add_argument("--strict", action="store_true", help="also fail if a field or value of the schema has no partner")
    sub.add_argument("--json", action="store_true", help="print the result as JSON")
    sub.add_argument("--compiler", default="", metavar="COMMAND", help="with any flags; by default $CC or $CXX")
    sub.add_argument("-D", dest="define", action="append", default=[], metavar="MACRO", help="for the compiler")
    which = "by default C++, but C for a .h file that compiles as C"
    sub.add_argument("--language", type=str.lower, choices=["c++", "cpp", "c"], help=which)

    sub = command(commands.json_schema, "write a JSON Schema of the schema language, for editors", "-o schema.json")
    sub.add_argument("-o", "--output", default=STANDARD_STREAM, type=Path, metavar="FILE", help="by default stdout")

    to_directory(
        of_schemas(command(commands.docs, "write layout tables as Markdown", "schema/*.yaml -o docs/reference"))
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(10_000_000)  # a large message is millions of objects, and none of them is garbage yet
    args = _parser().parse_args(argv)
    try:
        status = int(args.run(args))
        sys.stdout.flush()
    except SchemaError as error:
        print(error, file=sys.stderr)
    except UsageError as error:
        tell(error)
    except BrokenPipeError:  # the reader has seen enough; Python would complain once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        tell(f"{error.filename or 'stdout'}: {error.strerror}")
    except KeyboardInterrupt:
        return 130
    else:
        return status
    return 2
