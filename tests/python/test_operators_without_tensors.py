"""A statistics file without rows is what a cut leaves, so ours must not look like one."""

import numpy as np
import pytest

import datadump


@pytest.mark.parametrize("store", ["files", "pack"])
def test_an_operator_with_nothing_on_the_dumped_side_is_no_damage(cli, tmp_path, store):
    config = {"dump": {"dump_list": [{}], "dump_mode": "input", "dump_data": "stats"}}
    with datadump.Recorder(tmp_path / "run", config, store=store) as recorder:
        recorder.record("ones", "Fill", [], np.ones(2))
        recorder.record("abs", "Abs", np.ones(2), np.ones(2))
    cli("pack" if store == "files" else "unpack", tmp_path / "run", "-o", tmp_path / "copy")
    for name in "run", "copy":
        assert cli.json("scan", tmp_path / name)["tensors"] == 1
