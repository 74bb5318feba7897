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


def test_numbers_are_shown_by_what_they_mean(cli):
    load = cli.json("show", VECTORS / "01-static-load.bin")
    assert load.items() >= {"flag": "load", "dump_data": "tensor", "step_id_addr": "0x9000"}.items()
    output = {"data_type": "float16", "format": "NC1HWC0", "shape": [1, 1, 8, 8, 16], "address": "0x1008"}
    assert load["task"][0]["output"][0].items() >= (output | {"addr_type": "traditional"}).items()
    assert cli("show", VECTORS / "03-unload-model-zero.bin").stdout == "model_id: 0\ndump_data: tensor\nflag: unload\n"
