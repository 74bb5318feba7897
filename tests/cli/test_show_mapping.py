"""`datadump show` on dump infos in protobuf form."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).resolve().parent.parent / "vectors/op-mapping"
CASES = json.loads((VECTORS / "manifest.json").read_text())["cases"]


def test_each_message_that_parses_is_shown_with_its_tasks(cli):
    for case in CASES:
        result = cli("show", VECTORS / case["file"], "--json", status=0 if "decoded" in case else 2)
        if "decoded" in case:
            shown, decoded = json.loads(result.stdout), case["decoded"]
            assert shown.get("model_id") == decoded.get("model_id")
            assert [task.get("op") for task in shown.get("task", [])] == [t.get("op") for t in decoded.get("task", [])]


def test_a_message_that_is_cut_short_is_not_called_a_dump_file(cli, tmp_path):
    whole = (VECTORS / "01-static-load.bin").read_bytes()
    for size, field in (1, "dump_path"), (10, "dump_path"), (100, "task"), (len(whole) - 1, "task"):
        (tmp_path / "load.bin").write_bytes(whole[:size])
        assert f"as a dump info it is damaged: {field}" in cli("show", tmp_path / "load.bin", status=2).stderr
    (tmp_path / "load.bin").write_bytes(whole[: 2 + whole[1]])  # between two fields, which no protobuf can tell
    assert cli.json("show", tmp_path / "load.bin")["dump_path"].startswith("dump_out/")

    named_as_a_dump = tmp_path / "Add.add.1.1.1700000000000000"
    named_as_a_dump.write_bytes(whole[:100])
    assert "the head claims" in cli("show", named_as_a_dump, status=2).stderr


def test_numbers_are_shown_by_what_they_mean(cli):
    load = cli.json("show", VECTORS / "01-static-load.bin")
    assert load.items() >= {"flag": "load", "dump_data": "tensor", "step_id_addr": "0x9000"}.items()
    output = {"data_type": "float16", "format": "NC1HWC0", "shape": [1, 1, 8, 8, 16], "address": "0x1008"}
    assert load["task"][0]["output"][0].items() >= (output | {"addr_type": "traditional"}).items()
    assert cli("show", VECTORS / "03-unload-model-zero.bin").stdout == "model_id: 0\ndump_data: tensor\nflag: unload\n"
