"""The datadump-gen command. Exit status: 0 fine, 1 a finding, 2 the job could not be done."""

import argparse
import gc
import os
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from . import __version__
from . import model as m
from .backends import fuzzer_files, reference_files, source_files
from .breaking import Impact, compare
from .codec import DescriptionError, MessageError, decode
from .codec.files import encode_file
from .diagnostics import SchemaError, UsageError, printable
from .fixtures import MANIFEST, listed_files, make_fixtures
from .frontend import load_schema, load_schemas, with_imports
from .output import json_text, write_depfile, write_files, write_if_changed

_STANDARD_STREAM = Path("-")
_EPILOG = """examples:
  datadump-gen generate png.yaml -o code
  datadump-gen decode png.yaml dot.png
  datadump-gen encode --help

Exit status: 0 fine, 1 a breaking change, 2 the job could not be done."""


def _tell(message: object) -> None:
    print(f"datadump-gen: {printable(str(message))}", file=sys.stderr)


def _read(path: Path) -> bytes:
    return sys.stdin.buffer.read() if path == _STANDARD_STREAM else path.read_bytes()


def _write(path: Path, content: bytes) -> None:
    if path == _STANDARD_STREAM:
        sys.stdout.buffer.write(content)
    else:
        write_if_changed(path, content)


def _generate(args: argparse.Namespace) -> int:
    named = load_schemas(args.schemas, args.include)
    schemas = with_imports(named)
    files = source_files(schemas) | (fuzzer_files(named) if args.fuzzers else {})
    write_files(args.output, files)
    if args.depfile:
        write_depfile(args.depfile, args.output / next(iter(files)), [schema.path for schema in schemas])
    return 0


def _check(args: argparse.Namespace) -> int:
    load_schemas(args.schemas, args.include)
    return 0


def _docs(args: argparse.Namespace) -> int:
    write_files(args.output, reference_files(with_imports(load_schemas(args.schemas, args.include))))
    return 0


def _encode(args: argparse.Namespace) -> int:
    schema = load_schema(args.schema, args.include)
    if args.output == _STANDARD_STREAM and sys.stdout.isatty():
        raise UsageError("binary output would garble the terminal; name a file with -o")
    try:
        _write(args.output, encode_file(schema, args.file, _read(args.file), args.type))
    except (DescriptionError, MessageError) as error:
        raise UsageError(f"{args.file}: {error}") from None
    return 0


def _decode(args: argparse.Namespace) -> int:
    schema = load_schema(args.schema, args.include)
    try:
        _write(args.output, json_text(decode(schema, _read(args.blob), args.type)).encode())
    except MessageError as error:
        raise UsageError(f"{args.blob}: {error} [{error.kind}]") from None
    return 0


def _fixtures(args: argparse.Namespace) -> int:
    made = make_fixtures(load_schema(args.schema, args.include), args.type)
    files = made.files()
    outdated = listed_files(args.output) - files.keys()
    write_files(args.output, files)
    for name in outdated:
        (args.output / name).unlink(missing_ok=True)
    for rule in made.uncovered:
        _tell(f"note: found no message that breaks only this rule: {rule}")
    valid = sum(each.valid for each in made.fixtures)
    _tell(f"{valid} valid and {len(made.fixtures) - valid} invalid messages are listed in {args.output / MANIFEST}")
    return 0


def _load_side(path: Path, other: Path, include: list[Path]) -> m.Schema | list[m.Schema]:
    """One side of a comparison. A lone copy of a file borrows the imports of the other side."""
    if path.is_dir():
        if not (files := sorted(each for each in path.iterdir() if each.suffix in (".yaml", ".yml"))):
            raise UsageError(f"{path} holds no .yaml file")
        return load_schemas(files, include)
    return load_schema(path, [*include, other.parent])


def _breaking(args: argparse.Namespace) -> int:
    if args.old.exists() and args.new.exists() and args.old.is_dir() != args.new.is_dir():
        raise UsageError("compare a file with a file, or a directory with a directory")
    old, new = _load_side(args.old, args.new, args.include), _load_side(args.new, args.old, args.include)
    if isinstance(old, m.Schema) and isinstance(new, m.Schema):
        old_imports, new_imports = ({each.path.resolve() for each in side.closure[:-1]} for side in (old, new))
        if shared := ", ".join(sorted(path.name for path in old_imports & new_imports)):
            _tell(f"note: both sides import the same {shared}; to see changes there too, compare two directories")
    changes = compare(old, new)
    text = json_text([each.as_json() for each in changes]) if args.json else "".join(f"{each}\n" for each in changes)
    _write(_STANDARD_STREAM, text.encode())
    sys.stdout.flush()
    counts = Counter(each.impact for each in changes)
    _tell(", ".join(f"{count} {impact.value}" for impact, count in counts.items()) or "no changes")
    return int(any(impact.is_break or (args.strict and impact is Impact.CAUTION) for impact in counts))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="datadump-gen",
        description="Turns YAML schemas of binary formats into C++ codecs, C headers, fixtures and\ndocuments.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int], summary: str, *examples: str) -> argparse.ArgumentParser:
        name = run.__name__.lstrip("_")
        sub = commands.add_parser(
            name,
            help=summary,
            description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}."),
            epilog="\n".join(["examples:", *(f"  datadump-gen {name} {example}" for example in examples)]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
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

    sub = command(_generate, "write the C++ and C of schemas and their imports", "schema/*.yaml -o generated")
    to_directory(of_schemas(sub))
    sub.add_argument("--depfile", type=Path, metavar="FILE", help="also list what the output depends on")
    sub.add_argument("--fuzzers", action="store_true", help="also write a libFuzzer target for each message")

    of_schemas(command(_check, "report the mistakes in schemas", "schema/*.yaml", "draft.yaml -I schema"))

    summary = "turn a YAML or JSON description into a message, computing its constants, counts and lengths"
    sub = of_message(
        command(_encode, summary, "png.yaml dot.yaml -o dot.png", "png.yaml - --type Header -o head.bin < head.json")
    )
    sub.add_argument("file", type=Path, metavar="FILE", help="what it leaves out is 0, empty or absent; - for stdin")
    sub.add_argument("-o", "--output", required=True, type=Path, metavar="BLOB", help="- for stdout")

    sub = of_message(command(_decode, "print a message as JSON that encode takes back", "png.yaml dot.png"))
    sub.add_argument("blob", type=Path, metavar="BLOB", help="- for stdin")
    sub.add_argument("-o", "--output", default=_STANDARD_STREAM, type=Path, metavar="FILE", help="by default stdout")
    sub.add_argument("--json", action="store_true", help="the default, and the only form")

    summary = "write valid messages, one invalid message for each rule, and a manifest of the expected errors"
    to_directory(of_message(command(_fixtures, summary, "png.yaml -o fixtures")))

    summary = "tell wire, ABI and source breaks from safe changes"
    sub = command(_breaking, summary, "<(git show HEAD:png.yaml) png.yaml", "released/schema schema --json")
    sub.add_argument("old", type=Path, metavar="OLD", help="a schema, or a directory of them")
    sub.add_argument("new", type=Path, metavar="NEW", help="an import missing on one side is taken from the other")
    sub.add_argument("--json", action="store_true", help="print the changes as a JSON list")
    sub.add_argument("--strict", action="store_true", help="also fail if old readers refuse something new")

    to_directory(of_schemas(command(_docs, "write layout tables as Markdown", "schema/*.yaml -o docs/reference")))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # a large message is millions of objects, and none of them is garbage yet
    args = _parser().parse_args(argv)
    try:
        status = int(args.run(args))
        sys.stdout.flush()
    except SchemaError as error:
        print(error, file=sys.stderr)
    except UsageError as error:
        _tell(error)
    except BrokenPipeError:  # the reader has seen enough; Python would complain once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _tell(f"{error.filename or 'stdout'}: {error.strerror}")
    except KeyboardInterrupt:
        return 130
    else:
        return status
    return 2
