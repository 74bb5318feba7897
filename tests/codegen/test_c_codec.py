"""What the C back end promises beyond agreeing with the others. tests/portable has it on other targets."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import codecs


@pytest.mark.parametrize("user", ["cc -std=c99", "c++ -std=c++17 -xc++"])
def test_a_program_in_c_or_old_cpp_uses_it(tmp_path, user):
    assert subprocess.run([codecs.build_c_user(tmp_path, ["cc"], user.split())]).returncode == 0


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_it_builds_for_a_bare_core_and_needs_only_memcpy_and_memset(gen, product_schemas):
    assert gen("generate", *product_schemas, "--language", "c", "-o", ".").status == 0
    bare = ["--target=thumbv7m-none-eabi", "-ffreestanding", "-nostdlibinc", "-std=c99", *codecs.C_WARNINGS]
    subprocess.run(["clang", *bare, "-c", *Path().glob("*.c")], check=True)
    needed = codecs.undefined_symbols("nm", Path().glob("*.o"))
    assert {name.removeprefix("__aeabi_").rstrip("48") for name in needed} <= {"memcpy", "memset", "memclr"}


def test_a_header_does_not_hide_one_of_the_c_library(gen, write, tmp_path):
    gen("generate", write("time.yaml", "structs: {S: {fields: {n: u8}}}"), "--language", "c", "-o", "out")
    assert sorted(path.name for path in tmp_path.glob("out/*time*")) == ["schema_time.c", "schema_time.h"]


def test_names_that_are_one_in_c_are_refused_only_for_c(gen, write):
    schema = write("s.yaml", "structs: {Op: {fields: {n: u8}}, OpView: {fields: {n: u8}}}")
    outcome = gen("check", schema, "--language", "c")
    assert outcome.status == 2 and "both give the name 'SOpView'" in outcome.stderr
    assert gen("check", schema).status == 0


def test_constants_enum_values_and_tags_have_their_types_and_still_serve_the_preprocessor(gen, write):
    schema = """
        namespace: m
        constants: {bit: u64 = 0x80000000, word: u32 = 1, low: i64 = -1, least: i32 = min(i32), byte: i8 = -5}
        enums: {Flag: {type: u64, values: {on: 1}}}
        structs: {F: {fields: {tag: u64, value: sized(u8) bytes}}, A: {fields: {t: T}}}
        tlvs: {T: {frame: F, tags: {first_one: u8 @1}}}
    """
    program = """
        #include "s.h"
        #define IS(type, value) _Static_assert(_Generic(value, type: 1, default: 0), #value)
        IS(uint64_t, M_BIT); IS(uint32_t, M_WORD); IS(int64_t, M_LOW); IS(int32_t, M_LEAST);
        IS(MFlag, M_FLAG_ON); IS(uint64_t, M_T_FIRST_ONE);
        #if (UINT64_MAX & ~M_BIT) != 0xFFFFFFFF7FFFFFFF || M_LEAST != -0x7FFFFFFF - 1 || 1 - M_BYTE != 6
        #error
        #endif
    """
    assert gen("generate", write("s.yaml", schema), "--language", "c", "-o", ".").status == 0
    subprocess.run(["cc", "-std=c11", "-Wundef", "-Werror", "-fsyntax-only", write("main.c", program)], check=True)


def test_a_field_under_a_checksum_or_with_a_copy_has_no_setter(gen, write):
    fields = "free: u8, summed: u8, sum: u32 = crc32(summed), twice: u8, again: u8 = copy(twice), fixed: u8 = 1"
    gen("generate", write("s.yaml", f"structs: {{A: {{fields: {{{fields}}}}}}}"), "--language", "c", "-o", ".")
    assert re.findall(r"s_a_set_(\w+)", Path("s.h").read_text()) == ["free"]
