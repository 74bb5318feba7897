"""What the C back end promises beyond agreeing with the others. tests/portable has it on other targets."""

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
