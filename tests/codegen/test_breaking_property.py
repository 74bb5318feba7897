"""A seeded property test: where `breaking` finds no wire break, old messages mean the same to the new schema."""

import random
import re
from collections import Counter

import pytest

from datadump_gen import Impact, SchemaError, compare, load_schema, make_fixtures
from datadump_gen import model as m
from datadump_gen.codec.parser import Input, fill, reader

SCHEMA = """\
root: Message
endian: little
enums:
  Kind: {type: u8, values: {plain: 0, rich: 1, odd: 5}}
structs:
  Tlv: {fields: {head: {bits: u16, lsb_first: {tag: 6, length: 9 = size(value), more: {width: 1, type: reserved}}},
                 value: bytes}}
  Pair: {fields: {low: u16, high: u16 in 0..100}, checks: {ordered: low <= high}}
  Message:
    fields:
      magic: u8 = 7
      kind: Kind
      word: {bits: u16, lsb_first: {one: 3, gap: {width: 5, type: reserved}, second: 4 in 1..9, third: 4}}
      small: u16
      spare: reserved(2)
      delta: i8
      room: reserved(3)
      left: u32
      right: u32
      pair: Pair
      used: u8 = count(items)
      items: upto(2) u8
      label: cstring(4)
      free: reserved(4)
      size: u8 = size(body)
      body: {by: kind, one_of: {number: u16 @plain, span: Pair @rich, rest: bytes otherwise}}
      name: sized(u8) string
      sum: u32 = crc32(left..pair)
      tags: Tags
tlvs:
  Tags:
    frame: Tlv
    unknown: skip
    tags: {mode: Kind @1 required, title: string @2, spans: counted(u8) Pair @3, marks: u32 @4 many}
    when: {mode == rich: {title: required}}
"""

# Changes of several words, which chance would not find.
REWRITES = [
    ("small: u16\n      spare: reserved(2)", "small: u32"),
    ("small: u16\n      spare: reserved(2)", "small: u16\n      extra: u16"),
    ("delta: i8\n      room: reserved(3)", "delta: i32"),
    ("one: 3, gap: {width: 5", "one: 6, gap: {width: 2"),
    ("gap: {width: 5, type: reserved}, second: 4", "gap: {width: 4, type: reserved}, second: 5"),
    ("left: u32\n      right: u32", "left: array(2) u32"),
    ("left: u32\n      right: u32", "left: u64"),
    ("pair: Pair\n      used", "low: u16\n      pair: u16 in 0..100\n      used"),
    ("cstring(4)\n      free: reserved(4)", "cstring(8)"),
    ("name: sized(u8) string", "name_length: u8 = size(name)\n      name: string"),
    ("length: 9 = size(value), more: {width: 1, type: reserved}", "length: 10 = size(value)"),
    ("more: {width: 1, type: reserved}", "more: 1"),
    ("u8 = 7", "u8 in 0..7"),
    (", marks: u32 @4 many", ""),
    ("@4 many", "@4 many, note: string @5"),
    ("odd: 5", "odd: 5, even: 6"),
    ("rest: bytes otherwise", "text: string @odd"),
    ("title: string", "title: bytes"),
    ("right: u32", "right: {by: kind, one_of: {number: u32 @plain|rich, other: i32 otherwise}}"),
    ("right: u32", "right: {by: kind, one_of: {number: u32 @plain, other: u32 otherwise}}"),
    ("left: u32", "version: u8\n      left: {by: version, one_of: {old: u32 @0, new: u64 @1}}"),
    ("room: reserved(3)", "room: reserved(2)"),
    ("size(body)", "size(body) / 2"),
    ("third: 4", "third: {width: 4, type: i8}"),
]
KIN = [
    "u8 u16 u32 u64 i8 i16 i32 f32 bool Kind Pair".split(),
    "string bytes cstring".split(),
    "required many first last nonempty refused".split(),
    "little big".split(),
    "lsb_first msb_first".split(),
    "skip keep refuse".split(),
    "sized counted".split(),
    "plain rich odd".split(),
    "left right pair small low high".split(),
]


def changed(text, chance):
    roll = chance.random()
    if roll < 0.4:
        return text.replace(*chance.choice(REWRITES))
    if roll < 0.55:
        lines = text.splitlines(keepends=True)
        first = chance.randrange(10, 27)
        lines[first : first + 2] = chance.choice((lines[first + 1 : first - 1 : -1], lines[first + 1 : first + 2]))
        return "".join(lines)
    words = re.split(r"(\w+)", text)
    at = chance.choice([at for at, word in enumerate(words) if word.isdigit() or any(word in each for each in KIN)])
    if words[at].isdigit():
        words[at] = str(max(0, int(words[at]) + chance.choice((-1, 1, 2, 100))))
    else:
        words[at] = chance.choice(next(each for each in KIN if words[at] in each))
    return "".join(words)


def meaning(schema, data):
    """Each value of a message, by where it starts, since names and groups may change. A bit field has its name too."""
    source = Input(data, seen=[])
    fill(reader(schema.root), source, len(data), ())
    starts = Counter(each.start for each in source.seen if each.stop > each.start)
    values = {}
    for each in source.seen:
        if not m.is_padding(each.type) and each.stop > each.start:
            value = ("float", each.value) if isinstance(each.type, m.Float) else each.value
            values[each.start, each.path[-1] if starts[each.start] > 1 else ""] = value
    return values


@pytest.mark.parametrize("seed", range(2))
def test_what_is_safe_on_the_wire_reads_every_old_fixture_alike(write, seed):
    chance, old = random.Random(seed), load_schema(write("old.yaml", SCHEMA))
    blobs = [each.data for each in make_fixtures(old, random_count=20).fixtures if each.valid]
    meanings = [meaning(old, blob) for blob in blobs]
    verdicts = Counter()
    for _ in range(150):
        text = SCHEMA
        for _ in range(chance.choice((1, 1, 2))):
            text = changed(text, chance)
        try:
            new = load_schema(write("new.yaml", text))
        except SchemaError:
            continue
        is_safe = all(change.impact is not Impact.WIRE for change in compare(old, new))
        verdicts[is_safe] += text != SCHEMA
        for blob, had in zip(blobs, meanings, strict=True) if is_safe else ():
            has = meaning(new, blob)
            assert {place: has.get(place) for place in had} == had, text
    assert min(verdicts[True], verdicts[False]) > 20, verdicts
