"""The generated code under other compilers, and on 32-bit and big-endian processors under qemu-user."""

import shutil
import subprocess
from pathlib import Path

import pytest

from bench import c_footprint as footprint
from datadump_gen import layout, load_schemas, make_fixtures
from datadump_gen.backends import c_files
from datadump_gen.writing import write_into
from helpers import codecs

CORTEX_M = ["arm-none-eabi-gcc", "-mthumb", "-Os", "-ffreestanding", "-std=c99", *codecs.C_WARNINGS]


@pytest.fixture(scope="module")
def schemas(conda):  # which skips, unless these slow tests are asked for
    return load_schemas(codecs.schema_paths())


@pytest.fixture(scope="module")
def exam(schemas, build):
    """Questions, and the answers of this machine's C++."""
    questions = codecs.questions(schemas, mutations=200)
    return questions, codecs.ask([build / "tests/codegen/cpp-codec"], questions)


def need(*programs):
    if missing := [each for each in programs if not shutil.which(each)]:
        pytest.skip(f"needs {missing[0]}")


def check_c(schemas, exam, directory, runner, compiler, user_compiler):
    questions, answers = exam
    program = codecs.build_c_codec(schemas, directory / "codec", *compiler)
    assert codecs.ask([*runner, program], questions) == [codecs.without_reason(each) for each in answers]
    assert subprocess.run([*runner, codecs.build_c_user(directory / "user", compiler, user_compiler)]).returncode == 0


def test_c_and_cpp_17_under_gcc_7(schemas, exam, gcc_7, tmp_path):
    tools = gcc_7 / "bin/x86_64-conda-linux-gnu"
    check_c(schemas, exam, tmp_path, [], [f"{tools}-gcc", "-O2"], [f"{tools}-g++", "-std=c++17", "-xc++"])


@pytest.mark.cross
def test_c_on_a_32_bit_big_endian_processor(schemas, exam, tmp_path):
    need("powerpc-linux-gnu-gcc", "qemu-ppc")
    compiler = ["powerpc-linux-gnu-gcc", "-O2", "-static"]
    check_c(schemas, exam, tmp_path, ["qemu-ppc"], compiler, compiler)


@pytest.mark.cross
def test_cpp_on_a_32_bit_big_endian_processor(schemas, exam, build, root, tmp_path):
    need("powerpc-linux-gnu-g++", "qemu-ppc")
    (tmp_path / "protozero").symlink_to("/usr/include/protozero")
    places = [
        f"{'schema' if each.path.parent.name == 'schema' else 'tests/codegen'}/{each.path.stem}.cpp"
        for each in schemas
        if not each.flatbuffers
    ]
    (tmp_path / "all.cpp").write_text(
        "".join(f'#include "{each}"\n' for each in [*places, "tests/codegen/cpp_codec.cpp"])
    )
    options = ["-std=c++20", "-Wall", "-Wextra", "-Wconversion", "-Wno-sign-conversion", "-Werror", "-static"]
    includes = ["-I", build, "-I", root, "-isystem", tmp_path]
    subprocess.run(["powerpc-linux-gnu-g++", *options, *includes, "all.cpp", "-o", "codec"], cwd=tmp_path, check=True)
    in_protobuf = (each for schema in schemas for each in layout.proto_messages(schema))
    more = [(each, fixture.data) for each in in_protobuf for fixture in make_fixtures(each.schema, each.name).fixtures]
    expected = exam[1] + codecs.ask([build / "tests/codegen/cpp-codec"], more)
    assert codecs.ask(["qemu-ppc", tmp_path / "codec"], exam[0] + more) == expected


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4"])
@pytest.mark.cross
def test_c_for_a_cortex_m_needs_no_c_library_and_has_no_recursion(schemas, tmp_path, core):
    need("arm-none-eabi-gcc")
    own = [each for each in schemas if not any(mapping.include for mapping in each.mappings)]  # errno.h is not there
    write_into(tmp_path, c_files(schemas))
    sources = [path for path in tmp_path.glob("*.c") if any(path.stem.endswith(each.path.stem) for each in own)]
    subprocess.run([*CORTEX_M, f"-mcpu={core}", "-fcallgraph-info=su", "-c", *sources], cwd=tmp_path, check=True)
    needed = codecs.undefined_symbols("arm-none-eabi-nm", tmp_path.glob("*.o"))
    helpers = "__" if core == "cortex-m0" else "records_"  # libgcc divides for a core that cannot
    assert {name for name in needed if not name.startswith((helpers, "records_"))} == {"memcpy", "memset"}
    graph = "".join(map(Path.read_text, tmp_path.glob("*.ci")))
    assert "__indirect_call" not in graph and "dynamic" not in graph
    assert 0 < footprint.deepest_stack(graph, "datadump_info_dump_info_encode") < 1024
