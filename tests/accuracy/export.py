"""Downloads published models, cuts them small, and exports each to the cache as ONNX with four inputs."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
import timm
import torch
import transformers

from accuracy import cache
from accuracy.graph import INPUT
from accuracy.samples import TEXTS, photos

ModelAndInputs: TypeAlias = tuple[Any, list[Any]]  # a torch.nn.Module, and a tensor for each input number


class LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    """Gives a model of `transformers` one input and one output."""

    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__()
        self.m = model  # the attribute's name starts the name of every node
        self.options = options

    def forward(self, x: Any) -> Any:
        return self.m(x, **self.options).last_hidden_state


def resnet(name: str, size: int) -> ModelAndInputs:
    return timm.create_model(name, pretrained=True), photos(size)


def gpt2(name: str) -> ModelAndInputs:
    """Three layers and 20 tokens. The embedding table keeps only the rows in use, which saves 150 MB a dump."""
    ids = torch.tensor([row[:20] for row in transformers.AutoTokenizer.from_pretrained(name)(TEXTS).input_ids])
    model = transformers.AutoModel.from_pretrained(name, n_layer=3, attn_implementation="eager")
    used, ids = ids.unique(return_inverse=True)
    model.wte = torch.nn.Embedding.from_pretrained(model.wte.weight[used].detach())
    model.wpe = torch.nn.Embedding.from_pretrained(model.wpe.weight[:32].detach())
    mask = torch.full((20, 20), torch.finfo(torch.float32).min).triu(1)[None, None]
    options = {"use_cache": False, "attention_mask": mask, "position_ids": torch.arange(20)[None]}
    return LastHiddenState(model, **options), list(ids[:, None])


def whisper(name: str) -> ModelAndInputs:
    """The whole encoder, on one second of a synthetic vowel."""
    extract = transformers.AutoFeatureExtractor.from_pretrained(name)
    t = np.arange(16000) / 16000
    spectrograms = []
    for i, pitch in enumerate([120, 210, 90, 300]):
        vowel = sum(np.sin(2 * np.pi * k * (pitch * t + 20 * t * t)) / k for k in range(1, 21))
        noise = np.random.default_rng(i).standard_normal(t.size)
        wave = 0.1 * vowel * np.sin((2 + i) * np.pi * t) ** 2 + 0.003 * noise
        features = extract(wave, sampling_rate=16000, return_tensors="pt").input_features
        spectrograms.append(features[..., :100].contiguous())
    encoder = transformers.WhisperModel.from_pretrained(name, attn_implementation="eager").encoder
    encoder.config.max_source_positions = encoder.max_source_positions = 50
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:50].detach())
    return LastHiddenState(encoder), spectrograms


def dino(name: str, layers: int) -> ModelAndInputs:
    """On 6 x 6 patches."""
    model = transformers.AutoModel.from_pretrained(name, num_hidden_layers=layers, attn_implementation="eager")
    positions = model.embeddings.interpolate_pos_encoding(torch.zeros(1, 37, 384), 84, 84).detach()
    model.embeddings.interpolate_pos_encoding = lambda x, *_: positions.to(x.dtype)
    return LastHiddenState(model), photos(84)


MAKERS: dict[str, Callable[[], ModelAndInputs]] = {
    "resnet": partial(resnet, "resnet18.a1_in1k", size=80),
    "gpt2": partial(gpt2, "distilbert/distilgpt2"),
    "whisper": partial(whisper, "openai/whisper-tiny"),
    "dino": partial(dino, "facebook/dinov2-small", layers=4),
    "resnet50": partial(resnet, "resnet50.a1_in1k", size=128),
    "dino12": partial(dino, "facebook/dinov2-small", layers=12),
    "whisper_base": partial(whisper, "openai/whisper-base"),
}


def export(name: str) -> None:
    torch.set_num_threads(1)
    model, inputs = MAKERS[name]()
    cache.directory().mkdir(parents=True, exist_ok=True)
    for number, x in zip(cache.INPUT_NUMBERS, inputs, strict=True):
        np.savez(cache.input_file(name, number), **{INPUT: x.numpy()})
    with tempfile.TemporaryDirectory(dir=cache.directory()) as scratch:
        traced, folded = Path(scratch, "traced.onnx"), Path(scratch, "folded.onnx")
        torch.onnx.export(model.eval(), (inputs[-1],), traced, input_names=[INPUT], opset_version=20, dynamo=False)
        _fold_constants(traced, folded)
        folded.replace(cache.model_file(name))


def _fold_constants(source: Path, target: Path) -> None:
    """Removes the shape arithmetic, as a graph compiler would. Fusing is left to the device."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    fusions = ["MatMulAddFusion", "ReshapeFusion", "TransposeOptimizer", "GemmTransposeFusion"]
    onnxruntime.InferenceSession(source.read_bytes(), options, disabled_optimizers=fusions)
