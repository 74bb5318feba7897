"""Language models, their prompts, and the work that is captured."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from accuracy.samples import TEXTS

PROMPTS = [
    *TEXTS,
    "The harbour was quiet that morning, and the fishermen were mending their nets on the quay below the old church.",
    "Question: A train leaves at 9:40 and arrives at 13:05. How many minutes does the journey take?",
    "Photosynthesis turns light, water and carbon dioxide into sugar. It takes place in the chloroplasts.",
    "SELECT name, COUNT(*) AS orders FROM customers JOIN sales ON customers.id = sales.customer GROUP BY name;",
]
PROMPT_TOKENS, NEW_TOKENS, VOCABULARY, TRAINING_STEPS = 12, 8, 2048, 3

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Subject:
    model: Any  # in float32, with attention in its parts
    prompts: list[Any]

    def copy(self, dtype: Any = torch.float32) -> Any:
        """Buffers stay in float32, as from_pretrained leaves them."""
        model = copy.deepcopy(self.model)
        for each in model.parameters():
            each.data = each.data.to(dtype)
        return model


def published(name: str, layers: int | None = None, tokens: int = PROMPT_TOKENS) -> Subject:
    """The vocabulary is cut to the tokens in use and some common ones, so that a dump is small."""
    cut = {"num_hidden_layers": layers} if layers else {}
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager", **cut
    ).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    texts = [(ids * 2)[:tokens] for ids in tokenizer(PROMPTS).input_ids]
    used, prompts = torch.tensor(texts).unique(return_inverse=True)
    common = torch.arange(300, 300 + VOCABULARY)
    table = model.get_input_embeddings().weight[torch.cat([used, common[~torch.isin(common, used)]])[:VOCABULARY]]
    model.resize_token_embeddings(VOCABULARY)
    model.get_input_embeddings().weight.data = table.detach()
    return Subject(model, list(prompts[:, None]))


def untrained(architecture: str) -> Subject:
    """Four narrow layers with random weights."""
    sizes = {"vocab_size": 512, "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 4}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32}
    sizes |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    return Subject(model, list(torch.randint(3, 512, (len(PROMPTS), 1, PROMPT_TOKENS))))


@torch.no_grad()  # type: ignore[misc]
def generate(model: Any, prompt: Any) -> list[int]:
    options = {"max_new_tokens": NEW_TOKENS, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
    return list(model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)[0].tolist())


def train(model: Any, prompt: Any, autocast: bool = False, **settings: Any) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), **{"lr": 1e-4} | settings)
    for step in range(TRAINING_STEPS):
        with torch.autocast("cpu", enabled=autocast):
            loss = model(prompt.roll(step), labels=prompt.roll(step), use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
