"""The examples in the generator's documents do what they say."""

import os
import re
import shutil
import subprocess
import sys

from datadump_gen import load_schema
from helpers.pages import code_blocks


def apply_diff(checkout, diff):
    heading, *lines = diff.splitlines(keepends=True)
    path = checkout / heading.removeprefix("--- ").strip()
    before, after = ("".join(line[1:] for line in lines if line[0] in signs) for signs in (" -", " +"))
    assert path.read_text().count(before) == 1, diff
    path.write_text(path.read_text().replace(before, after))


def without_numbers(text):
    """Line numbers and counts move with the schemas."""
    return re.sub(r"\d+(?=:| \|| valid| invalid)| +", "", text)


def test_the_walk_through(root, write, tmp_path):
    checkout = tmp_path / "checkout"
    for part in ("codegen", "schema", "generated", "docs/reference"):
        shutil.copytree(root / part, checkout / part)
    write("checkout/tools/dev", (root / "tools/dev").read_bytes()).chmod(0o755)
    write("bin/datadump-gen", f'#!/bin/sh\nexec "{sys.executable}" -B -m datadump_gen "$@"\n').chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": "codegen"}
    commands = 0
    for language, text in code_blocks(root / "docs/changing-the-protocol.md"):
        if language == "diff":
            apply_diff(checkout, text)
        elif language == "yaml":
            (checkout / text.splitlines()[0].removeprefix("# ")).write_text(text)
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text * (language == "console"), re.MULTILINE):
            merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            result = subprocess.run(["bash", "-c", command], cwd=checkout, env=environment, **merged)
            assert without_numbers(result.stdout) == without_numbers(shown), result.stdout
            commands += 1
    assert commands >= 8


def test_each_schema_in_the_language_reference_is_accepted(root, write):
    examples = [text for language, text in code_blocks(root / "docs/schema-language.md") if language == "yaml"]
    assert len(examples) >= 5
    for example in examples:
        assert load_schema(write("example.yaml", example)).declarations


def test_the_python_example_runs(root, monkeypatch, capsys):
    monkeypatch.chdir(root)
    [example] = [text for language, text in code_blocks(root / "docs/generator.md") if language == "python"]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)


def test_the_c_example_does_what_it_says(root, gen, write):
    gen("generate", root / "schema/dump_info.yaml", "--language", "c", "-o", ".")
    [example] = [text for language, text in code_blocks(root / "docs/c-codec.md") if language == "c"]
    main = "int main(void) { char b[99]; size_t n; return write_unload(7, b, 99, &n) || count_dumped(b, n, NULL); }"
    source = write("main.c", example + main)
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", source, "dump_info.c", "tensor_types.c"], check=True)
    subprocess.run(["./a.out"], check=True)
