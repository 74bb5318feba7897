"""Protobuf messages: the generated C++, the Python codec and Google's protobuf, held against each other."""

import json
import random
import re
import subprocess
import warnings
from collections import Counter

import pytest

from datadump_gen import MessageError, decode, encode, layout, make_fixtures
from datadump_gen import model as m
from datadump_gen.backends import source_files
from datadump_gen.codec import protobuf
from datadump_gen.writing import write_into
from helpers.codecs import ask_cpp, mutated

google = pytest.importorskip("google.protobuf", reason="python3-protobuf is not installed")
from google.protobuf import descriptor_pb2, json_format, message_factory  # noqa: E402
from google.protobuf.message import DecodeError  # noqa: E402

SAMPLES = 40
MUTATIONS = 1000
RANGES = {
    "INT32": (-(2**31), 2**31 - 1),
    "INT64": (-(2**63), 2**63 - 1),
    "UINT32": (0, 2**32 - 1),
    "UINT64": (0, 2**64 - 1),
}


@pytest.fixture(scope="module")
def classes(all_schemas, tmp_path_factory):
    """Google's class for each message, from what protoc makes of the generated .proto files."""
    directory = tmp_path_factory.mktemp("proto")
    schemas = [schema for schema in all_schemas if schema.protobuf]
    write_into(directory, source_files(schemas))
    subprocess.run(["protoc", "-oall", *(f"{each.path.stem}.proto" for each in schemas)], cwd=directory, check=True)
    made = message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString((directory / "all").read_bytes()).file
    )
    by_name = {(each.DESCRIPTOR.file.name, each.DESCRIPTOR.name): each for each in made.values()}
    found = {
        each: by_name[f"{schema.path.stem}.proto", each.name]
        for schema in schemas
        for each in layout.proto_messages(schema)
    }
    assert {each.name for each in found} >= {"DumpData", "OpMappingInfo", "Parcel"}
    return found


@pytest.fixture(scope="module")
def parcels(all_schemas):
    return next(schema for schema in all_schemas if schema.path.name == "parcels.yaml")


def random_scalar(field, chance):
    if field.cpp_type == field.CPPTYPE_STRING:
        text = "".join(chance.choices("a\0é€😀", k=chance.choice((0, 1, 5, 60))))
        return text if field.type == field.TYPE_STRING else chance.randbytes(len(text))
    if field.cpp_type in (field.CPPTYPE_FLOAT, field.CPPTYPE_DOUBLE):
        return chance.choice((0.0, -0.0, 0.1, float("-inf"), chance.uniform(-1e30, 1e30)))
    if field.cpp_type == field.CPPTYPE_BOOL:
        return chance.random() < 0.5
    low, high = next(
        (span for name, span in RANGES.items() if getattr(field, f"CPPTYPE_{name}") == field.cpp_type), RANGES["INT32"]
    )
    return chance.choice((low, high, 0, 1, 127, 128, chance.randint(low, high)))


def fill(message, chance):
    message.SetInParent()
    for field in (each for each in message.DESCRIPTOR.fields if chance.random() < 0.6):
        held = getattr(message, field.name)
        if field.label == field.LABEL_REPEATED:
            for _ in range(chance.randrange(3)):
                fill(held.add(), chance) if field.message_type else held.append(random_scalar(field, chance))
        elif field.message_type:
            fill(held, chance)
        else:
            setattr(message, field.name, random_scalar(field, chance))
    return message


def ask_google(cls, blob):
    """What Google's protobuf writes after reading `blob`, or None if it refuses it."""
    with warnings.catch_warnings(record=True) as ended_early:
        warnings.simplefilter("always")  # the Python binding only warns of a key 0 or a stray end of a group
        try:
            message = cls.FromString(blob)
        except DecodeError:
            return None
    message.DiscardUnknownFields()
    return None if ended_early else message.SerializeToString()


def ask_python(message, blob):
    try:
        return f"ok {protobuf.write(message, protobuf.parse(message, blob)).hex()}"
    except MessageError as error:
        return f"{error.kind} {error}"


def is_our_own_rule(verdict, text, blob):
    """Two limits; a key of over 32 bits, which Google's C++ cuts short; and a padded varint, which it may refuse."""
    if verdict == "ok":
        return re.search(rb"[\x80-\xff]{5}\0", blob) is not None
    wide_key = verdict == "invalid_key" and int(re.search(r"field (\d+)", text)[1]) >= 2**29
    return wide_key or verdict in ("memory_limit", "too_deep")


def test_both_codecs_read_and_write_what_protobuf_does_byte_for_byte(build, classes):
    for message, cls in classes.items():
        blobs = [fill(cls(), random.Random(seed)).SerializeToString() for seed in range(SAMPLES)]
        assert ask_cpp(build, message, blobs) == [f"ok {blob.hex()}" for blob in blobs], message.name
        for blob in blobs:
            text = json.dumps(decode(message.schema, blob, message.name))
            assert encode(message.schema, json.loads(text), message.name) == blob


def test_all_three_say_the_same_of_fixtures_and_mutated_messages(build, classes):
    verdicts = Counter()
    for message, cls in classes.items():
        chance = random.Random(message.name)
        fixtures = [fixture.data for fixture in make_fixtures(message.schema, message.name).fixtures]
        seeds = fixtures + [fill(cls(), chance).SerializeToString() for _ in range(len(fixtures))]
        blobs = fixtures + [mutated(chance.choice(seeds), chance) for _ in range(MUTATIONS)]
        for blob, cpp in zip(blobs, ask_cpp(build, message, blobs), strict=True):
            assert ask_python(message, blob) == cpp, f"{message.name} {blob.hex()}"
            verdict, rest = cpp.split(" ", 1)
            verdicts[verdict] += 1
            if not is_our_own_rule(verdict, rest, blob):
                assert ask_google(cls, blob) == (bytes.fromhex(rest) if verdict == "ok" else None), (
                    f"{cpp} {blob.hex()}"
                )
    kinds = {"ok", "truncated", "overrun", "long_varint", "invalid_key", "not_utf8", "too_deep", "memory_limit"}
    assert set(verdicts) == kinds and verdicts["ok"] > 300


def test_the_text_form_has_the_values_that_protobuf_reads(classes, parcels):
    numbers = {"a": -1, "b": -(2**63), "c": 2**32 - 1, "d": 2**64 - 1, "e": -3, "f": 2**63 - 1, "g": 7, "h": 2**63,
               "i": -9, "j": -10, "k": 0.1, "l": -1e300, "m": True, "n": 99}  # fmt: skip
    description = {"label": "é", "single": numbers, "lists": [{"counts": [-1, 64]}], "note": "", "seal": {}}
    blob = json_format.ParseDict(description, classes[parcels.root]()).SerializeToString()
    assert encode(parcels, description) == blob
    assert decode(parcels, blob) == description


@pytest.mark.parametrize("text", ["c0af", "e08080", "eda080", "f08f8080", "f4908080", "f5808080", "e282", "80"])
def test_text_that_is_not_utf8_is_refused(build, parcels, text):
    blob = bytes([0x0A, len(text) // 2 + 1, 0x61]) + bytes.fromhex(text)
    assert ask_cpp(build, parcels.root, [blob]) == ["not_utf8 label at byte 3: the text is not UTF-8"]


def test_a_length_is_not_cut_to_32_bits(build, parcels):
    [answer] = ask_cpp(build, parcels.root, [b"\x12" + protobuf.varint(2**32 + 1) + b"x"])
    assert answer == "overrun content at byte 1: length 4294967297 exceeds the 1 bytes that remain"


def test_the_commands_take_protobuf_messages(gen, write, parcels, tmp_path):
    write("p.yaml", "speed: fast\nweight: -inf\ncontent: ff00\nsingle: {a: 0, k: 1e-3}")
    assert gen("encode", parcels.path, "p.yaml", "-o", "p.bin").status == 0
    decoded = json.loads(gen("decode", parcels.path, "p.bin").stdout)
    assert decoded == {"content": "ff00", "single": {"k": 0.001}, "weight": "-inf", "speed": "fast"}

    write("p.yaml", "label: x\nsingle:\n  k: 1e39")
    refusal = gen("encode", parcels.path, "p.yaml", "-o", "p.bin").stderr
    assert refusal.startswith("p.yaml:3:3: error: single.k: expected a number that fits in 32 bits")

    assert gen("fixtures", parcels.path, "-o", "out").status == 0
    manifest = {row["file"]: row for row in json.loads((tmp_path / "out/manifest.json").read_text())}
    assert manifest["not_utf8-lists_0.names_0.bin"].items() >= {"path": "lists[0].names[0]", "offset": 5}.items()
    full = decode(parcels, (tmp_path / "out/valid-full.bin").read_bytes())
    for name in ("unpacked", "reversed", "unknown_fields", "wrong_wire_types"):
        assert decode(parcels, (tmp_path / f"out/valid-{name}.bin").read_bytes()) == full


def as_numbers(message, description):
    """Enums and numbers in text become numbers."""

    def one(field, item):
        if isinstance(field.type, m.ProtoMessage):
            return as_numbers(field.type, item)
        if isinstance(item, str) and field.numeric:
            known = field.type.by_name(item) if isinstance(field.type, m.Enum) else None
            return known.value if known else int(item, 0)
        return item % 2**64 if field.name == "dim" else item  # CANN declares it unsigned

    given = ((field, description[field.name]) for field in message.fields if field.name in description)
    return {f.name: [one(f, each) for each in item] if f.repeated else one(f, item) for f, item in given}


def test_the_op_mapping_vectors_decode_as_they_did_with_the_schemas_of_cann(all_schemas, root):
    schema = next(each for each in all_schemas if each.path.name == "op_mapping.yaml")
    folder = root / "tests/vectors/op-mapping"
    cases = [each for each in json.loads((folder / "manifest.json").read_text())["cases"] if "decoded" in each]
    assert len(cases) == 16
    for each in cases:
        decoded = decode(schema, (folder / each["file"]).read_bytes())
        assert as_numbers(schema.root, decoded) == as_numbers(schema.root, each["decoded"]), each["file"]
