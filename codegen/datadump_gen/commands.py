"""What each command of datadump-gen does. Each returns the exit status, or raises what cli.main() reports."""

import argparse
import mmap
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

from . import codec
from . import model as m
from .breaking import Change, Impact, compare
from .breaking.allowances import Allowance
from .checks.names import namespace_warning
from .codec import DescriptionError, MessageError, find_message
from .codec.files import encode_file
from .codec.image import Extent, read_messages
from .codec.listing import listing
from .codec.values import Sighting
from .diagnostics import UsageError, printable
from .fixtures import MANIFEST, listed_files, make_fixtures
from .frontend import load_schema, load_schemas, with_imports
from .frontend.lists import read_list
from .output import depfile_text, json_text
from .writing import IsOurs, can_have_stamp, has_banner, write_files

STANDARD_STREAM = Path("-")


def tell(message: object) -> None:
    print(f"datadump-gen: {printable(str(message))}", file=sys.stderr)


def _read(path: Path) -> bytes:
    return sys.stdin.buffer.read() if path == STANDARD_STREAM else path.read_bytes()


def _read_image(path: Path) -> bytes:
    """Mapped, since only a few bytes of a memory image may be wanted."""
    if path == STANDARD_STREAM or not path.is_file() or not path.stat().st_size:
        return _read(path)
    with path.open("rb") as file:
        return cast(bytes, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _write(path: Path, content: bytes, inputs: list[Path], is_ours: IsOurs) -> None:
    if path == STANDARD_STREAM:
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
            tell(f"note: the protobuf messages and FlatBuffers tables of {schema.path} have no C codec")
        elif args.language != "c" and (warning := namespace_warning(schema)):
            tell(f"warning: {schema.path}: {warning}")
    return named


def generate(args: argparse.Namespace) -> int:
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


def check(args: argparse.Namespace) -> int:
    from . import backends

    named = _load_for_code(args)
    if args.language == "c":
        backends.c_files(with_imports(named))
    return 0


def docs(args: argparse.Namespace) -> int:
    from . import backends

    named = load_schemas(args.schemas, args.include)
    write_files(_inside(args.output, backends.reference_files(with_imports(named))), _paths(named), has_banner)
    return 0


def _encoded(schema: m.Schema, path: Path, type_: str | None) -> bytes:
    try:
        return encode_file(schema, path, _read(path), type_)
    except (DescriptionError, MessageError) as error:
        raise UsageError(f"{path}: {error}") from None


def encode(args: argparse.Namespace) -> int:
    schema = load_schema(args.schema, args.include)
    if args.output == STANDARD_STREAM and sys.stdout.isatty():
        raise UsageError("binary output would garble the terminal; name a file with -o")

    def is_earlier_message(path: Path, content: bytes) -> bool:
        """So that a build can encode again on a file system without extended attributes."""
        try:
            return not can_have_stamp(path) and codec.decode(schema, content, args.type) is not None
        except MessageError:
            return False

    _write(args.output, _encoded(schema, args.file, args.type), [args.file, *_paths([schema])], is_earlier_message)
    return 0


def decode(args: argparse.Namespace) -> int:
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


def fixtures(args: argparse.Namespace) -> int:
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
        tell(f"note: found no message that breaks only this rule: {rule}")
    valid, table = sum(each.valid for each in made.fixtures), args.output / list(files)[-1]
    tell(f"{valid} valid and {len(made.fixtures) - valid} invalid messages are listed in {table}")
    return 0


def _listed(option: str, given: list[str], files: list[Path]) -> list[tuple[str, str]]:
    """The values of an option and the lines of its files, each with where it stands."""
    return [*((each, option) for each in given), *(each for path in files for each in read_list(path))]


def _load_side(path: Path, other: Path, include: list[Path]) -> m.Schema | list[m.Schema]:
    """One side of a comparison. A lone copy of a file borrows the imports of the other side."""
    if path.is_dir():
        if not (files := sorted(each for each in path.iterdir() if each.suffix in (".yaml", ".yml"))):
            raise UsageError(f"{path} holds no .yaml file")
        return load_schemas(files, include)
    return load_schema(path, [*include, other.parent])


def breaking(args: argparse.Namespace) -> int:
    if args.old.exists() and args.new.exists() and args.old.is_dir() != args.new.is_dir():
        raise UsageError("compare a file with a file, or a directory with a directory")
    old, new = _load_side(args.old, args.new, args.include), _load_side(args.new, args.old, args.include)
    if isinstance(old, m.Schema) and isinstance(new, m.Schema):
        old_imports, new_imports = ({each.path.resolve() for each in side.closure[:-1]} for side in (old, new))
        if shared := ", ".join(sorted(path.name for path in old_imports & new_imports)):
            tell(f"note: both sides import the same {shared}; to see changes there too, compare two directories")
    allowed = {Allowance.parse(*each) for each in _listed("--allow", args.allow, args.allow_file)}
    return _report_changes(compare(old, new), allowed, args)


def _report_changes(changes: list[Change], allowed: set[Allowance], args: argparse.Namespace) -> int:
    rows = [(each, Allowance.of(each) in allowed) for each in changes]
    if args.json:
        text = json_text([each.as_json() | {"allowed": is_allowed} for each, is_allowed in rows])
    else:
        text = "".join(f"{each}{' (allowed)' * is_allowed}\n" for each, is_allowed in rows)
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    for unused in sorted(map(str, allowed - set(map(Allowance.of, changes)))):
        tell(f"note: {unused} is allowed, but there is no such change")
    counts = Counter("allowed" if is_allowed else each.impact.value for each, is_allowed in rows)
    tell(", ".join(f"{count} {name}" for name, count in counts.items()) or "no changes")
    failing = {impact for impact in Impact if impact.is_break or (args.strict and impact is Impact.CAUTION)}
    first = next((each for each, is_allowed in rows if each.impact in failing and not is_allowed), None)
    if first:
        tell(f"to accept a change, name it as in: --allow {shlex.quote(str(Allowance.of(first)))}")
    return int(first is not None)


def conform(args: argparse.Namespace) -> int:
    from . import backends
    from .conform import conform as held_against

    schema = load_schema(args.schema, args.include)
    flags = [*(f"-I{each}" for each in args.include), *(f"-D{each}" for each in args.define)]
    language = "c++" if args.language == "cpp" else args.language
    pairs = _listed("--map", args.map, args.map_file)
    result = held_against(schema, args.header, pairs, language=language, command=args.compiler, flags=flags)
    differences, unpaired = result.differences, result.unpaired
    if args.json:
        rows = {"differences": [e.as_json() for e in differences], "unpaired": [e.as_json() for e in unpaired]}
        text = json_text({"compared": len(result.claims), **rows})
    else:
        text = "".join(f"{each}\n" for each in (*differences, *unpaired))
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    if not result.claims:
        raise UsageError(f"nothing in {args.schema} has a partner in {args.header}; pair names with --map Ours=Theirs")
    if args.asserts:
        asserts = backends.asserts_file(schema, result.claims, os.path.relpath(args.header, args.asserts.parent))
        write_files({args.asserts: asserts}, [args.header, *_paths([schema])], has_banner)
    sides = Counter(each.side for each in unpaired)
    lonely = f"; without a partner: {sides['schema']} in the schema, {sides['header']} in the header" * bool(unpaired)
    tell(f"{len(differences)} of {len(result.claims)} sizes, offsets, bit positions and values differ{lonely}")
    return int(
        bool(differences) or (args.strict and any(each.side == "schema" and each.is_member for each in unpaired))
    )


def json_schema(args: argparse.Namespace) -> int:
    from .backends.json_schema import json_schema as described

    title = f'"title": "{described()["title"]}"'.encode()
    _write(args.output, json_text(described()).encode(), [], lambda _, content: title in content[:200])
    return 0
