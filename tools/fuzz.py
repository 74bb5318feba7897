"""Builds and runs the libFuzzer target of each message of some schemas, under ASan and UBSan, seeded with fixtures."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from datadump_gen import SchemaError, layout, load_schemas, make_fixtures
from datadump_gen import model as m
from datadump_gen.backends import fuzzer_files, fuzzer_name, source_files
from datadump_gen.frontend import with_imports
from datadump_gen.output import write_files

_COMPILER = [os.environ.get("FUZZ_CXX", "clang++"), "-std=c++20", "-g1", "-fno-sanitize-recover=all"]


def _compile(directory: Path, *args: str) -> None:
    subprocess.run([*_COMPILER, "-fsanitize=fuzzer,address,undefined", *args], cwd=directory, check=True)


def _fuzz(message: m.Message, directory: Path, optimisation: str, limit: list[str]) -> bool:
    name = fuzzer_name(message)
    objects = [f"{schema.path.stem}.o" for schema in message.schema.closure]
    _compile(directory, optimisation, f"{name}.cpp", *objects, "-o", name)
    seeds = make_fixtures(message.schema, message.name).fixtures
    write_files(directory / f"{name}.corpus", {seed.file: seed.data for seed in seeds})
    command = [f"./{name}", *limit, "-timeout=10", f"-artifact_prefix={name}.", f"{name}.corpus"]
    result = subprocess.run(command, cwd=directory, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
    done = re.search(r"^Done (\d+) runs", result.stderr, re.MULTILINE)
    if result.returncode or not done:
        print(f"{result.stderr}\n{message.name}: FAILED; the input is in {directory}", file=sys.stderr)
        return False
    print(f"{message.name}: {int(done[1]):,} runs, no finding", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemas", nargs="+", type=Path, metavar="SCHEMA")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for binaries and corpora")
    parser.add_argument("--seconds", type=int, default=300, help="for each message")
    parser.add_argument("--runs", type=int, help="make this many runs from a fixed seed instead, unoptimised")
    args = parser.parse_args()
    optimisation = "-O0" if args.runs else "-O1"
    limit = [f"-runs={args.runs}", "-seed=1"] if args.runs else [f"-max_total_time={max(args.seconds, 1)}"]
    try:
        schemas = [schema for schema in load_schemas(args.schemas) if layout.all_messages(schema)]
        write_files(args.output, source_files(with_imports(schemas)) | fuzzer_files(schemas))
        _compile(args.output, optimisation, "-c", *(f"{schema.path.stem}.cpp" for schema in with_imports(schemas)))
        passed = [
            _fuzz(each, args.output, optimisation, limit) for schema in schemas for each in layout.all_messages(schema)
        ]
    except (SchemaError, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
