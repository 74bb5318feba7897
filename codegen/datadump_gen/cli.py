"""The datadump-gen command. Exit status: 0 fine, 1 a finding, 2 the job could not be done."""

import argparse
import gc
import mmap
import os
import re
import shlex
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

from . import __version__
from . import model as m
from .breaking import Change, Impact, compare
from .breaking.allowances import Allowance, read_allowances
from .checks.names import namespace_warning
from .codec import DescriptionError, MessageError, decode, find_message
from .codec.files import encode_file
from .codec.image import Extent, read_messages
from .codec.listing import listing
from .codec.values import Sighting
from .diagnostics import SchemaError, UsageError, printable
from .fixtures import MANIFEST, listed_files, make_fixtures
from .frontend import load_schema, load_schemas, with_imports
from .output import depfile_text, json_text
from .writing import IsOurs, can_have_stamp, has_banner, write_files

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


def _read_image(path: Path) -> bytes:
    """Mapped, since only a few bytes of a memory image may be wanted."""
    if path == _STANDARD_STREAM or not path.is_file() or not path.stat().st_size:
        return _read(path)
    with path.open("rb") as file:
        return cast(bytes, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _write(path: Path, content: bytes, inputs: list[Path], is_ours: IsOurs) -> None:
    if path == _STANDARD_STREAM:
        sys.stdout.buffer.write(content)
    else:
        write_files({path: content}, inputs, is_ours)


def _has_no_sign(_path: Path, _content: bytes) -> bool:
    """For an output that looks like a file of the user's. Only its stamp can tell."""
    return False


def _paths(schemas: Iterable[m.Schema]) -> list[Path]:
    return [schema.path for schema in with_imports(schemas)]


def _inside(directory: Path, files: Mapping[str, str | bytes]) -> dict[Path, str | bytes]:
    return {directory / name: content for name, content in files.items()}


def _load_for_code(args: argparse.Namespace) -> list[m.Schema]:
    named = load_schemas(args.schemas, args.include)
    for schema in with_imports(named):
        if args.language == "c" and (schema.protobuf or schema.flatbuffers):
            _tell(f"note: the protobuf messages and FlatBuffers tables of {schema.path} have no C codec")
        elif args.language != "c" and (warning := namespace_warning(schema)):
            _tell(f"warning: {schema.path}: {warning}")
    return named


def _generate(args: argparse.Namespace) -> int:
    from . import backends  # only here and below: Jinja2 takes longer to load than most messages take to decode

    named = _load_for_code(args)
    if args.language == "c":
        files = backends.c_files(with_imports(named)) | backends.c_fuzzer_files(named if args.fuzzers else [])
        own = [f"{backends.c_names.file_stem(schema)}{suffix}" for schema in named for suffix in (".h", ".c")]
    else:
        files = backends.source_files(with_imports(named)) | backends.fuzzer_files(named if args.fuzzers else [])
        own = [f"{schema.path.stem}{suffix}" for schema in named for suffix in (".hpp", ".cpp")]
    outputs = _inside(args.output, files)
    if args.depfile:
        outputs[args.depfile] = depfile_text([args.output / name for name in dict.fromkeys(own)], _paths(named))

    def is_ours(path: Path, content: bytes) -> bool:
        return b"datadump_gen/cli.py" in content if path == args.depfile else has_banner(path, content)

    write_files(outputs, _paths(named), is_ours)
    return 0


def _check(args: argparse.Namespace) -> int:
    from . import backends

    named = _load_for_code(args)
    if args.language == "c":
        backends.c_files(with_imports(named))
    return 0


def _docs(args: argparse.Namespace) -> int:
    from . import backends

    named = load_schemas(args.schemas, args.include)
    write_files(_inside(args.output, backends.reference_files(with_imports(named))), _paths(named), has_banner)
    return 0


def _encoded(schema: m.Schema, path: Path, type_: str | None) -> bytes:
    try:
        return encode_file(schema, path, _read(path), type_)
    except (DescriptionError, MessageError) as error:
        raise UsageError(f"{path}: {error}") from None


def _encode(args: argparse.Namespace) -> int:
    schema = load_schema(args.schema, args.include)
    if args.output == _STANDARD_STREAM and sys.stdout.isatty():
        raise UsageError("binary output would garble the terminal; name a file with -o")

    def is_earlier_message(path: Path, content: bytes) -> bool:
        """So that a build can encode again on a file system without extended attributes."""
        try:
            return not can_have_stamp(path) and decode(schema, content, args.type) is not None
        except MessageError:
            return False

    _write(args.output, _encoded(schema, args.file, args.type), [args.file, *_paths([schema])], is_earlier_message)
    return 0


def _decode(args: argparse.Namespace) -> int:
    """What was read before an error is still printed, with --annotate or --repeat."""
    schema = load_schema(args.schema, args.include)
    message = find_message(schema, args.type)
    inputs = [args.blob, *_paths([schema])]
    extent = Extent(args.offset, args.repeat or args.count is not None, args.count)
    data = _read(args.blob) if extent == Extent() else _read_image(args.blob)
    seen: list[Sighting] | None = [] if args.annotate else None
    described, failure = [], None
    try:
        for each in read_messages(message, data, extent, seen):
            described.append(each)
    except MessageError as error:
        failure = error
    if seen is not None:
        text = "".join(f"{line}\n" for line in listing(data, args.offset or 0, seen, failure))
        _write(args.output, text.encode(), inputs, _has_no_sign)
    elif described or not failure:
        _write(args.output, json_text(described if extent.repeat else described[0]).encode(), inputs, _has_no_sign)
    if failure:
        sys.stdout.flush()
        raise UsageError(f"{args.blob}: {failure} [{failure.kind}]")
    return 0


def _fixtures(args: argparse.Namespace) -> int:
    from . import backends

    schema = load_schema(args.schema, args.include)
    base = None
    if args.base:
        is_text = args.base.suffix.lower() in (".yaml", ".yml", ".json")
        base = _encoded(schema, args.base, args.type) if is_text else _read(args.base)
    try:
        made = make_fixtures(schema, args.type, base=base, random_count=args.random, seed=args.seed)
    except MessageError as error:
        advice = "a description must be named .yaml or .json"
        raise UsageError(
            f"{args.base}: {error} [{error.kind}]; the base must be a valid message, and {advice}"
        ) from None
    files: Mapping[str, str | bytes] = made.files()
    earlier = listed_files(args.output)
    outdated = [args.output / name for name in earlier - files.keys()]
    if args.form == "c":
        files, outdated = backends.c_fixture_files(find_message(schema, args.type), made.fixtures), []

    def is_ours(path: Path, content: bytes) -> bool:
        return path.name in earlier or (path.name == MANIFEST and bool(earlier)) or has_banner(path, content)

    write_files(_inside(args.output, files), [*_paths([schema]), *filter(None, [args.base])], is_ours, outdated)
    for rule in made.uncovered:
        _tell(f"note: found no message that breaks only this rule: {rule}")
    valid, table = sum(each.valid for each in made.fixtures), args.output / list(files)[-1]
    _tell(f"{valid} valid and {len(made.fixtures) - valid} invalid messages are listed in {table}")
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
    allowed = [*map(Allowance.parse, args.allow), *(each for path in args.allow_file for each in read_allowances(path))]
    return _report_changes(compare(old, new), set(allowed), args)


def _report_changes(changes: list[Change], allowed: set[Allowance], args: argparse.Namespace) -> int:
    rows = [(each, Allowance.of(each) in allowed) for each in changes]
    if args.json:
        text = json_text([each.as_json() | {"allowed": is_allowed} for each, is_allowed in rows])
    else:
        text = "".join(f"{each}{' (allowed)' * is_allowed}\n" for each, is_allowed in rows)
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    for unused in sorted(map(str, allowed - set(map(Allowance.of, changes)))):
        _tell(f"note: {unused} is allowed, but there is no such change")
    counts = Counter("allowed" if is_allowed else each.impact.value for each, is_allowed in rows)
    _tell(", ".join(f"{count} {name}" for name, count in counts.items()) or "no changes")
    failing = {impact for impact in Impact if impact.is_break or (args.strict and impact is Impact.CAUTION)}
    first = next((each for each, is_allowed in rows if each.impact in failing and not is_allowed), None)
    if first:
        _tell(f"to accept a change, name it as in: --allow {shlex.quote(str(Allowance.of(first)))}")
    return int(first is not None)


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

    def in_language(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        which = "C++20 by default; c is freestanding C99, which C++17 can use too"
        sub.add_argument("--language", type=str.lower, choices=["c++", "cpp", "c"], default="c++", help=which)
        return sub

    examples = "schema/*.yaml -o generated", "png.yaml --language c -o firmware"
    sub = to_directory(
        in_language(of_schemas(command(_generate, "write the code of schemas and their imports", *examples)))
    )
    sub.add_argument("--depfile", type=Path, metavar="FILE", help="also list what the output depends on")
    sub.add_argument("--fuzzers", action="store_true", help="also write a libFuzzer target for each message")

    in_language(of_schemas(command(_check, "report the mistakes in schemas", "schema/*.yaml", "draft.yaml -I schema")))

    summary = "turn a YAML or JSON description into a message, computing its constants, counts and lengths"
    sub = of_message(
        command(_encode, summary, "png.yaml dot.yaml -o dot.png", "png.yaml - --type Header -o head.bin < head.json")
    )
    sub.add_argument("file", type=Path, metavar="FILE", help="what it leaves out is 0, empty or absent; - for stdin")
    sub.add_argument("-o", "--output", required=True, type=Path, metavar="BLOB", help="- for stdout")

    summary = "print a message as JSON that encode takes back"
    sub = of_message(
        command(_decode, summary, "png.yaml dot.png --annotate", "nvme.yaml memory.bin --offset 0x4000 --count 16")
    )
    sub.add_argument("blob", type=Path, metavar="BLOB", help="- for stdin")
    sub.add_argument("-o", "--output", default=_STANDARD_STREAM, type=Path, metavar="FILE", help="by default stdout")
    sub.add_argument("--json", action="store_true", help="the default")
    sub.add_argument("--annotate", action="store_true", help="print a hex dump with the fields, up to any error")
    sub.add_argument(
        "--offset", type=_whole_number, metavar="N", help="start at this byte, and ignore what follows the message"
    )
    sub.add_argument("--repeat", action="store_true", help="read a list of messages, to the end of the file")
    sub.add_argument("--count", type=_whole_number, metavar="N", help="read a list of this many")

    summary = "write valid messages, one invalid message for each rule, and a manifest of the expected errors"
    sub = to_directory(
        of_message(command(_fixtures, summary, "png.yaml -o fixtures", "png.yaml --base dot.png --as c -o tests"))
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
    sub = command(_breaking, summary, "<(git show HEAD:png.yaml) png.yaml", "released/schema schema --json")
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

    to_directory(of_schemas(command(_docs, "write layout tables as Markdown", "schema/*.yaml -o docs/reference")))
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
