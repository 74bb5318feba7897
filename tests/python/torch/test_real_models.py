"""A slice of the accuracy benchmark, and whole published models. They are downloaded from Hugging Face."""

import pytest
import torch

import datadump

hub = pytest.importorskip("huggingface_hub")
transformers = pytest.importorskip("transformers")
benchmark = pytest.importorskip("accuracy.pytorch.main")
cases = pytest.importorskip("accuracy.pytorch.cases")
ports = pytest.importorskip("accuracy.ports.main")


def download(*names):
    try:
        for name in names:
            hub.hf_hub_download(name, "model.safetensors")
    except Exception as error:
        pytest.skip(f"a model cannot be had: {error}")


@pytest.fixture(scope="module", autouse=True)
def _models():
    download("distilbert/distilgpt2", "timm/resnet18.a1_in1k")


@pytest.mark.parametrize("model", ["gpt2", "resnet", "gpt2_training"])
def test_sound_runs_pass_and_a_gross_bug_is_named(model, capsys):
    assert (
        benchmark.main(f"--models {model} --inputs 1 --precisions bf16 autocast --bugs sound stale_tail".split()) == 0
    )
    printed = capsys.readouterr().out
    assert printed.startswith("\nPlanted") and printed.count("| 0 of 2 | 0 of 2 |") == 2


def test_a_port_whose_prompt_repeats_its_first_token(capsys):
    """The rotation leaves the first as it is, which says nothing against the second."""
    download(ports.LLAMA)
    assert ports.main("--inputs 0 --precisions fp16 --bugs sound chunk_forgets_prefix".split()) == 0
    assert "| 0 of 1 | 0 of 5 |" in capsys.readouterr().out


@pytest.mark.parametrize(("moved_by", "change", "is_a_case"), [(1e-5, 1e-6, True), (1e-6, 1e-3, False), (1, 0, False)])
def test_which_float32_bugs_are_cases(moved_by, change, is_a_case):
    ones = torch.ones(3)
    assert cases.is_a_float32_bug(moved_by, [ones, ones + change], [ones, ones]) == is_a_case


def test_generation_with_a_cache_and_padding_is_sound(tmp_path):
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left", pad_token="<|endoftext|>")
    batch = tokenizer(["The river had risen overnight, and", "Shares fell"], padding=True, return_tensors="pt")
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    for directory, dtype in ("golden", torch.float32), ("run", torch.bfloat16):
        with datadump.torch.capture(model.to(dtype), tmp_path / directory):
            model.generate(**batch, max_new_tokens=3, do_sample=False)
    assert {each.step for each in datadump.open_run(tmp_path / "run")} == {0, 1, 2}
    assert datadump.scan(tmp_path / "run").ok
    assert datadump.compare(tmp_path / "run", tmp_path / "golden").culprit is None
    result = datadump.torch.check(model.generate, **batch, max_new_tokens=2, do_sample=False)
    assert result.ok, result
