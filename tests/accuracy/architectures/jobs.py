"""Decoders that generate for a padded batch, encoders, images and training."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers

from accuracy.language import models
from accuracy.pytorch.models import Job, dino, gpt2, resnet
from accuracy.samples import TEXTS

NEW_TOKENS = 3


def _generate(model: Any, prompts: Any) -> Any:
    """Its logits. The second of three prompts begins with padding."""
    mask = torch.ones_like(prompts)
    mask[1, :4] = 0
    options = {"max_new_tokens": NEW_TOKENS, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    output = model.generate(
        prompts * mask, attention_mask=mask, output_logits=True, return_dict_in_generate=True, **options
    )
    return torch.stack(output.logits)


def decoder(subject: models.Subject) -> Job:
    return Job(subject.model, [torch.cat(subject.prompts[first : first + 3]) for first in range(4)], _generate)


def untrained(architecture: str) -> Job:
    """Its norms and biases are random too, so that no operator gives back what it was given."""
    subject = models.untrained(architecture)
    for each in subject.model.parameters():
        each.data += 0.1 * torch.randn_like(each) if each.dim() == 1 else 0
    return decoder(subject)


def encoder() -> Job:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXTS, padding=True, return_tensors="pt").input_ids
    model = transformers.AutoModel.from_pretrained(name, num_hidden_layers=3, add_pooling_layer=False).eval()
    batches = [ids.roll(number, 0)[:2] for number in range(4)]
    return Job(model, batches, lambda model, x: model(x, attention_mask=x != 0).last_hidden_state)


def switch_attention(model: Any) -> None:
    """From fused to in parts, or the other way, if the model offers both."""
    if getattr(model, "_supports_sdpa", False):
        model.set_attn_implementation("sdpa" if model.config._attn_implementation == "eager" else "eager")


JOBS: dict[str, Callable[[], Job]] = {
    "distilgpt2": lambda: decoder(models.published("distilbert/distilgpt2", 3)),
    "minilm": encoder,
    "dino": dino,
    "resnet": partial(resnet, trains=False),
    "gpt2_training": partial(gpt2, layers=2, trains=True),
    **{each: partial(untrained, each) for each in "qwen3 gemma3_text phi3 gpt_neox bloom mixtral".split()},
}
