import json
import re
import shutil

import pytest

from datadump_gen import compare, load_schema, load_schemas

BASE = """\
namespace: demo
root: File
constants: {limit: u32 = 9}
enums:
  Kind: {type: u8, values: {plain: 0, rich: 1}}
  Code: {type: u32, open: true, attributes: {label: string}, values: {fine: {value: 0, label: OK}}}
  Mode: {type: u32, values: {slow: 0, fast: 1}}
structs:
  Tlv: {fields: {tag: u16, length: u16 = size(value), value: bytes}}
  Span: {fields: {low: u16, high: u16 in 0..100}, checks: {ordered: low <= high}}
  File:
    fields:
      magic: u8 = 7
      flags: {bits: u8, lsb_first: {on: 1, rest: {width: 7, type: reserved}}}
      spare: reserved(4)
      tags: Tags
  Ping: {fields: {serial: u32}}
  Grid:
    fields:
      rank: u8 = count(sizes, steps)
      sizes: upto(4) u16
      steps: upto(4) u8
      caption: cstring(8)
      room: reserved(9)
tlvs:
  Tags:
    frame: Tlv
    tags: {kind: Kind @1 required, title: string @2, spans: counted(u16) Span @3}
    when: {kind == rich: {title: required}}
mappings:
  to_number: {from: Code, to: i32, cases: {fine: 0}, unlisted: -1}
abi:
  Point: {fields: {x: i32, y: i32}}
  Api:
    fields:
      struct_size: u32 = size(self)
      move: {args: {to: ptr const Point, dx: i32, dy: i32}, returns: Mode}
      stop: {args: {}, since: 2}
functions:
  entry: {symbol: demo_entry, returns: ptr const Api}
protobuf:
  Order: {reserved: [9], fields: {number: uint32 @1, text: string @5, lines: repeated Line @3}}
  Line: {memory_limit: 4096, fields: {amount: optional sint32 @1}}
flatbuffers:
  root: Shelf
  identifier: SHLF
  structs: {Slot: {fields: {row: u8, column: u8}}}
  tables: {Shelf: {fields: {depth: u16 = 40, maker: string, slots: repeated Slot}}}
"""
LAST_ENTRY = "stop: {args: {}, since: 2}"

# What is replaced, by what, and each change that must be reported.
EDITS = [
    ("Span @3", "Span @3, note: string @4", "safe tag-added"),
    (LAST_ENTRY, LAST_ENTRY + "\n      go: {args: {}, since: 3}", "safe field-appended"),
    ("spare: reserved(4)", "id: u16\n      spare: reserved(2)", "safe reserved-used"),
    ("rest: {width: 7", "up: 2, rest: {width: 5", "safe reserved-used"),
    ("  Ping:", "  Pong: {fields: {n: u8}}\n  Ping:", "safe added"),
    ("  Ping: {", "  Ping: {doc: Words., ", ""),
    (
        "title: string @2, spans: counted(u16) Span @3",
        "spans: counted(u16) Span @3, title: string @2",
        "source members-reordered",
    ),
    ("number: uint32 @1, text: string @5", "text: string @5, number: uint32 @1", "source members-reordered"),
    ("u8 = 7", "u8 in 7..8", "caution constant-removed"),
    ("u8 = 7", "u8 in 8..9", "wire constant-changed"),
    ("magic: u8 = 7", "word: {bits: u8, msb_first: {magic: 8 = 7}}", ""),
    ("on: 1, rest: {width: 7", "on: 2, rest: {width: 6", "caution field-widened"),
    ("serial: u32", "serial: array(1) u32", "source regrouped"),
    ("serial: u32", "serial: f32", "wire type-changed"),
    ("cstring(8)\n      room: reserved(9)", "cstring(12)\n      room: reserved(5)", "caution field-widened"),
    ("length: u16 = size(value), value: bytes", "value: sized(u16) bytes", "source regrouped"),
    ("title: string", "title: repeated u8", "source type-changed"),
    (", spans: counted(u16) Span @3}", "}\n    reserved: [3]", "source tag-retired"),
    ("rich: 1}", "rich: 1, bold: 2}", "caution enum-value-added"),
    ("0..100", "0..200", "caution range-widened"),
    (", checks: {ordered: low <= high}", "", "caution check-removed"),
    ("{title: required}", "{}", "caution when-removed"),
    ("string @2", "string @2 many", "source members-changed, caution single-removed"),
    ("title", "heading", "source renamed"),
    ("sizes", "extents", "source renamed"),
    ("count(sizes, steps)", "count(steps, sizes)", ""),
    ("rank: u8", "rank: u8 in 1..4", "wire range-narrowed"),
    ("steps: upto(4)", "steps: upto(5)", "wire type-changed"),
    ("cstring(8)", "cstring(9)", "wire type-changed"),
    ("room: reserved(9)", "n: u8 = count(more)\n      more: upto(2) i32", "safe reserved-used, safe reserved-used"),
    ("room: reserved(9)", "unit: cstring(9)", "safe reserved-used"),
    ("low", "least", "source renamed"),
    ("Span", "Range", "source renamed"),
    ("Ping", "Probe", "source renamed"),
    ("rich", "fancy", "source renamed"),
    ("fine", "good", "source renamed"),
    ("move:", "shift:", "source renamed"),
    ("title: string", "title: bytes", "source type-changed"),
    ("namespace: demo", "namespace: other", "source namespace-changed"),
    ("constants: {limit: u32 = 9}", "", "source removed"),
    ("ptr const Point", "ptr Point", "source type-changed"),
    ("string @2", "string @5", "wire tag-renumbered"),
    ("string @2", "string @2 required", "wire required-added"),
    ("string @2", "string @2 nonempty", "wire nonempty-added"),
    ("Span @3", "Span @3, id: u8 @4 required", "wire required-tag-added"),
    ("Span @3", "Span @3, old: u8 @4 refused", "wire refused-added"),
    (", spans: counted(u16) Span @3", "", "wire tag-removed"),
    ("counted(u16)", "counted(u32)", "wire type-changed"),
    ("frame: Tlv", "frame: Tlv\n    unknown: refuse", "wire strictness-added"),
    ("{title: required}", "{title: required, spans: required}", "wire when-added"),
    ("low: u16, high: u16 in 0..100", "high: u16 in 0..100, low: u16", "wire field-moved, wire field-moved"),
    ("low: u16", "low: u32", "wire type-changed"),
    ("low: u16", "low: i16", "wire type-changed"),
    ("0..100", "0..99", "wire range-narrowed"),
    ("low <= high", "low < high", "wire check-added, caution check-removed"),
    ("serial: u32", "serial: u32, extra: u8", "wire field-added"),
    ("spare: reserved(4)", "id: u32 in 1..9", "wire field-added"),
    ("      magic: u8 = 7\n", "", "wire field-removed"),
    ("reserved(4)", "reserved(8)", "wire field-moved"),
    ("serial: u32", "serial: u32, pad: align(8)", "wire padding-changed"),
    ("on: 1, rest: {width: 7, type: reserved}", "low: {width: 6, type: reserved}, on: 2", "wire width-changed"),
    ("lsb_first", "msb_first", "wire field-moved"),
    ("u8 = 7", "u8 = 8", "wire constant-changed"),
    ("size(value)", "size(value) + 4", "wire range-narrowed, wire constant-changed"),
    ("plain: 0, rich: 1", "plain: 2, rich: 1", "wire enum-value-renumbered"),
    ("plain: 0, rich: 1", "rich: 1", "wire enum-value-removed"),
    ("value: 0, label", "value: 5, label", "wire enum-value-renumbered"),
    ("label: OK", "label: FINE", "wire attribute-changed"),
    ("  Ping: {fields: {serial: u32}}\n", "", "wire message-removed"),
    ("fast: 1", "fast: 2", "abi enum-value-renumbered"),
    ("cases: {fine: 0}", "cases: {fine: 1}", "abi mapping-changed"),
    ("u32 = 9", "u32 = 10", "abi constant-changed"),
    ("y: i32}}", "y: i32, z: i32}}", "abi field-added"),
    ("x: i32, y: i32", "y: i32, x: i32", "abi field-moved, abi field-moved"),
    (LAST_ENTRY, LAST_ENTRY + "\n      go: {args: {}, since: 2}", "abi field-added"),
    ("      " + LAST_ENTRY + "\n", "", "abi field-removed"),
    ("since: 2", "since: 3", "abi revision-changed"),
    ("dx: i32, dy: i32", "dx: i32", "abi type-changed"),
    ("dx: i32, dy: i32", "dy: i32, dx: i32", "abi argument-moved, abi argument-moved"),
    ("dx: i32", "dx: i64", "abi type-changed"),
    ("demo_entry", "demo_main", "abi symbol-changed"),
    ("Line @3", "Line @3, paid: bool @4", "safe field-added"),
    ("[9], fields: {", "[], fields: {paid: bool @9, ", "wire number-reused"),
    ("[9]", "[]", "caution reservation-removed"),
    ("uint32 @1", "uint32 @7", "wire field-renumbered"),
    ("number: uint32", "serial: uint32", "source renamed"),
    ("uint32 @1", "int64 @1", "source type-changed"),
    ("uint32 @1", "int32 @1", "wire type-changed"),
    ("uint32 @1", "fixed32 @1", "wire type-changed"),
    ("text: string", "text: bytes", "source type-changed"),
    ("optional sint32", "optional int32", "wire type-changed"),
    ("optional sint32", "sint32", "source label-changed"),
    ("repeated Line", "Line", "wire label-changed"),
    ("number: uint32 @1, ", "", "wire field-removed"),
    ("[9], fields: {number: uint32 @1, ", "[1, 9], fields: {", "source field-retired"),
    ("4096", "1024", "wire memory-limit-changed"),
    ("repeated Slot", "repeated Slot, width: f32", "safe field-appended"),
    ("repeated Slot", "repeated Slot, owner: string required", "wire required-added"),
    ("depth: u16 = 40, maker: string", "maker: string, depth: u16 = 40", "wire field-moved, wire field-moved"),
    ("maker: string, ", "maker: string, width: f32, ", "wire field-added, wire field-moved"),
    (", slots: repeated Slot", "", "wire field-removed"),
    ("maker: string", "maker: string deprecated", "source field-retired"),
    ("maker: string", "maker: string key", "wire key-added"),
    ("u16 = 40", "u32 = 40", "wire type-changed"),
    ("u16 = 40", "u16 = 41", "wire default-changed"),
    ("column: u8", "column: u8, level: u8", "wire field-added"),
    ("SHLF", "SHL2", "wire identifier-changed"),
]


@pytest.mark.parametrize(("before", "after", "expected"), EDITS)
def test_each_edit_is_reported_under_its_rule_and_nothing_else(write, before, after, expected):
    edited = re.sub(rf"(?<!s){re.escape(before)}", after, BASE)
    assert edited != BASE
    changes = compare(load_schema(write("old.yaml", BASE)), load_schema(write("new.yaml", edited)))
    assert sorted(f"{each.impact.value} {each.rule}" for each in changes) == sorted(filter(None, expected.split(", ")))


def test_byte_order_matters_to_the_wire_only(write):
    changes = compare(load_schema(write("old.yaml", BASE)), load_schema(write("new.yaml", BASE + "endian: big")))
    assert {each.impact.value for each in changes} == {"wire"}
    assert "Ping.serial is now big-endian" in [each.message for each in changes]


def test_a_schema_does_not_differ_from_itself(product_schemas, test_schemas):
    paths = [*product_schemas, *test_schemas]
    assert compare(load_schemas(paths), load_schemas(paths)) == []


def test_a_break_has_a_location_and_status_1(gen, write):
    write("old.yaml", BASE)
    write("new.yaml", BASE.replace("string @2", "string @5"))
    outcome = gen("breaking", "old.yaml", "new.yaml")
    assert outcome.status == 1
    assert outcome.stdout == "new.yaml:28:36: wire break: Tags.title was @2 and is @5 [tag-renumbered]\n"
    [change] = json.loads(gen("breaking", "old.yaml", "new.yaml", "--json").stdout)
    assert change.items() >= {"impact": "wire", "breaking": True, "rule": "tag-renumbered", "line": 28}.items()


def test_only_strict_fails_on_a_caution(gen, write):
    paths = write("old.yaml", BASE), write("new.yaml", BASE.replace("0..100", "0..200"))
    assert (gen("breaking", *paths).status, gen("breaking", *paths, "--strict").status) == (0, 1)


def test_a_lone_copy_borrows_the_imports_of_the_other_side(gen, dump_info):
    shutil.copy(dump_info.path, "copy.yaml")
    for paths in (("copy.yaml", dump_info.path), (dump_info.path, "copy.yaml")):
        outcome = gen("breaking", *paths)
        assert (outcome.status, outcome.stdout) == (0, "")
        assert "both sides import the same tensor_types.yaml" in outcome.stderr


def test_a_change_in_an_import_is_found_through_files_and_directories(gen, write):
    for side, width in (("old", "u8"), ("new", "u16")):
        write(f"{side}/part.yaml", f"structs: {{Part: {{fields: {{n: {width}}}}}}}")
        write(f"{side}/whole.yaml", "imports: [part.yaml]\nstructs: {Whole: {fields: {part: Part}}}")
    for paths in (("old", "new"), ("old/whole.yaml", "new/whole.yaml")):
        assert gen("breaking", *paths).stdout.startswith("new/part.yaml:1:27: wire break: Part.n was 'u8' and is 'u16'")


def test_dropping_an_unused_import_breaks_only_source(write):
    write("part.yaml", "structs: {Part: {fields: {n: u8}}}")
    old, new = write("old.yaml", BASE + "imports: [part.yaml]"), write("new.yaml", BASE)
    assert [each.impact.value for each in compare(load_schema(old), load_schema(new))] == ["source"]


def test_a_mistake_in_either_schema_is_status_2(gen, write):
    assert gen("breaking", write("old.yaml", BASE), write("new.yaml", "structs: 5")).status == 2


def changes_between(write, old, new):
    schemas = (load_schema(write(f"{name}.yaml", f"root: M\n{text}")) for name, text in (("a", old), ("b", new)))
    return sorted({f"{each.impact.value} {each.rule}" for each in compare(*schemas)} - {"safe added", "source removed"})


def struct(fields, others="", checks=""):
    return f"structs: {{M: {{fields: {{{fields}}}, checks: {{{checks}}}}}, {others}}}"


CALL = "Call: {fields: {f: u64, d: u64}}"
UNION = "kind: u8, body: {by: kind, one_of: {%s}}"
TLV = "\ntlvs: {T: {frame: F, %s}}"
FRAMED = struct("t: T", "F: {fields: {tag: u8, urgent: bool, value: sized(u8) bytes}}, " + CALL) + TLV

LAYOUTS = [
    (struct("f: u64, d: u64"), struct("call: Call", CALL), "source regrouped"),
    (struct("call: Call", CALL), struct("f: u64, d: u64"), "source regrouped"),
    (struct("d: u64, f: u64"), struct("call: Call", CALL), "source regrouped, wire field-moved"),
    (struct("f: u64, d: u64", checks="c: f < d"), struct("call: Call", CALL, "c: call.f < call.d"), "source regrouped"),
    (struct("f: u64, d: u64", checks="c: f < d"), struct("call: Call", CALL, "c: call.d < call.f"),
     "caution check-removed, source regrouped, wire check-added"),
    (struct("a: u16, b: reserved(2)"), struct("a: u32"), "caution field-widened, source type-changed"),
    (struct("a: i16, b: reserved(2)"), struct("a: i32"), "wire type-changed"),
    (struct("a: u16, b: reserved(2)") + "\nendian: big", struct("a: u32") + "\nendian: big", "wire type-changed"),
    (struct("b: reserved(2), a: u16") + "\nendian: big", struct("a: u32") + "\nendian: big",
     "caution field-widened, source type-changed"),
    (struct("a: u8, b: u8"), struct("w: {bits: u16, lsb_first: {a: 8, b: 8}}"), ""),
    (struct("a: u8, b: u8"), struct("w: {bits: u16, msb_first: {b: 8, a: 8}}"), "source members-reordered"),
    (struct("a: u8, b: u8"), struct("w: {bits: u16, msb_first: {a: 8, b: 8}}"), "wire field-moved"),
    (struct("a: u8 in 3"), struct("a: u8 = 3"), "source members-changed"),
    (struct("a: u8, b: u8, c: u32 = crc32(a..b)"), struct("a: u8, b: u8, c: u32 = crc32(b)"), "wire constant-changed"),
    (struct(UNION % "a: u8 @1"), struct(UNION % "a: u8 @1, b: u16 @2"), "caution alternative-added"),
    (struct(UNION % "a: u8 @1"), struct(UNION % "a: u8 @1|2"), "caution range-widened"),
    (struct(UNION % "a: u8 @1, b: u8 @2"), struct(UNION % "a: u8 @1"), "wire alternative-removed"),
    (struct(UNION % "a: u8 @1, b: u8 @2"), struct(UNION % "a: u8 @2, b: u8 @1"), "wire alternative-narrowed"),
    (struct(UNION % "a: u8 @1, b: u8 @2"), struct(UNION % "b: u8 @2, a: u8 @1"), "source members-reordered"),
    (struct(UNION % "z: u8 otherwise"), struct(UNION % "a: u8 @1, z: u8 otherwise"),
     "caution alternative-added, wire alternative-narrowed"),
    (struct("n: u8, " + UNION % "a: u8 @1"), struct("n: u8, " + UNION.replace("by: kind", "by: n") % "a: u8 @1"),
     "wire selector-changed"),
    (FRAMED % "tags: {a: array(2) u64 @1}", FRAMED % "tags: {a: Call @1}", "source type-changed"),
    (FRAMED % "tags: {a: u64 @1}", FRAMED % "tags: {a: Call @1}", "wire type-changed"),
    (FRAMED % "tags: {a: u8 @1}, reserved: [2]", FRAMED % "tags: {a: u8 @1, b: u8 @2}", "wire tag-reused"),
    (FRAMED % "tags: {a: u8 @1}, reserved: [2]", FRAMED % "tags: {a: u8 @1}", "caution reservation-removed"),
    (FRAMED % "tags: {a: u8 @1, b: u8 @2}, unknown: refuse",
     FRAMED % "tags: {a: u8 @1}, reserved: [2], unknown: refuse", "wire tag-removed"),
    (FRAMED % "tags: {a: u8 @1}", FRAMED % "tags: {a: {type: u8 @1, flags: {urgent: true}}}", "caution flags-changed"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "expected"), LAYOUTS)
def test_layouts_are_compared_not_spellings(write, old, new, expected):
    assert ", ".join(changes_between(write, old, new)) == expected


def test_one_known_break_can_be_allowed_and_the_next_still_fails(gen, write):
    old, new = write("old.yaml", BASE), write("new.yaml", BASE.replace("string @2", "string @5"))
    assert "--allow tag-renumbered:Tags.title" in gen("breaking", old, new).stderr
    outcome = gen("breaking", old, new, "--allow", "tag-renumbered:Tags.title")
    assert (outcome.status, outcome.stdout.split()[-1]) == (0, "(allowed)")
    for other in ("tag-removed:Tags.title", "tag-renumbered:Tags.kind"):
        outcome = gen("breaking", old, new, "--allow", other)
        assert outcome.status == 1 and f"{other} is allowed, but there is no such change" in outcome.stderr
    assert gen("breaking", old, new, "--allow", "Tags.title").status == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_allowances_come_from_a_file_as_editors_save_it(gen, write, encoding):
    old, new = write("old.yaml", BASE), write("new.yaml", BASE.replace("string @2", "string @5"))
    allowed = write("allowed.txt", "# Agreed\r\n\r\n Tag-Renumbered: Tags.title  # never shipped\r\n".encode(encoding))
    outcome = gen("breaking", old, new, "--allow-file", allowed, "--json")
    assert outcome.status == 0
    assert json.loads(outcome.stdout)[0].items() >= {"place": "Tags.title", "allowed": True}.items()
    assert "bad.txt:2: 'what'" in gen("breaking", old, new, "--allow-file", write("bad.txt", b"\nwhat")).stderr


V0, V1 = "V0: {fields: {a: u32, b: u32}}", "V1: {fields: {a: u32, b: u32, c: u64}}"
BOTH = "body: {by: version, one_of: {v0: V0 @0, v1: V1 @1}}"
FRESH = "source members-changed, caution alternative-added"


def signed(type_):
    return f"w: {{bits: u8, lsb_first: {{a: {{width: 4, type: {type_}}}, b: 4}}}}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("version: u32 = 0, body: V0", f"version: u32 in 0..1, {BOTH}", f"{FRESH}, caution constant-removed"),
        ("spare: reserved(1), body: V0", f"version: u8, {BOTH}", f"{FRESH}, safe reserved-used"),
        (
            "version: u8 = 0, a: u32, b: u32",
            f"version: u8, {BOTH}",
            f"{FRESH}, caution constant-removed, source regrouped",
        ),
        (
            "version: u8 in 0..0, a: u32",
            "version: u8 in 0..0, a: u32, more: {by: version, one_of: {none: array(0) u8 @0}}",
            "source members-changed",
        ),
        (
            "version: u8 in 1..1, body: V0",
            f"version: u8 in 0..1, {BOTH}",
            f"{FRESH}, caution range-widened, wire field-added",
        ),
        ("version: u8 in 0..1, body: V0", f"version: u8 in 0..1, {BOTH}", "source members-changed, wire field-added"),
        (
            "version: u8, body: V0",
            "version: u8, body: {by: version, one_of: {v0: V0 @0}}",
            "source members-changed, wire alternative-narrowed",
        ),
        ("a: counted(u16) u8", "n: u16 = count(a), a: repeated u8", ""),
        ("a: counted(u16) u8", "n: u32 = count(a), a: repeated u8", "wire type-changed"),
        ("n: u8 = count(a), a: repeated u8, b: u8", "n: u8 = count(a), a: repeated u16, b: u8", "wire type-changed"),
        ("n: u8 = size(a), a: bytes", "n: u8 = size(a) / 4, a: bytes", "wire constant-changed"),
        ("n: u8 = size(a) / 4 + 5, a: bytes", "n: u8 = (size(a) + 20) / 4, a: bytes", ""),
        (signed("u8"), signed("i8"), "wire type-changed"),
        (signed("i8"), signed("i16"), "source type-changed"),
    ],
)
def test_a_struct_is_judged_by_what_old_messages_hold(write, old, new, expected):
    sides = [
        load_schema(write("s.yaml", f"root: M\nstructs: {{{V0}, {V1}, M: {{fields: {{{each}}}}}}}"))
        for each in (old, new)
    ]
    found = {f"{each.impact.value} {each.rule}" for each in compare(*sides)}
    assert found == {*filter(None, expected.split(", "))}


@pytest.mark.parametrize(
    ("added", "said"),
    [("u32", "was at byte 4 and is at 8, with 32-bit pointers only"), ("u64", "was at byte 8 and is at 16")],
)
def test_a_move_says_if_it_depends_on_the_size_of_pointers(write, added, said):
    fields = "id: u32, data: ptr void", f"id: u32, more: {added}, data: ptr void"
    changes = compare(*(load_schema(write("s.yaml", f"abi: {{R: {{fields: {{{each}}}}}}}")) for each in fields))
    assert [each.message for each in changes if each.rule == "field-moved"] == [f"R.data {said}"]
