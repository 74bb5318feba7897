"""The accuracy benchmark runs on a device too."""

import pytest

benchmark = pytest.importorskip("accuracy.pytorch.main")


def test_a_slice_of_it(capsys):
    try:
        pytest.importorskip("huggingface_hub").hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except Exception as error:
        pytest.skip(f"a model cannot be had: {error}")
    flags = "--device npu --models resnet --inputs 0 --precisions fp32 --bugs sound stale_tail overwritten"
    assert benchmark.main(flags.split()) == 0
    assert capsys.readouterr().out.count("| 0 of 2 | 0 of 1 |") == 2
