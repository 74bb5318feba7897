"""The generator replaces only what it wrote itself."""

import os
import stat

import pytest

from datadump_gen.cli import main

SCHEMA = "root: Task\nstructs: {Task: {fields: {stream: u16}}}\n"
COMMANDS = {
    "out/task.c": "generate task.yaml --language c --fuzzers -o out",
    "out/task.hpp": "generate task.yaml --fuzzers -o out",
    "out/ddgen.hpp": "generate task.yaml -o out",
    "out/task.d": "generate task.yaml -o out --depfile out/task.d",
    "out/README.md": "docs task.yaml -o out",
    "out/manifest.json": "fixtures task.yaml -o out",
    "out/task.bin": "encode task.yaml message.yaml -o out/task.bin",
    "out/task.json": "decode task.yaml message.bin -o out/task.json",
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.yaml").write_text(SCHEMA)
    (tmp_path / "message.yaml").write_text("stream: 3")
    (tmp_path / "message.bin").write_bytes(b"\3\0")
    (tmp_path / "out").mkdir()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_of_the_users_stays_and_nothing_is_written(tmp_path, capsys, name):
    (tmp_path / name).write_text("me")  # also a valid message
    assert main(COMMANDS[name].split()) == 2
    assert f"{name} is not an earlier output" in capsys.readouterr().err
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["me"]


@pytest.mark.parametrize("name", COMMANDS)
def test_an_earlier_output_is_replaced_and_keeps_its_mode(tmp_path, name):
    assert main(COMMANDS[name].split()) == 0
    outputs = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    for path in outputs:
        path.chmod(0o604)
    (tmp_path / "task.yaml").write_text(SCHEMA.replace("u16", "u8, more: u8").replace("Task", "Job"))
    (tmp_path / "message.yaml").write_text("stream: 4")
    assert main(COMMANDS[name].split()) == 0
    kept = [path for path in outputs if path.exists()]
    assert any(path.read_bytes() != outputs[path] for path in kept)
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o604}


@pytest.mark.parametrize("command", [COMMANDS["out/task.c"], COMMANDS["out/task.hpp"], COMMANDS["out/README.md"]])
def test_code_from_a_checkout_or_another_release_is_known_by_its_first_line(tmp_path, command):
    assert main(command.split()) == 0
    for path in (tmp_path / "out").iterdir():
        assert "user.datadump-gen" not in os.listxattr(path)
        path.write_text(path.read_text() + "older")
    assert main(command.split()) == 0
    assert not [path for path in (tmp_path / "out").iterdir() if path.read_text().endswith("older")]
