"""Fuzzes each message of some schemas under ASan and UBSan, seeded with fixtures, and holds its three codecs together.

The C++ and the C codec answer every input. The Python codec is too slow for that, and answers the corpus that results.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from datadump_gen import MessageError, SchemaError, layout, load_schemas, make_fixtures
from datadump_gen import model as m
from datadump_gen.backends import c_files, c_fuzzer_files, c_names, fuzzer_files, fuzzer_name, source_files
from datadump_gen.codec import parser as python_parser
from datadump_gen.codec import text, writer
from datadump_gen.frontend import with_imports
from datadump_gen.writing import write_into

_COMPILER = [
    os.environ.get("FUZZ_CXX", "clang++"),
    "-g1",
    "-fsanitize=fuzzer,address,undefined",
    "-fno-sanitize-recover=all",
]

# One program for all messages, since each would cost a compilation. DATADUMP_FUZZ_MESSAGE chooses.
_MAIN = """\
#include <map>
#include <type_traits>

#include "fuzz_codecs.hpp"
{includes}
{targets}
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {{
  static const std::map<std::string, datadump::fuzz::Target*> targets{{{table}}};
  static const auto target = targets.at(std::getenv("DATADUMP_FUZZ_MESSAGE"));
  return target(data, size);
}}
"""
_TARGET = """\
namespace {name} {{
#define LLVMFuzzerTestOneInput {name}_entry
#include "{name}.cpp"
#undef LLVMFuzzerTestOneInput
}}
"""


def _main_source(schemas: list[m.Schema], messages: list[m.Message]) -> str:
    targets, table = [], []
    for message in messages:
        name, rewrite = fuzzer_name(message), c_names.function(message, "rewrite")
        targets.append(_TARGET.format(name=name))
        entry = f"{name}::{name}_entry"
        if isinstance(message, m.Struct):
            targets.append(f'extern "C" datadump::fuzz::Rewrite {rewrite};\n')
            entry = f"datadump::fuzz::compare<::{message.schema.namespace}::{message.name}, {entry}, {rewrite}>"
        table.append(f'{{"{name}", {entry}}}')
    includes = "".join(f'#include "{schema.path.stem}.cpp"\n' for schema in with_imports(schemas))
    return _MAIN.format(includes=includes, targets="".join(targets), table=", ".join(table))


def _build(schemas: list[m.Schema], messages: list[m.Message], directory: Path, optimisation: str) -> None:
    c_code = c_files(with_imports(schemas)) | c_fuzzer_files(schemas)
    write_into(directory / "c", c_code)
    write_into(directory, source_files(with_imports(schemas)) | fuzzer_files(schemas))
    write_into(directory, {"ddgen_main.cpp": _main_source(schemas, messages)})
    sources = [name for name in c_code if name.endswith(".c")]
    in_c = [*_COMPILER, optimisation, "-xc", "-std=c99", "-DDDGEN_NO_FUZZER_ENTRY", "-c", *sources]
    subprocess.run(in_c, cwd=directory / "c", check=True)
    objects = [f"c/{name.removesuffix('.c')}.o" for name in sources]
    in_cpp = [*_COMPILER, optimisation, "-std=c++20", "-I.", f"-I{Path(__file__).resolve().parent}", "ddgen_main.cpp"]
    subprocess.run([*in_cpp, *objects, "-o", "fuzzer"], cwd=directory, check=True)


def without_skipped_tags(description: text.Description) -> text.Description:
    """The C++ and C values of a run have no place for the unknown tags that it skips."""
    if isinstance(description, list):
        return [without_skipped_tags(item) for item in description]
    if not isinstance(description, dict):
        return description
    kept = {key: each for key, each in description.items() if not (key == text.UNKNOWN and isinstance(each, list))}
    return {key: without_skipped_tags(each) for key, each in kept.items()}


def _python_answer(message: m.Struct, data: bytes) -> bytes:
    try:
        description = text.describe(message, python_parser.parse(message, data))
    except MessageError as error:
        return f"{error.kind} {error.path} {error.offset}".encode()
    return b"ok " + writer.write(message, text.interpret(message, without_skipped_tags(description)))


def _run(message: m.Message, directory: Path, *options: str, **variables: str) -> subprocess.CompletedProcess[str]:
    name = fuzzer_name(message)
    # libFuzzer would reread its corpus by the clock, which a seeded pass must not depend on.
    command = ["./fuzzer", *options, "-reload=0", "-timeout=10", f"-artifact_prefix={name}.", f"{name}.corpus"]
    environment = os.environ | variables | {"DATADUMP_FUZZ_MESSAGE": name}
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace")


def _python_disagrees(message: m.Struct, directory: Path) -> str:
    replay = _run(message, directory, "-runs=0", DATADUMP_FUZZ_ANSWERS="1")
    if replay.returncode or not replay.stdout:
        return f"{replay.stderr}\nthe corpus could not be replayed"
    for line in replay.stdout.splitlines():
        data, answer = map(bytes.fromhex, line.split(":"))
        if (own := _python_answer(message, data)) != answer:
            return f"the codecs differ on {data.hex()}\nC++:    {answer!r}\nPython: {own!r}"
    return ""


def _fuzz(message: m.Message, directory: Path, limit: list[str]) -> bool:
    seeds = make_fixtures(message.schema, message.name).fixtures
    write_into(directory / f"{fuzzer_name(message)}.corpus", {seed.file: seed.data for seed in seeds})
    result = _run(message, directory, *limit)
    done = re.search(r"^Done (\d+) runs", result.stderr, re.MULTILINE)
    if result.returncode or not done:
        print(f"{result.stderr}\n{message.name}: FAILED; the input is in {directory}", file=sys.stderr)
        return False
    if isinstance(message, m.Struct) and (difference := _python_disagrees(message, directory)):
        print(f"{difference}\n{message.name}: FAILED", file=sys.stderr)
        return False
    print(f"{message.name}: {int(done[1]):,} runs, no finding", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemas", nargs="+", type=Path, metavar="SCHEMA")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for binaries and corpora")
    parser.add_argument("--seconds", type=int, default=300, help="for each message")
    parser.add_argument("--runs", type=int, help="at least this many from a fixed seed instead, unoptimised")
    args = parser.parse_args()
    limit = [f"-runs={args.runs}", "-seed=1"] if args.runs else [f"-max_total_time={max(args.seconds, 1)}"]
    try:
        schemas = [schema for schema in load_schemas(args.schemas) if layout.all_messages(schema)]
        messages = [message for schema in schemas for message in layout.all_messages(schema)]
        _build(schemas, messages, args.output, "-O0" if args.runs else "-O1")
        passed = [_fuzz(each, args.output, limit) for each in messages]
    except (SchemaError, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
