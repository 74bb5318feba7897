"""encode and decode, against bytes that are spelled out here."""

import io
import json
import struct
import zlib

import pytest

from datadump_gen import DescriptionError, MessageError, UsageError, decode, encode, load_schema
from datadump_gen.output import json_text

SHORT = """
    model: {action: load, model_id: 010, dump_mode: all}
    model_name: on
    dump_path: /dumps
    ops:
      - {task_id: 0x2A, name: 1.10, type: Add, inputs: [{address_type: raw, shape: [2, -1]}]}
"""


def tlv(tag, value):
    return struct.pack("<II", tag, len(value)) + value


def sized(value):
    return struct.pack("<I", len(value)) + value


def short_message(address_type=2):
    tensor = struct.pack("<iiiQQQ", 0, 0, address_type, 0, 0, 0) + sized(tlv(0, struct.pack("<qq", 2, -1)))
    op = struct.pack("<IIIiIB", 42, 0, 0, 0, 0, 0) + sized(
        tlv(0, b"1.10") + tlv(1, b"Add") + tlv(4, b"\1\0\0\0" + tensor)
    )
    model = struct.pack("<IIQQQIQI", 1, 10, 0, 0, 0, 2, 0, 0)
    return b"\0\0\0\0ZZZZ" + tlv(0, b"on") + tlv(1, b"\1\0\0\0" + op) + tlv(2, model) + tlv(3, b"/dumps")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_short_description_gets_its_magic_counts_and_lengths(gen, write, dump_info, tmp_path, encoding):
    write("short.yaml", SHORT.replace("\n", "\r\n").encode(encoding))
    assert gen("encode", dump_info.path, "short.yaml", "-o", "out.bin").status == 0
    assert (tmp_path / "out.bin").read_bytes() == short_message()


def test_decode_prints_json_that_encodes_back_with_odd_bytes_and_unknown_tags(gen, write, dump_info, tmp_path):
    odd_text = "\x1b[31m\x9b\u202e\x7f卷😀\U000e0001"
    blob = short_message().replace(tlv(0, b"on"), tlv(0, odd_text.encode())).replace(b"Add", b"\xff\0\xfe")
    blob += tlv(99, b"\1\2") + tlv(99, b"")
    printed = gen("decode", dump_info.path, write("in.bin", blob)).stdout
    assert all(line.isprintable() for line in printed.split("\n")) and "卷😀" in printed
    message = json.loads(printed)
    assert message["model_name"] == odd_text
    assert message["ops"][0]["type"] == {"hex": "ff00fe"}
    assert message["unknown"] == [{"tag": 99, "value": "0102"}, {"tag": 99, "value": ""}]
    for name in ("back.json", "back.txt"):
        assert gen("encode", dump_info.path, write(name, printed.encode()), "-o", "out.bin").status == 0
        assert (tmp_path / "out.bin").read_bytes() == blob


def test_a_bad_blob_gets_path_offset_and_status_2(gen, write, dump_info, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(short_message(address_type=9))))
    outcome = gen("decode", dump_info.path, "-")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "ops[0].inputs[0].address_type at byte 98: 9 is not an AddressType [unknown_enum]" in outcome.stderr


def test_big_endian_bits_codes_and_arrays(features):
    description = {
        "kind": "RIFF", "version": 9, "urgent": True, "shade": "light", "hops": 33, "all": 2**64 - 2, "level": "low",
        "vendor": 7, "enabled": True, "least": -(2**63), "corners": [{"x": -2, "y": 100}, {"x": 0, "y": 0}],
        "grid": [[1, 2], [3, 9]], "step": -128,
    }  # fmt: skip
    flags = 0b1001_1_10_000_100001
    numbers = (flags, 2**64 - 2, -300, 7, 1, 1, -(2**63), -2, 100, 0, 0, 1, 2, 3, 9, -1, -128)
    blob = b"fmt RIFF" + struct.pack(">HQhIBBq4h4Bxxbb", *numbers)
    assert encode(features, description, "Scalars") == blob
    assert decode(features, blob, "Scalars") == description


def test_biased_lengths_alignment_and_checksums(features):
    covered = b"\1\2hi" + b"\0\0\0\0" + b"\0\0" + b"\0\7" + b"\0" + b"\0\1\0\2"
    blob = b"\4\0\4" + covered + zlib.crc32(covered).to_bytes(4, "big") + bytes(8) + b"\1t"
    description = {"names": ["hi"], "body": [7], "digest": {"x": 1, "y": 2}, "title": "t"}
    assert encode(features, description, "Lists") == blob


def test_used_counts_c_strings_and_an_offset_from_its_own_field(features):
    description = {"slots": [1, 2], "text": "%d", "words": ["a"], "lamps": [True], "author": "abc"}
    blob = b"\5" + b"\0\1\0\2" + b"%d\0" + b"\1a\0" + b"\0\1\1\0\0\0" + b"abc"
    assert encode(features, description, "Caption") == blob
    assert decode(features, blob, "Caption") == description


@pytest.mark.parametrize(
    ("description", "said"),
    [
        ({"extents": [1, 2], "corners": [{}]}, "corners: has a length of 1, but extents of 2"),
        ({"labels": [{}, {}, {}]}, "labels: 3 items do not fit"),
        ({"codes": ["卷卷"]}, "codes[0]: 6 bytes do not fit"),
        ({"codes": ["a\0b"]}, "codes[0]: a NUL would end the text early"),
    ],
)
def test_lists_and_texts_that_cannot_be_written_as_they_are(features, description, said):
    with pytest.raises(DescriptionError) as refusal:
        encode(features, description, "Sheet")
    assert refusal.value.summary == said


def test_alignment_counts_from_the_start_of_the_message(features):
    blob = encode(features, {"file": {"records": [{"kind": 1, "meta": "aa", "data": "bb"}]}}, "Archive")
    record = struct.pack("<IIQ", 1, 1, 1) + b"\xaa"
    assert blob == (b"\0\0\0\x44DDMP\1\0\0\0" + record).ljust(64, b"\0") + b"\xbb" + bytes(7 + 4)


def test_a_run_that_keeps_unknown_tags_is_an_ordered_list(features):
    entries = [{"comment": "c"}, {"unknown": {"tag": 50, "value": "01"}}, {"limits": {"low": 1, "high": 2}}]
    blob = b"\0\x16" + b"\0\5\0\3c\0" + b"\0\5\0\x32\1\0\0\0" + b"\0\6\xff\xff\1\2\0\0"
    assert encode(features, {"entries": entries}, "Ordered") == blob
    assert decode(features, blob, "Ordered") == {"entries": entries}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("modle: {}", "1:1: error: modle: unknown key 'modle'|did you mean 'model'?"),
        ("model: {}\nmodel: {}", "2:1: error: duplicate key 'model'"),
        ('{\n\t"model": {},\n\t"model": {}}', "3:2: error: duplicate key 'model'"),
        ("model:\n  action: laod", "2:3: error: model.action: Action has no value 'laod'|did you mean 'load'?"),
        ("model: {model_id: -1}", "model.model_id: -1 does not fit in u32"),
        ('{"model": {"model_id": 1.5}}', "model.model_id: expected an integer, found '1.5'"),
        ('{"model": {"model_id": true}}', "expected an integer, found 'true'"),
        ("model: {model_id: " + "9" * 5000 + "}", "expected an integer"),
        ("model: {extra: abc}", "model.extra: expected pairs of hexadecimal digits"),
        ("model: {}\nmagic: 5", "2:1: error: magic: the encoder fills this in"),
        ("model: {}\nmodel_name: [a]", "model_name: expected text, found a list"),
        ('{"model": {}, "model_name": "\\ud800"}', "model_name: expected text"),
        ("model: {}\nops: {name: a}", "ops: expected a list"),
        ("model: {}\nops:\n- {name: a, type: b}\n-\n", "ops[1]: an item is missing"),
        ("ops: [{inputs: [{format: {c0_code: 16}}]}]", "ops[0].inputs[0].format.c0_code: 16 does not fit in 4 bits"),
        ("ops: [{inputs: [{original_name: a}]}]", "original_name: the tag is not allowed here"),
        ("model: {}\nunknown: [{tag: 2}]", "unknown[0].tag: this is the number of 'model'"),
        (
            "model: {}\nops:\n- name: a\n  task_id: 65536",
            "4:3: error: ops[0].task_id at byte 20: 65536 is not in 0..65535",
        ),
        ("model: {action: load}", "model_name at byte 8: a required tag is missing"),
        ("[1, 2]", "expected keys with values, found a list"),
        ("", "the file is empty"),
        ("model: {", "not valid YAML"),
        ("[" * 5000, "nested too deeply"),
        ("ops: &a [*a]", "an alias stands inside its own anchor"),
        (
            "x-0: &a0 [1]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "ops: *a40",
            "too often",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_description_is_refused_by_item_and_line(gen, write, dump_info, tmp_path, text, said):
    outcome = gen("encode", dump_info.path, write("d.yaml", text), "-o", "out.bin")
    assert outcome.status == 2
    assert all(part in outcome.stderr for part in said.split("|")), outcome.stderr
    assert not (tmp_path / "out.bin").exists()


def test_broken_json_is_reported_as_json(gen, write, dump_info):
    outcome = gen("encode", dump_info.path, write("d.json", '{"model": {},\n}'), "-o", "out.bin")
    assert outcome.status == 2
    assert "d.json:2:1: error: not valid JSON" in outcome.stderr


def test_anchors_merges_and_binary_scalars_work_in_a_description(gen, write, dump_info, tmp_path):
    write("d.yaml", "x-op: &op {name: a, type: b}\nmodel: {extra: !!binary AQI=}\nops: [*op, {<<: *op, name: c}]")
    assert gen("encode", dump_info.path, "d.yaml", "-o", "out.bin").status == 0
    message = decode(dump_info, (tmp_path / "out.bin").read_bytes())
    assert [(op["name"], op["type"]) for op in message["ops"]] == [("a", "b"), ("c", "b")]
    assert message["model"]["extra"] == "0102"


def test_the_api_raises_errors_with_fields(features):
    with pytest.raises(DescriptionError, match=r"names\[0\]: a length or count of 256 is above the limit of 255"):
        encode(features, {"names": ["n" * 256]}, "Lists")
    with pytest.raises(DescriptionError, match="corners: 3 items do not fit"):
        encode(features, {"corners": [{}, {}, {}]}, "Scalars")
    with pytest.raises(MessageError) as raised:
        decode(features, b"\0\0\0\6", "Point")
    assert (raised.value.kind, raised.value.path, raised.value.offset) == ("out_of_range", "y", 2)


def test_the_type_is_the_root_or_the_only_message_or_must_be_named(features, write):
    assert decode(load_schema(write("one.yaml", "structs: {A: {fields: {b: B}}, B: {fields: {n: u8}}}")), b"\5") == {
        "b": {"n": 5}
    }
    with pytest.raises(UsageError, match="choose a message with --type: Scalars, Lists"):
        decode(features, b"")
    with pytest.raises(UsageError, match="did you mean 'Point'"):
        decode(features, b"", "Piont")


def test_files_that_cannot_be_read_or_written_are_named(gen, write, dump_info):
    write("d.yaml", "model: {}")
    assert "absent.bin: No such file" in gen("decode", dump_info.path, "absent.bin").stderr
    assert "d.yaml/out.bin: Not a directory" in gen("encode", dump_info.path, "d.yaml", "-o", "d.yaml/out.bin").stderr


@pytest.mark.parametrize(
    ("bits", "text"),
    [
        (0x3DCCCCCD, 0.1),
        (0x80000000, -0.0),
        (0xFF800000, "-inf"),
        (0x7FC00000, "nan"),
        (0xFF800001, {"bits": "0xFF800001"}),
    ],
)
def test_a_float_keeps_its_bits(write, bits, text):
    schema, blob = (
        load_schema(write("s.yaml", "endian: big\nstructs: {S: {fields: {x: f32}}}")),
        bits.to_bytes(4, "big"),
    )
    assert (decode(schema, blob), encode(schema, {"x": text})) == ({"x": text}, blob)
    with pytest.raises(DescriptionError, match="fits in 32 bits"):
        encode(schema, {"x": "1e39"})


def test_an_alternative_and_its_selector_must_agree(root):
    schema = load_schema(root / "schema/queue_entries.yaml")
    implied, stated = {"aicpu": {}}, {"header": {"type": "placeholder"}}
    assert encode(schema, implied) == encode(schema, stated) == encode(schema, implied | stated)
    with pytest.raises(DescriptionError, match=r"ai_core: header\.type is placeholder, which does not select this"):
        encode(schema, stated | {"ai_core": {}})
    with pytest.raises(DescriptionError, match=r"task: header\.type is 9, which selects no alternative"):
        encode(schema, {"header": {"type": 9}})


def test_json_is_printed_as_the_standard_library_indents_it():
    value = {"a": [1, True, None, 2.5, "é\n", [], {}, [{"b": -3}]], "": {"c": False}}
    assert json_text(value) == json.dumps(value, indent=2, ensure_ascii=False) + "\n"
