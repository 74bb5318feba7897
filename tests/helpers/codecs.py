"""What the tests share that hold the Python, C++ and C codecs against each other."""

import json
import random
import subprocess
from pathlib import Path

from datadump_gen import MessageError, cli, decode, encode, layout, make_fixtures
from datadump_gen.backends import c_files, c_fuzzer_files, c_names
from datadump_gen.codec.text import describe
from datadump_gen.fixtures.samples import Sampler
from datadump_gen.writing import write_into
from fuzz.fuzz_codecs import without_skipped_tags

TESTS = Path(__file__).resolve().parent.parent
C_WARNINGS = """-pedantic -Wall -Wextra -Wshadow -Wconversion -Wcast-align -Wcast-qual -Wmissing-prototypes -Wvla
    -Wundef -Werror""".split()


def schema_paths():
    return [*sorted(TESTS.parent.glob("schema/*.yaml")), *sorted(TESTS.glob("codegen/*/*.yaml"))]


def messages_of(schemas):
    return [message for schema in schemas for message in layout.messages(schema)]


def full_name(message):
    return f"{message.schema.namespace}::{message.name}"


def ask(command, questions):
    """The answers of a filter such as cpp_codec.cpp, to pairs of a message and its bytes."""
    requests = "".join(f"{full_name(message)} {blob.hex()}\n" for message, blob in questions)
    result = subprocess.run(command, input=requests, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def ask_cpp(build, message, blobs):
    return ask([build / "tests/codegen/cpp-codec"], [(message, blob) for blob in blobs])


def without_reason(answer):
    """An answer of the C++ or Python codec as the C one gives it."""
    return answer.partition(": ")[0]


def ask_python(message, blob):
    try:
        description = json.loads(json.dumps(decode(message.schema, blob, message.name)))
    except MessageError as error:
        return f"{error.kind} {error}"
    assert decode(message.schema, encode(message.schema, description, message.name), message.name) == description
    return f"ok {encode(message.schema, without_skipped_tags(description), message.name).hex()}"


def build_c_codec(schemas, directory, *compiler):
    """Compiles c_codec.c with the C of every message, and returns the program."""
    table = (f'MESSAGE("{full_name(each)}", {c_names.function(each, "rewrite")})\n' for each in messages_of(schemas))
    write_into(directory, c_files(schemas) | c_fuzzer_files(schemas) | {"messages.h": "".join(table)})
    sources = [TESTS / "codegen/c_codec.c", *sorted(directory.glob("*.c"))]
    options = ["-std=c99", *C_WARNINGS, "-DDDGEN_NO_FUZZER_ENTRY", "-I", directory, "-o", directory / "c-codec"]
    result = subprocess.run([*compiler, *options, *sources], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr[:6000]
    return directory / "c-codec"


def random_messages(message, count=40):
    values = (Sampler("random", seed).struct(message) for seed in range(count))
    return [encode(message.schema, describe(message, value), message.name) for value in values]


def mutated(blob, chance):
    data = bytearray(blob)
    for _ in range(chance.choice((1, 1, 2, 3))):
        at, size = chance.randrange(len(data) + 1), chance.choice((1, 1, 2, 4, 8))
        part, elsewhere = data[at : at + size], chance.randrange(len(data) + 1)
        nudged = bytes((byte + chance.choice((1, -1))) % 256 for byte in part[:1]) + part[1:]
        copied = data[elsewhere : elsewhere + size]
        forms = (nudged, nudged, nudged, copied, chance.randbytes(size), bytes(size), b"\xff" * size, b"", part * 2)
        data[at : at + size] = chance.choice(forms)
    return bytes(data)


def questions(schemas, mutations):
    """For each message: its fixtures, random valid messages, and so many damaged copies of those."""
    found = []
    for message in messages_of(schemas):
        chance = random.Random(message.name)
        seeds = random_messages(message) + [each.data for each in make_fixtures(message.schema, message.name).fixtures]
        found += [(message, blob) for blob in seeds + [mutated(chance.choice(seeds), chance) for _ in range(mutations)]]
    return found


def build_c_user(directory, compiler, user_compiler):
    """Compiles c_user.c, with what the two commands of a firmware build give, and returns the program."""
    product, tests = TESTS.parent / "schema", TESTS / "codegen"
    schemas = [
        *(product / f"{name}.yaml" for name in ("dump_info", "queue_entries", "status")),
        tests / "schemas/features.yaml",
        tests / "schemas/measures.yaml",
    ]
    assert cli.main(["generate", *map(str, schemas), "--language", "c", "-o", str(directory)]) == 0
    assert cli.main(["fixtures", str(schemas[0]), "--as", "c", "-o", str(directory)]) == 0
    subprocess.run([*compiler, "-std=c99", *C_WARNINGS, "-c", *directory.glob("*.c")], cwd=directory, check=True)
    subprocess.run([*user_compiler, "-Wall", "-Werror", "-I.", "-c", tests / "c_user.c"], cwd=directory, check=True)
    subprocess.run([*compiler, *directory.glob("*.o"), "-o", "c-user"], cwd=directory, check=True)
    return directory / "c-user"


def undefined_symbols(nm, objects):
    rows = [line.split() for line in subprocess.check_output([nm, *objects], text=True).splitlines()]
    return {row[1] for row in rows if len(row) == 2} - {row[2] for row in rows if len(row) == 3}
