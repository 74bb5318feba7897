"""A schema against a header that someone else wrote."""

import json
import shutil
import subprocess

import pytest

SCHEMA = """\
constants: {magic: u32 = 0xFFFFFFF0, depth: u8 = 4}
enums:
  Kind: {type: u8, values: {ai_core: 0, aicpu: 3}}
  Mode: {type: i32, values: {off: -1, on: 1}}
structs:
  Head:
    fields:
      flags:
        bits: u16
        lsb_first:
          kind: {width: 6, type: Kind}
          post_p: 1
          step: {width: 5, type: i8}
          spare: {width: 4, type: reserved}
      task_id: u16
  Slot:
    fields:
      head: Head
      gap: reserved(4)
      sizes: array(2) u32
      body: {by: head.kind, one_of: {address: u64 @ai_core, event: u16 @aicpu}}
  Tlv: {fields: {tag: u32, length: u32 = size(value), value: bytes}}
  Note: {fields: {mode: Mode, tags: Tags}}
tlvs:
  Tags: {frame: Tlv, tags: {name: string @0, shape: bytes @1}}
"""
HEADER = """\
#define MAGIC ((uint32_t)-16)
#define MODE_OFF (-MODE_ON)
#define MODE_ON 1
enum { DEPTH = 2 * 2 };
typedef enum { RT_KIND_AICORE, RT_KIND_AICPU = 3 } kind_t;
enum note_tag { TAG_NAME, TAG_SHAPE };
#pragma pack(push, 1)
typedef struct { uint16_t kind : 6, postP : 1; int16_t step : 5; uint16_t spare : 4; uint16_t taskID; } rtHead;
struct Slot {
  rtHead head;
  uint8_t gap[4];
  uint32_t sizes[2];
  union { uint64_t address; uint16_t event; } u;
};
struct TLV { uint32_t tag; uint32_t len; uint8_t value[1]; };
struct Note { int32_t mode; };
#pragma pack(pop)
"""
MAP = "--map", "Tags=note_tag", "--map", "Tlv.length=len"
COMPILERS = [
    pytest.param(each, marks=pytest.mark.skipif(not shutil.which(each), reason="needs it")) for each in ("gcc", "clang")
]

# What upstream changes, and what of the schema then differs.
CHANGES = [
    ("kind : 6, postP : 1", "postP : 1, kind : 6", {"Head.kind bits", "Head.post_p bits"}),
    ("step : 5; uint16_t spare : 4", "step : 6; uint16_t spare : 3", {"Head.step bits"}),
    ("uint8_t gap[4];\n  uint32_t sizes[2];", "uint32_t sizes[2];\n  uint8_t gap[4];", {"Slot.sizes offset"}),
    ("uint16_t event", "uint32_t event", {"Slot.event size"}),
    ("} u;", "} u; char more;", {"Slot size"}),
    ("uint32_t len;", "uint16_t len;", {"Tlv.length size", "Tlv.value offset"}),
    ("AICPU = 3", "AICPU = 259", {"Kind.aicpu value"}),
    ("TAG_NAME,", "TAG_NAME, TAG_NEW,", {"Tags.shape value"}),
    ("MODE_ON 1", "MODE_ON 2", {"Mode.off value", "Mode.on value"}),
    ("-16", "-17", {"magic value"}),
]


@pytest.fixture
def conform(gen, write):
    def run(schema, header, *options, name="vendor.h"):
        outcome = gen("conform", write("s.yaml", schema).name, write(name, header).name, *options)
        return (outcome.status, json.loads(outcome.stdout)) if "--json" in options else outcome

    return run


def differing(result):
    return {f"{each['schema']['name']} {each['aspect']}" for each in result["differences"]}


def unpaired(result):
    return {each["name"]: each["remark"] for each in result["unpaired"]}


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_header_that_agrees_is_paired_whole(conform, compiler, language):
    status, result = conform(SCHEMA, HEADER, *MAP, "--json", "--strict", "--compiler", compiler, "--language", language)
    assert (status, result["differences"], unpaired(result)) == (0, [], {})
    assert result["compared"] > 30


@pytest.mark.parametrize(("before", "after", "expected"), CHANGES)
def test_each_change_is_named(conform, before, after, expected):
    status, result = conform(SCHEMA, HEADER.replace(before, after), *MAP, "--json")
    assert (status, differing(result)) == (1, expected)


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_asserts_fail_a_build_once_upstream_changes(conform, write, compiler, language):
    assert conform(SCHEMA, HEADER, *MAP, "--asserts", "checks/asserts.h").status == 0
    level = "-O0" if compiler == "gcc" else "-O1"
    build = [
        compiler,
        "-x",
        language,
        level,
        "-Wall",
        "-Wextra",
        "-Werror",
        "-c",
        write("main", '#include "checks/asserts.h"'),
    ]
    subprocess.run(build, check=True)
    for before, after, expected in CHANGES:
        write("vendor.h", HEADER.replace(before, after))
        result = subprocess.run(build, capture_output=True, text=True)
        assert result.returncode != 0 and all(each.split()[0] in result.stderr for each in expected), after


def test_what_has_no_partner_is_listed_with_a_guess(conform):
    header = (
        HEADER.replace("taskID", "tid").replace("spare : 4", "urgent : 4").replace("AICPU = 3", "CPU = 3, RT_KIND_MAX")
        + "struct Other { int a; };"
    )
    status, result = conform(SCHEMA, header, *MAP, "--json")
    assert status == 0
    assert unpaired(result) == {
        "Head.task_id": "in its place is tid: --map Head.task_id=tid",
        "rtHead.urgent": "the schema has padding there",
        "Kind.aicpu": "RT_KIND_CPU has its number: --map Kind.aicpu=RT_KIND_CPU",
        "RT_KIND_MAX": "it is 4",
        "Other": "",
    }
    assert conform(SCHEMA, header, *MAP, "--strict").status == 1
    assert (
        conform(
            SCHEMA, header, *MAP, "--strict", "--map", "head.TaskId = tid", "--map", "Kind.aicpu=RT_KIND_CPU"
        ).status
        == 0
    )


def test_a_file_holds_the_pairs_as_people_type_them(conform, write):
    write(
        "pairs.txt", "\ufeff# upstream's names\r\n\r\ntags = enum note_tag\r\n--map Tlv.length=len  # as suggested\r\n"
    )
    assert conform(SCHEMA, HEADER, "--map-file", "pairs.txt", "--strict").status == 0
    write("pairs.txt", "Tags=note_tag\nTlv.length,len")
    assert (
        "pairs.txt:2: 'Tlv.length,len' is not OURS=THEIRS" in conform(SCHEMA, HEADER, "--map-file", "pairs.txt").stderr
    )


def test_a_difference_names_both_places(conform):
    outcome = conform("structs: {M: {fields: {a: u16, b: u16}}}", "struct M {\n  short b;\n  short a;\n};")
    assert (
        outcome.stdout.splitlines()[0]
        == "s.yaml:1:24: differs: M.a is at byte 0, but M.a (vendor.h:3) is at byte 2 [offset]"
    )
    assert outcome.stderr == "datadump-gen: 2 of 5 sizes, offsets, bit positions and values differ\n"


@pytest.mark.parametrize(
    "header",
    [
        "struct M { uint16_t a, b; uint32_t c; };",
        "struct M { struct { uint16_t a, b; } first; union { uint32_t c; float f; }; };",
        "struct M { uint32_t a : 16, b : 16; uint32_t c; };",
        "namespace rt { struct Base { uint16_t a, b; }; class M : public Base { static int n; public: uint32_t c; }; }",
    ],
)
@pytest.mark.parametrize(
    "fields", ["a: u16, b: u16, c: u32", "inner: Inner, c: u32", "w: {bits: u32, lsb_first: {a: 16, b: 16}}, c: u32"]
)
def test_either_side_may_group_its_members_differently(conform, fields, header):
    schema = f"structs: {{M: {{fields: {{{fields}}}}}, Inner: {{fields: {{a: u16, b: u16}}}}}}"
    assert conform(schema, header, "--strict").status == 0
    assert conform(schema, header.replace("a, b", "b, a").replace("a : 16, b", "b : 16, a")).status == 1


def test_a_member_of_a_paired_struct_is_no_partner_for_another_field(conform):
    schema = "structs: {M: {fields: {id: u16, head: Head}}, Head: {fields: {id: u16}}}"
    header = "struct M { struct { short id; } head_too; struct { short id; } head; };"
    for each in header, "struct M { union { struct { short id; } a; } u; struct { short id; } head; };":
        assert conform(schema, each, "--strict").status == 0


def test_cpp_names_and_values(conform):
    schema = "constants: {limit: u64 = max(u64)}\nenums: {Side: {type: i8, values: {left: -1, right: 1}}}"
    header = "namespace a { constexpr uint64_t kLimit = ~0ULL; enum class Side : int8_t { kLeft = -1, kRight = 2 }; }"
    status, result = conform(schema, header, "--json", name="vendor.hpp")
    assert (status, result["compared"], differing(result)) == (1, 3, {"Side.right value"})
    twice = header + "namespace b { enum Side { LEFT = -1, RIGHT = 1 }; }"
    assert "Side could be any of a::Side, b::Side" in conform(schema, twice).stderr
    assert conform(schema, twice, "--map", "Side=b::Side").status == 0


def test_macros_pair_by_a_prefix_and_one_that_is_no_number_is_no_pass(conform):
    schema = "enums: {Side: {type: u8, values: [left, right, middle]}}"
    header = '#define RT_LEFT 0\n#define RT_RIGHT "r"\n#define RT_MIDDLE N\n'
    status, result = conform(schema, header, "--map", "Side=RT_*", "-DN=3", "--json")
    assert (status, differing(result)) == (1, {"Side.middle value"})
    assert result["differences"][0]["header"] == {"name": "RT_MIDDLE", "where": "vendor.h:3"}
    assert unpaired(result) == {"Side.right": "RT_RIGHT is no integer constant"}


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_a_cross_compiler_answers_for_its_target(conform):
    schema = """
        endian: big
        structs: {Ip: {fields: {w: {bits: u16, msb_first: {version: 4, length: 12}}}}}
        abi: {Call: {fields: {id: u32, data: ptr void}}}
    """
    header = "struct ip { uint16_t version : 4, length : 12; }; struct call { uint32_t id; void* data; };"
    status, result = conform(schema, header, "--json", "--compiler", "clang --target=powerpc-none-eabi -ffreestanding")
    assert (status, result["compared"]) == (0, 8)
    assert differing(conform(schema, header, "--json")[1]) == {"Ip.version bits", "Ip.length bits"}


def test_our_own_headers_agree_with_their_schemas(gen, root):
    for name in "driver", "kernel_abi", "plugin_abi":
        assert gen("conform", root / f"schema/{name}.yaml", root / f"generated/{name}.h", "--strict").status == 0


@pytest.mark.parametrize(
    ("header", "options", "said"),
    [
        ("struct Other { int a; };", [], "nothing in s.yaml has a partner"),
        ("#include <time.h>", [], "nothing in s.yaml has a partner"),
        ('#include "gone.h"', [], "gone.h"),
        ("struct Tm { int a; };", ["--map", "Tm=Tn"], "the header has no such name"),
        ("struct Tm { int a; };", ["--map", "Tm.a=b"], "the header has no such name"),
        ("struct Tm { int a; };", ["--map", "Tm.b=a"], "that is no type, constant or member"),
        ("struct Tm { int a; };", ["--map", "Tm"], "write it like"),
        ("struct Tm { int a; };", ["--compiler", "absent-cc"], "cannot start absent-cc"),
        ("struct Tm { int a; };", ["--asserts", "vendor.h"], "would replace the input"),
    ],
)
def test_what_cannot_be_checked_is_an_error(conform, header, options, said):
    outcome = conform("structs: {Tm: {fields: {a: i32}}}", header, *options)
    assert outcome.status == 2 and said in outcome.stderr
