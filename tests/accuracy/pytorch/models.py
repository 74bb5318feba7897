"""Published models, each as a job that can run in any precision: one forward pass, or one step of training."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import timm
import torch
import transformers

from accuracy.samples import TEXTS, photos

# The type of the weights, and that of autocast.
PRECISIONS = {
    "fp32": (torch.float32, None),
    "fp16": (torch.float16, None),
    "bf16": (torch.bfloat16, None),
    "autocast": (torch.float32, torch.bfloat16),
}
TOKENS = 20

# It would list the weights of each layer that is cut off, among the cases that went wrong.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Job:
    model: Any
    batches: list[Any]  # one for each input number
    compute: Callable[[Any, Any], Any]  # from the model and a batch: the output, or in training the loss
    trains: bool = False
    autocast: Any = None
    device: str = "cpu"

    def in_precision(self, precision: str, device: str = "cpu") -> "Job":
        dtype, autocast = PRECISIONS[precision]
        batches = [each.to(device, dtype if each.is_floating_point() else each.dtype) for each in self.batches]
        model = copy.deepcopy(self.model).to(device, dtype)
        return replace(self, model=model, batches=batches, autocast=autocast, device=device)

    def run(self, number: int) -> list[Any]:
        """The output, or the gradient of each parameter."""
        self.model.zero_grad()
        with (
            torch.set_grad_enabled(self.trains),
            torch.autocast(self.device, self.autocast, enabled=bool(self.autocast)),
        ):
            result = self.compute(self.model, self.batches[number])
        if not self.trains:
            return [result]
        result.backward()
        return [each.grad for each in self.model.parameters()]


def gpt2(layers: int, trains: bool) -> Job:
    """The embedding table keeps the rows in use and every 50th, which saves 300 MB a dump. Dropout is off."""
    name = "distilbert/distilgpt2"
    ids = torch.tensor([row[:TOKENS] for row in transformers.AutoTokenizer.from_pretrained(name)(TEXTS).input_ids])
    model = transformers.AutoModelForCausalLM.from_pretrained(name, n_layer=layers, attn_implementation="eager").eval()
    rows = torch.cat([ids.flatten(), torch.arange(0, model.config.vocab_size, 50)]).unique()
    table = model.transformer.wte.weight[rows].detach()
    model.resize_token_embeddings(len(rows))
    model.transformer.wte.weight.data = table
    batches = list(torch.searchsorted(rows, ids)[:, None])
    if trains:
        return Job(model, batches, lambda model, x: model(x, labels=x, use_cache=False).loss, trains)
    return Job(model, batches, lambda model, x: model(x, use_cache=False).logits)


def resnet(trains: bool) -> Job:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    if not trains:
        return Job(model, photos(80), lambda model, x: model(x))
    for module in model.train().modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum, module.num_batches_tracked = 0.0, None  # so that each run starts from the same state
    crops, labels = photos(80), torch.tensor([652, 457, 834, 557])
    batches = [torch.cat([*crops[:n], crops[n].flip(-1), *crops[n + 1 :]]) for n in range(len(crops))]

    def loss(model: Any, x: Any) -> Any:
        return torch.nn.functional.cross_entropy(model(x).float(), labels.to(x.device))

    return Job(model, batches, loss, trains)


def dino() -> Job:
    """It has a GELU and fused attention, which the others lack."""
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small", num_hidden_layers=4).eval()
    return Job(model, photos(84), lambda model, x: model(x).last_hidden_state)


JOBS: dict[str, Callable[[], Job]] = {
    "gpt2": partial(gpt2, layers=6, trains=False),
    "resnet": partial(resnet, trains=False),
    "dino": dino,
    "gpt2_training": partial(gpt2, layers=3, trains=True),
    "resnet_training": partial(resnet, trains=True),
}
