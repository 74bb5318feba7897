"""Every mistake in a schema gets its place, its wording and a hint."""

import random
import re

import pytest

from datadump_gen import SchemaError, compare, load_schema, make_fixtures
from datadump_gen.backends import c_files, c_fuzzer_files, fuzzer_files, reference_files, source_files

MAPPING = "mappings: {^f: {from: E, to: u8, cases: {a: 1}}}\n"
FRAME = "structs: {F: {fields: {tag: u8, value: sized(u8) bytes}}}\n"


def fields(text):
    return f"structs: {{A: {{fields: {{{text}}}}}}}"


def union(alternatives, selector="kind: u8"):
    return fields(f"{selector}, u: {{by: kind, one_of: {{{alternatives}}}}}")


def tags(text, more=""):
    return f"{FRAME}tlvs: {{T: {{frame: F, tags: {{{text}}}{more}}}}}"


def proto(text, more=""):
    return f"protobuf: {{P: {{fields: {{{text}}}{more}}}}}"


def table(text, more=""):
    return f"flatbuffers: {{tables: {{T: {{fields: {{{text}}}}}}}{more}}}"


# The ^ marks where the error must point. Then come a part of its message and a part of its hint.
MISTAKES = [
    (fields("a: u32, c: u32 = ^crc32c(a)"), "unknown checksum 'crc32c'", "only zlib's CRC-32"),
    (fields("a: u32, c: u32 = ^adler32(a)"), "unknown checksum 'adler32'", "only zlib's CRC-32"),
    (fields("a: u32, c: u32 = ^CRC_32(a)"), "unknown checksum", "did you mean 'crc32'?"),
    (fields("w: {bits: ^u24, lsb_first: {a: 24}}"), "unknown type 'u24'", "split the word"),
    ("enums: {E: {type: ^u24, values: [a]}}", "unknown type 'u24'", "the next wider one"),
    (fields("w: {bits: u16, lsb_first: {^a: {width: 16, type: i8}}}"), "i8 is narrower than 16 bits", "widen"),
    (fields("w: {bits: u8, lsb_first: {^a: {width: 4, type: i8 in 0..8}, b: 4}}"), "does not fit in 4 bits", "-8..7"),
    (fields("^n: u8 = count(a), a: repeated u8 nonempty"), "count() needs", "start the range of the count at 1"),
    (fields("^n: u8 = count(a), a: string"), "count() needs", "size(a)"),
    (fields("a: repeated u8, ^n: u8 = count(a)"), "count() needs a later", "nothing of that kind"),
    (fields("n: u8 = count(a), ^a: repeated string"), "has no end", "sized(u32)"),
    (fields("n: u8 = size(a) / ^0, a: bytes"), "a unit cannot be 0 bytes", "1..65536"),
    (fields("^n: u8 = size(a) / 4, a: u16"), "'a' takes 2 bytes, so size(a) / 4 is no whole number", "padding"),
    (fields("^n: u8 in 0..9 = (size(a) + 2) / 8, a: bytes"), "allows a length below 1", "start it at 1"),
    (fields("^n: u64 in 0..max(u64) = size(a) / 2, a: bytes"), "more bytes than 64 bits", "0x7FFFFFFFFFFFFFFF"),
    ("^strucs: {}", "unknown key 'strucs'", "did you mean 'structs'?"),
    ("endian: ^middle", "'middle' is not allowed here", "little"),
    ("namespace: ^a.b", "not a valid namespace", "a::b"),
    ("namespace: ^time", "the C library defines 'time'", "app::time"),
    ("root: ^Nothing", "unknown struct 'Nothing'", "nothing of that kind"),
    ("imports: [^absent.yaml]", "No such file", "-I"),
    ("imports: [^s.yaml]", "imports itself", "a third"),
    ("structs: {a: b\n^", "not valid YAML", "indent"),
    ("doc: a^\x07", "control character", "remove it"),
    ('doc: "\\U^00110000"', "not a Unicode character", "single quotes"),
    ("structs: ^[A]", "expected keys with values", "name: value"),
    (fields("n: ^u33"), "unknown type 'u33'", "for 33, use a bit field"),
    (fields("n: ^u24"), "unknown type 'u24'", "'array(3) u8'"),
    (fields("n: ^u32be"), "unknown type 'u32be'", "'u32' in a file with 'endian: big'"),
    (fields("n: ^__le16"), "unknown type '__le16'", "'u16' in a file with 'endian: little'"),
    (fields("n: ^s16"), "unknown type 's16'", "did you mean 'i16'?"),
    (fields("n: ^uint8_t"), "unknown type 'uint8_t'", "did you mean 'u8'?"),
    (fields("n: ^double"), "unknown type 'double'", "did you mean 'f64'?"),
    (fields("n: ^f16"), "unknown type 'f16'", "an integer of its width"),
    (fields("n: ^int"), "unknown type 'int'", "state the width"),
    (proto("n: ^uint8 @1"), "unknown type 'uint8'", "expected one of"),
    ("namespace: ^tm", "the C library defines 'tm'", "app::tm"),
    (union("b: u8 @0..3, ^a: u8 @1"), "1 selects both", "to one"),
    (union("^a: u8"), "nothing selects 'a'", "otherwise"),
    (union("^a: u8 otherwise, b: u8 @1"), "takes all other values", "put it last"),
    (union("^a: u8 @9", "k: {bits: u8, lsb_first: {kind: 3, more: 5}}"), "'kind' cannot be 9", "remove the value"),
    (union("^kind: u8 @1"), "'kind' is declared twice", "rename"),
    (union("^a: reserved(2) @1"), "padding must be a field of its own", "array(N) u8"),
    (fields("u: {by: ^kind, one_of: {a: u8 @1}}, kind: u8"), "'kind' is not an earlier field", "move it"),
    (fields("kind: u8 = 1, u: {by: ^kind, one_of: {a: u8 @1}}"), "cannot select an alternative", "gives"),
    (fields("kind: u8, ^u: {by: kind, one_of: {a: u8 @1, b: bytes @2}}, n: u8"), "'u' takes all remaining", "last"),
    (fields("w: {bits: u8, lsb_first: {^a: 3 = 8, b: 5}}"), "8 is outside the field's own range", "widen"),
    (fields("w: {bits: u8, lsb_first: {^a: 3 in 1..8, b: 5}}"), "does not fit in 3 bits", "0..7"),
    (fields("a: u8, ^b: u16 = copy(a)"), "another type than its copy", "same integer type"),
    (fields("a: u8 = size(s), ^b: u8 = copy(a), s: bytes"), "not known before 's'", "behind 's'"),
    (fields("a: u8 = size(s), s: bytes, ^b: u8 = size(s)"), "size() needs a later field, not 's'", "= copy(a)"),
    ("structs: {A: {fields: {x: f32}, checks: {c: ^x > 0}}}", "'x' is not an integer", "integer, bool or enum"),
    (tags("^a: u8 @2", ", reserved: [2]"), "tag 2 is reserved", "unused number"),
    (tags("a: {type: u8 @2, flags: {^nested: 1}}"), "F has no flag 'nested'", "nothing"),
    (fields("n: counted(u32) ^Strng"), "unknown type 'Strng'", "did you mean 'string'?"),
    (fields("n: u8, ^n: u8"), "duplicate key 'n'", "rename"),
    (fields("^class: u8"), "'class' is a C++ keyword", "class_value"),
    (fields("^errno: u8"), "the C library defines 'errno'", "another name"),
    (fields("^parse: u8"), "generated code already uses 'parse'", "another name"),
    (fields("^Big: u8"), "not a valid name", "block_count"),
    (fields("n_size: u8, ^n: sized(u8) bytes"), "both give the name 'n_size'", "rename one"),
    (fields("n: u8 = ^256"), "256 does not fit in u8", "0..255"),
    (fields("n: u8 in 5..^1"), "the range 5..1 is empty", "lower bound first"),
    (fields("n: u8 ^nonempty"), "cannot be empty", "strings, bytes and lists"),
    (fields("n: fourcc = ^ABC"), "not four ASCII characters", "quote"),
    (fields("^s: string, n: u8"), "takes all remaining bytes", "sized(u32)"),
    (fields("^s: repeated string"), "has no end, so it cannot repeat", "sized(u32) string"),
    (fields("^n: u8 = size(txt), text: string"), "size() needs a later field", "did you mean 'text'?"),
    (fields("^a: upto(2) u8"), "nothing says how many items of 'a' are used", "count(a)"),
    (fields("^n: u8 = count(a), a: array(2) u8"), "count() needs a later 'upto' or 'repeated' field", "nothing"),
    (fields("n: u8 = count(a), ^m: u8 = count(a), a: upto(2) u8"), "already has a count", "remove one"),
    (fields("^n: u8 in 1..3 = count(a), a: upto(2) u8"), "a count outside 0..2", "narrow it"),
    (fields("n: u8 = count(a), ^a: upto(2) cstring"), "'cstring' has no fixed size", "counted"),
    (fields("^a: array(2) upto(2) u8"), "'upto' must be a field of its own", "with its count"),
    (fields("n: bool = ^count(a)"), "cannot hold count()", "u32"),
    (fields("s: cstring(^0)"), "0 is not in 1..65536", "counted"),
    (fields("^c: u32 = crc32(n), n: u8"), "crc32() needs an earlier field", "nothing"),
    (fields("^p: ptr void"), "has no form on the wire", "u64"),
    (fields("^f: {bits: u8, lsb_first: {a: 3, b: 4}}"), "take 7 bits, but u8 has 8", "width: 1, type: reserved"),
    (fields("f: {bits: u8, msb_first: {^a: {width: 8, type: bool}}}"), "a bool takes one bit", "width to 1"),
    ("structs: {A: {size: ^5, fields: {a: u16, b: u32}}}", "is 6 bytes, not 5", "a 2, b 4"),
    ("structs: {^A: {fields: {b: B}}, B: {fields: {a: counted(u8) A}}}", "contains itself: A -> B -> A", "bytes"),
    ("structs: {A: {fields: {low: u8}, checks: {c: ^lwo < 5}}}", "unknown field 'lwo'", "did you mean 'low'?"),
    ("structs: {A: {fields: {n: u8}, checks: {^c: n + 1}}}", "not a condition", "compare numbers"),
    ("structs: {A: {fields: {n: u64}, checks: {^c: n * n > 0}}}", "more than 127 bits", "narrow"),
    ("enums: {E: {type: u8, values: {a: 1, ^b: 1}}}", "'b' repeats the value 1", "unused number"),
    ("enums: {E: {type: u8, values: [a, ^a]}}", "'a' is declared twice", "rename one"),
    (MAPPING + "enums: {E: {type: u8, values: [a, b]}}", "no case for E.b", "add 'b:"),
    (MAPPING + "enums: {E: {type: u8, open: true, values: [a]}}", "is open", "unlisted"),
    (tags("a: u8 @1, ^b: u8 @1"), "tag 1 is used twice", "unused number"),
    (tags("^a: u8"), "has no number", "@7"),
    (tags("a: u8 @1 ^requird"), "unexpected 'requird'", "did you mean 'required'?"),
    (tags("^a: u8 @1 many first"), "contradict each other", "remove one"),
    (tags("a: u8 @1, b: u8 @2", ", when: {^a == 1: {b: required}}"), "'a' may be absent", "required"),
    (fields("n: u8") + "\ntlvs: {T: {frame: ^A, tags: {}}}", "cannot be a frame", "'tag'"),
    ("abi: {S: {size: ^12, fields: {a: u32, b: u64}}}", "is 16 bytes, not 12", "b at 8"),
    ("abi: {S: {fields: {^s: string}}}", "not a C type", "ptr"),
    ("abi: {^S: {fields: {a: u8, b: {type: u8, since: 2}}}}", "cannot tell the revisions", "size(self)"),
    ("abi: {S: {fields: {n: u64 = size(self), a: u32, ^b: {type: u32, since: 2}}}}", "like the one before", "spare"),
    (proto("n: ^u32 @1"), "unknown type 'u32'", "did you mean 'uint32'?"),
    (proto("^n: int32"), "field 'n' has no number", "@7"),
    (proto("^n: int32 @19000"), "does not allow field number 19000", "not 19000..19999"),
    (proto("a: bool @1, ^b: bool @1"), "field number 1 is used twice", "unused"),
    (proto("^a: bool @3", ", reserved: [3]"), "field number 3 is reserved", "unused"),
    (proto("^e: E @1") + "\nenums: {E: {type: u8, values: [a]}}", "not a protobuf enum", "type: i32"),
    (proto("a: ^A @1") + "\n" + fields("n: u8"), "'A' belongs to another format", "int32"),
    (proto("a_1: bool @1, ^a1: bool @2"), "cannot tell 'a1' from 'a_1'", "rename"),
    (table("e: E") + "\nenums: {E: {type: u8, values: [^null]}}", "keeps the word 'null'", "another name"),
    (proto("^parse: bool @1"), "already uses 'parse'", "another name"),
    ("protobuf: {^P: {fields: {p: repeated P @1}}}", "contains itself: P -> P", "bytes"),
    (table("^n: u8 required"), "a number cannot be required", "default"),
    (table("^s: optional string"), "can be absent anyway", "remove 'optional'"),
    (table("^s: string = 1"), "cannot have a default", "plain number"),
    (table("n: u8 = ^256"), "256 does not fit in u8", "0..255"),
    (table("^a: array(2) u8"), "a table cannot hold an array", "repeated"),
    (table("a: u8 key, ^b: u8 key"), "a table has one key", "remove one"),
    (table("^x: f32 key"), "cannot be a key", "integer or string"),
    (table("^e: E") + "\nenums: {E: {type: u8, values: {a: 1}}}", "E has no value 0", "default"),
    (table("", ", root: T, identifier: ^LONGER"), "four ASCII letters", "DEMO"),
    (table("", ", root: ^U"), "unknown table 'U'", "T"),
    ("flatbuffers: {structs: {S: {fields: {^s: string}}}}", "has no fixed size", "needs a table"),
    ("flatbuffers: {structs: {^S: {fields: {n: array(9000) u64}}}}", "takes 1 to 65535 bytes", "table"),
    ("flatbuffers: {structs: {^S: {fields: {s: S}}}}", "contains itself", "bytes"),
]  # fmt: skip


def diagnostics_of(path):
    with pytest.raises(SchemaError) as raised:
        load_schema(path)
    return raised.value.diagnostics


@pytest.mark.parametrize(("text", "message", "hint"), MISTAKES, ids=[message for _, message, _ in MISTAKES])
def test_a_mistake_is_reported_once_at_its_place(write, text, message, hint):
    [diagnostic] = diagnostics_of(write("s.yaml", text.replace("^", "")))
    before = text[: text.index("^")].split("\n")
    assert (diagnostic.span.line, diagnostic.span.column) == (len(before), len(before[-1]) + 1)
    assert message in diagnostic.message
    assert hint in diagnostic.hint


def test_one_run_prints_several_mistakes_with_their_lines(gen, write):
    write("s.yaml", "enums:\n  E: {type: u8, values: {a: 1, b: 1}}\nstructs:\n  A:\n    fields:\n      n: strng\n")
    outcome = gen("check", "s.yaml")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr.splitlines() == [
        "s.yaml:2:32: error: 'b' repeats the value 1",
        "    2 |   E: {type: u8, values: {a: 1, b: 1}}",
        "      |                                ^",
        "s.yaml:2:26: note: first used here",
        "help: give it an unused number",
        "",
        "s.yaml:6:10: error: unknown type 'strng'",
        "    6 |       n: strng",
        "      |          ^~~~~",
        "help: did you mean 'string'?",
    ]


def test_a_copy_without_its_imports_is_told_where_they_are(gen, write):
    write("formats/part.yaml", fields("n: u8"))
    write("draft.yaml", "imports: [part.yaml]\nstructs: {B: {fields: {a: A}}}")
    assert "'-I formats'" in gen("check", "draft.yaml").stderr
    assert gen("check", "draft.yaml", "-I", "formats").status == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_schemas_work_as_editors_save_them(write, encoding):
    enum = "enums: {E: {type: u8, open: true, values: [a]}}\n"
    plain = enum + "structs: {A: {fields: {on: u8 = 10, no: u8}}, B: {fields: {on: u8 = 10, no: u16}}}"
    saved = "---\r\nx-base: &base {on: u8 = 010, no: u8} # é\r\nstructs:\r\n  A: {fields: *base}\r\n"
    saved += "  B: {fields: {<<: *base, no: u16}}\r\n" + enum.replace("true", "True")
    loaded = load_schema(write("saved/s.yaml", saved.encode(encoding)))
    assert source_files([loaded]) == source_files([load_schema(write("s.yaml", plain))])


def test_input_past_a_limit_is_refused(write):
    chain = "".join(f"  S{n}: {{fields: {{inner: S{n + 1}}}}}\n" for n in range(1500)) + "  S1500: {fields: {n: u8}}"
    assert "nested more than 24 deep" in diagnostics_of(write("deep.yaml", f"structs:\n{chain}"))[0].message
    assert "larger than 1 MiB" in diagnostics_of(write("large.yaml", b"#" * 2**21))[0].message
    files = [write(f"i{n}.yaml", f"imports: [i{n + 1}.yaml]") for n in range(40)]
    assert "imports are nested more than 32 deep" in diagnostics_of(files[0])[0].message


def test_a_mistake_in_one_long_line_shows_only_its_surroundings(write):
    names = ", ".join(f"f{n}: u8" for n in range(1000))
    [diagnostic] = diagnostics_of(write("s.yaml", fields(f"{names}, n: {'x' * 5000}, {names.replace('f', 'g')}")))
    _, line, marker, _ = str(diagnostic).splitlines()
    assert len(str(diagnostic)) < 1200 and line[marker.index("^") - 3 :].startswith("n: xxx")


def test_a_run_stops_after_fifty_mistakes(write):
    text = "structs:\n" + "".join(f"  S{n}: {{fields: {{a: Sa{n}}}}}\n" for n in range(500))
    with pytest.raises(SchemaError, match=r"did you mean 'S49'\?\n\nStopped after 50 mistakes.$"):
        load_schema(write("s.yaml", text))


def test_aliases_cannot_multiply_a_schema_without_bound(write):
    shared = "x-fields: &f {" + ", ".join(f"f{n}: u8" for n in range(1000)) + "}\nstructs:\n"
    text = shared + "".join(f"  S{n}: {{fields: *f}}\n" for n in range(1000))
    assert diagnostics_of(write("s.yaml", text))[0].message == "aliases repeat this too often"


@pytest.mark.parametrize(("form", "command"), [("counted(u8) ", "fixtures"), ("", "fixtures"), ("", "decode")])
def test_a_message_that_multiplies_at_each_level_is_refused(gen, write, form, command):
    levels = (f"S{n}: {{fields: {{{', '.join(f'{name}: {form}S{n + 1}' for name in 'abcdefgh')}}}}}" for n in range(10))
    leaf = "u8" if form else "array(0) u8"
    schema = write("s.yaml", f"structs: {{{', '.join(levels)}, S10: {{fields: {{x: {leaf}}}}}}}")
    outcome = gen(command, schema, *(["-o", "out"] if command == "fixtures" else [write("empty", b"")]))
    assert outcome.status == 2 and " values" in outcome.stderr


def test_a_namespace_that_only_some_programs_cannot_use_gets_a_warning(gen, write):
    outcome = gen("check", write("socket.yaml", fields("n: u8")))
    assert outcome.status == 0 and "<sys/socket.h>" in outcome.stderr


def mangled(text, chance):
    words = re.findall(r"\w+|\s+|.", text)
    names = [index for index, word in enumerate(words) if word[0].isalnum()]
    extras = [
        "",
        "0",
        "-1",
        "[]",
        "{}",
        "~",
        "''",
        "9" * 30,
        "\\0",
        "é",
        "*x",
        "bytes",
        "sized(u8)",
        "ptr",
        "array(0) u8",
    ]
    for _ in range(chance.choice((1, 1, 2))):
        words[chance.choice(names)] = chance.choice(extras) if chance.random() < 0.3 else words[chance.choice(names)]
    return "".join(words)


def test_no_mangled_schema_gives_a_traceback(write, test_schemas):
    chance = random.Random(1)
    accepted = refused = 0
    for path in test_schemas:
        original = load_schema(path)
        for _ in range(40):
            copy = write(path.name, mangled(path.read_text(), chance))
            try:
                schema = load_schema(copy, [path.parent])
                source_files([schema]), reference_files([schema]), fuzzer_files([schema]), compare(original, schema)
                c_files(schema.closure), c_fuzzer_files([schema])
                for struct in [*schema.structs[:2], *schema.protobuf[:1]] if accepted % 2 else []:
                    make_fixtures(schema, struct.name)
                accepted += 1
            except SchemaError as error:
                assert error.diagnostics and all(each.hint for each in error.diagnostics), copy.read_text()
                refused += 1
    assert accepted > 10 and refused > 100
