"""The generate and docs commands, and what compilers make of the result."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from datadump_gen import layout, load_schemas
from datadump_gen.backends.text import markdown
from datadump_gen.checks.names import default_namespace

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wno-sign-conversion", "-Werror"]
HOSTILE_DOC = r"*/ <script>alert(1)</script> | [x](y) {{ 1 + 1 }} \e[31m \u202e \"q\"\n#error doc\n ends in \\"


def contents(directory):
    return {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}


def compile_only(compiler, *args):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    result = subprocess.run([compiler, *WARNINGS, "-fsyntax-only", *args], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("command", "committed"), [("generate", "generated"), ("docs", "docs/reference")])
def test_committed_output_is_not_stale(gen, product_schemas, root, tmp_path, command, committed):
    assert gen(command, *product_schemas, "-o", "out").status == 0
    assert command != "generate" or gen("json-schema", "-o", "out/schema-language.json").status == 0
    fresh, stored = contents(tmp_path / "out"), contents(root / committed)
    stale = sorted(name for name in fresh | stored if fresh.get(name) != stored.get(name))
    assert not stale, "run tools/dev generate"


def test_committed_c_is_not_stale(gen, root, tmp_path):
    schemas = [root / f"schema/{name}.yaml" for name in ("queue_entries", "status", "tensor_file")]
    assert gen("generate", *schemas, "--language", "c", "-o", "out").status == 0
    assert contents(tmp_path / "out") == contents(root / "generated/c"), "run tools/dev generate"


@pytest.mark.parametrize(
    ("second", "agree"), [("{doc: Words., type: u8, values: [a]}", True), ("{type: u8, values: [b]}", False)]
)
def test_two_output_directories_may_share_an_import_if_it_is_the_same(gen, write, second, agree):
    for name, kind in ("one", "{type: u8, values: [a]}"), ("two", second):
        write("base.yaml", f"enums: {{Kind: {kind}}}")
        gen("generate", write(f"{name}.yaml", "imports: [base.yaml]\nstructs: {M: {fields: {kind: Kind}}}"), "-o", name)
    os.utime("one/base.hpp", (0, 0))  # gcc takes two files with the same time and text for one
    main = write("main.cpp", '#include "one/one.hpp"\n#include "two/two.hpp"\n')
    result = subprocess.run(["c++", "-std=c++20", "-fsyntax-only", main], capture_output=True, text=True)
    assert (result.returncode == 0, "multiple definition" in result.stderr or "redefinition" in result.stderr) == (
        agree,
        not agree,
    )


def test_regeneration_rewrites_only_what_changed(gen, write, tmp_path):
    paths = [write(f"{name}.yaml", "structs: {S: {fields: {n: u8}}}") for name in "ab"]
    gen("generate", *paths, "-o", "out")
    for path in (tmp_path / "out").iterdir():
        os.utime(path, (0, 0))
    write("b.yaml", "structs: {S: {doc: Only the header shows this., fields: {n: u8}}}")
    gen("generate", *paths, "-o", "out")
    assert [path.name for path in (tmp_path / "out").iterdir() if path.stat().st_mtime] == ["b.hpp"]


def test_the_depfile_names_imports_and_templates(gen, features, tmp_path):
    gen("generate", features.path, "-o", "out", "--depfile", "deps")
    assert all(name in (tmp_path / "deps").read_text() for name in ("records.yaml", "struct.hpp.j2", "ddgen.hpp"))
    assert (tmp_path / "deps").read_text().startswith("out/features.hpp out/features.cpp: ")


def test_no_output_replaces_an_input(gen, write, tmp_path):
    inputs = {"s.md": "structs: {S: {fields: {n: u8}}}", "m.json": '{"n": 1}', "valid-base.bin": "1"}
    for name, text in inputs.items():
        write(name, text)
    (tmp_path / "link").symlink_to("m.json")
    for command in (
        "encode s.md m.json -o link", "encode s.md m.json -o s.md", "decode s.md valid-base.bin -o ./valid-base.bin",
        "docs s.md -o .", "generate s.md -o out --depfile s.md", "fixtures s.md --base valid-base.bin -o .",
    ):  # fmt: skip
        outcome = gen(*command.split())
        assert outcome.status == 2 and "would replace the input" in outcome.stderr, command
    assert contents(tmp_path) == inputs | {"link": inputs["m.json"]}


def test_older_cpp_gets_one_error_that_points_to_the_c_codec(gen, dump_info):
    gen("generate", dump_info.path, "-o", ".")
    result = subprocess.run(["g++", "-std=c++17", "-fsyntax-only", "dump_info.cpp"], capture_output=True, text=True)
    [error] = re.findall(r": error: .*", result.stderr)
    assert "--language c" in error


def test_every_global_name_that_generated_code_sees_is_kept_from_namespaces(gen, write, dump_info):
    gen("generate", dump_info.path, "-o", ".")
    seen = subprocess.check_output(["g++", "-std=c++20", "-E", "-P", "ddgen.hpp"], text=True)
    names = {default_namespace(Path(word)) for word in re.findall(r"\b[a-z][a-z0-9]*(?:_[a-z0-9]+)*\b", seen)}
    source = '#include "dump_info.hpp"\n' + "".join(f"namespace {name} {{}}\n" for name in sorted(names))
    compile_only("g++", "-std=c++20", "-w", write("names.cpp", source))


def test_a_status_without_a_code_stops_generation(gen, write, root, tmp_path):
    status = (root / "schema" / "status.yaml").read_text()
    write("status.yaml", status.replace("      ok: 0\n", "      ok: 0\n      brand_new: 999\n"))
    outcome = gen("generate", "status.yaml", "-o", "out")
    assert outcome.status == 2
    assert "mapping 'to_runtime_error' has no case for Status.brand_new" in outcome.stderr
    assert not (tmp_path / "out").exists()


def test_the_generator_knows_no_name_of_the_product(product_schemas, root):
    declared = {each.name for schema in load_schemas(product_schemas) for each in schema.declarations}
    compounds = {name for name in declared if re.search(r"[a-z][A-Z_]", name)} - {"RuntimeError"}  # also Python's
    known = re.compile(rf"\b({'|'.join(compounds)})\b|(?i:datadump(?![-_]gen)|aicpu|aicore|ascend\b|tensor|\bsqe|5a5a)")
    sources = [
        path for path in (root / "codegen/datadump_gen").rglob("*") if path.suffix in (".py", ".j2", ".hpp", ".h")
    ]
    assert len(compounds) > 20 and len(sources) > 20
    assert [(path.name, found[0]) for path in sources if (found := known.search(path.read_text()))] == []


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_code_is_free_of_warnings_without_exceptions_and_rtti(gen, write, product_schemas, test_schemas, compiler):
    awkward = write(
        "awkward.yaml",
        f"""
        doc: &doc "{HOSTILE_DOC}"
        constants: {{text: {{text: *doc, doc: *doc}}, least: i64 = min(i64), most: u64 = max(u64)}}
        enums:
          Wide: {{doc: *doc, type: i64, values: {{least: {{value: min(i64), doc: *doc}}, most: max(i64)}}}}
          Byte: {{type: u8, values: {{name: 0, last: 255}}}}
          Code: {{type: fourcc, values: {{riff: RIFF}}}}
        structs:
          Empty: {{fields: {{nothing: array(0) u8}}}}
          Padding: {{fields: {{gap: align(8)}}}}
          Names:
            doc: *doc
            fields: {{in: u8, out: u8, value: {{type: Wide, doc: *doc}}, self: Byte, bytes: Code, at: u8 in 0..255,
                     view: Empty, std: Padding, slot: u8 = size(buffer), buffer: string, name: array(2) bool}}
            checks: {{constant: {{rule: 1 < 2, doc: *doc}}}}
          Chunk: {{fields: {{tag: u64, value: sized(u64) bytes}}}}
          Holder: {{fields: {{tags: Tags}}}}
        tlvs:
          Tags: {{frame: Chunk, unknown: keep, tags: {{tag: bool @max(u64) many, value: bool @0 required}}}}
        abi:
          Table: {{doc: *doc, fields: {{rows: {{type: array(2) array(3) ptr const char, doc: *doc}}, next: ptr Table}}}}
        """,
    )
    schemas = [*product_schemas, *test_schemas, awkward]
    assert gen("generate", *schemas, "-o", ".").stderr == ""
    throwing = [each.path.stem for each in load_schemas(schemas) if each.protobuf]  # protozero throws inside these
    sources = [f"{path.stem}.{'hpp' if path.stem in throwing else 'cpp'}" for path in schemas]
    unity = write("unity.cpp", "".join(f'#include "{name}"\n' for name in sources))
    compile_only(compiler, "-std=c++20", "-fno-exceptions", "-fno-rtti", unity)
    protobuf = write("protobuf.cpp", "".join(f'#include "{stem}.cpp"\n' for stem in throwing))
    compile_only(compiler, "-std=c++20", "-fno-rtti", protobuf)
    headers = sorted(unity.parent.glob("*.h"))
    assert len(headers) >= 5
    c_source = write("unity.c", "".join(f'#include "{path.name}"\n' for path in headers))
    compile_only({"g++": "gcc", "clang++": "clang"}[compiler], "-std=c99", c_source)

    assert gen("generate", *schemas, "--language", "c", "--fuzzers", "-o", "c").status == 0
    in_c = [*unity.parent.glob("c/awkward*.c"), *unity.parent.glob("c/*_abi.c")]  # test_c_codec.py has the others
    compile_only({"g++": "gcc", "clang++": "clang"}[compiler], "-std=c99", *in_c)
    headers = [path for path in unity.parent.glob("c/*.h") if not path.name.startswith("ddgen_")]
    compile_only(compiler, "-std=c++17", write("old.cpp", "".join(f'#include "{path}"\n' for path in headers)))


def test_a_layout_pinned_for_32_bits_holds_there(gen, write, features):
    gen("generate", features.path, "-o", ".")
    source = write("arm.c", '#include "records.h"\nDDGEN_ASSERT_LAYOUT(sizeof(RecordsRequest) == 20);\n')
    compile_only("clang", "--target=armv7-none-eabi", "-ffreestanding", "-std=c99", source)


def test_a_doc_stays_text_in_markdown(gen, write, tmp_path):
    write("s.yaml", f'structs: {{S: {{fields: {{n: {{type: u8 in 1|2, doc: "{HOSTILE_DOC}"}}}}}}}}')
    assert gen("docs", "s.yaml", "-o", "out").status == 0
    assert (tmp_path / "out/s.md").read_text().splitlines()[-1] == (
        r"| 0 | 1 | `n` | u8 in 1\|2 | \*/ &lt;script&gt;alert(1)&lt;/script&gt; \| \[x\](y) {{ 1 + 1 }} "
        r'\\x1b\[31m \\u202e "q" #error doc ends in \\ |'
    )
    assert markdown("# a `b_*` _c_ d_e `<i>`") == r"\# a `b_*` \_c\_ d_e \`&lt;i&gt;\`"
    assert markdown("1. ```") == r"1\. \`\`\`"


@pytest.mark.skipif(not shutil.which("clang++"), reason="libFuzzer needs clang++")
def test_a_short_seeded_fuzz_pass_finds_nothing(product_schemas, test_schemas, root, tmp_path):
    # These use all of the language; `tools/dev fuzz` takes every schema.
    chosen = ("choices", "dump_info", "features", "netlink", "op_mapping", "parcels", "png", "records")
    paths = [each for each in (*test_schemas, *product_schemas) if each.stem in chosen]
    command = [sys.executable, "-B", root / "tests/fuzz/fuzz_codecs.py", *paths, "--runs", "3000"]
    environment = os.environ | {"PYTHONPATH": str(root / "codegen")}
    result = subprocess.run([*command, "-o", tmp_path], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    messages = [message for schema in load_schemas(paths) for message in layout.all_messages(schema)]
    done = re.findall(r"^(\w+): ([\d,]+) runs, no finding$", result.stdout, re.MULTILINE)
    assert [name for name, _ in done] == [message.name for message in messages]
    assert min(int(runs.replace(",", "")) for _, runs in done) >= 3000
