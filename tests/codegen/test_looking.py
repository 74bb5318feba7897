"""`decode --annotate`, and messages inside a memory image."""

import json
import re

import pytest

from datadump_gen import encode, layout, load_schema, make_fixtures
from datadump_gen.codec.image import Extent, read_messages
from datadump_gen.codec.listing import listing

SCHEMA = """
    enums: {Kind: {type: u8, values: [data, control]}}
    structs:
      Tlv: {fields: {tag: u8, length: u8 = size(value), value: bytes, pad: align(2)}}
      Packet:
        fields: {word: {bits: u8, lsb_first: {kind: {width: 2, type: Kind}, hops: 6}}, spare: reserved(1), tags: Tags}
    tlvs: {Tags: {frame: Tlv, tags: {name: string @1, sizes: counted(u8) u8 in 1..9 @2}}}
"""
PACKET = bytes([0x0D, 0, 1, 1, 0x1B, 0, 2, 3, 2, 5, 6, 0])


def shown(outcome):
    return [re.sub(r"  +", "  ", line) for line in outcome.stdout.splitlines()]


def test_each_range_of_bytes_has_its_field(gen, write):
    assert shown(gen("decode", write("s.yaml", SCHEMA), write("p", PACKET), "--annotate")) == [
        "00000000  0d  kind = control",
        "  hops = 3",
        "00000001  00  spare",
        "00000002  01  frame[0].tag = 1",
        "00000003  01  frame[0].length = 1",
        '00000004  1b  name = "\\u001b"',
        "00000005  00  frame[0].pad",
        "00000006  02  frame[1].tag = 2",
        "00000007  03  frame[1].length = 3",
        "00000008  02  sizes (count) = 2",
        "00000009  05  sizes[0] = 5",
        "0000000a  06  sizes[1] = 6",
        "0000000b  00  frame[1].pad",
    ]


def test_a_listing_ends_at_the_error(gen, write):
    outcome = gen("decode", write("s.yaml", SCHEMA), write("p", PACKET.replace(b"\5", b"\x63")), "--annotate")
    assert outcome.status == 2
    assert shown(outcome)[-3:] == [
        "00000009  63  sizes[0] = 99",
        "0000000a  06 00  (not read)",
        "00000009  error: sizes[0] at byte 9: 99 is not in 1..9 [out_of_range]",
    ]


def test_a_listing_shows_every_byte_of_a_valid_message_once(all_schemas):
    for message in (each for schema in all_schemas for each in layout.all_messages(schema)):
        for fixture in (each for each in make_fixtures(message.schema, message.name).fixtures if each.valid):
            seen = []
            list(read_messages(message, fixture.data, Extent(), seen))
            dumped = "".join(line[10:58] for line in listing(fixture.data, 0, seen, None))
            assert bytes.fromhex(dumped) == fixture.data, f"{message.name} {fixture.file}"


@pytest.fixture
def queue(root, write):
    schema = load_schema(root / "schema/queue_entries.yaml")
    entries = [{"header": {"task_id": 1}, "ai_core": {"qos": 2}}, {"header": {"task_id": 2}, "aicpu": {"fn_data": 9}}]
    return schema.path, write("image", b"\xff" * 0x31 + b"".join(encode(schema, each) for each in entries))


def test_a_queue_is_read_from_an_image(gen, queue):
    first, second = json.loads(gen("decode", *queue, "--offset", "0x31", "--repeat").stdout)
    assert (first["ai_core"]["qos"], second["aicpu"]["fn_data"], second["header"]["type"]) == (2, 9, "placeholder")
    assert json.loads(gen("decode", *queue, "--offset", "49").stdout) == first
    assert json.loads(gen("decode", *queue, "--offset", "49", "--count", "1").stdout) == [first]


def test_entries_before_a_bad_one_are_printed_and_its_offset_is_in_the_file(gen, queue):
    schema, image = queue
    image.write_bytes(image.read_bytes() + b"\x3f" + bytes(63))
    outcome = gen("decode", schema, image, "--offset", "49", "--repeat")
    assert (outcome.status, len(json.loads(outcome.stdout))) == (2, 2)
    assert "[2].task at byte 185: 63 selects no alternative" in outcome.stderr
    assert "past the end" in gen("decode", schema, image, "--offset", "9999").stderr


def test_a_message_without_an_end_cannot_repeat(gen, write):
    assert "cannot repeat" in gen("decode", write("s.yaml", SCHEMA), write("p", PACKET), "--repeat").stderr
