"""An engine with a worker process, which knows nothing of datadump. It writes down the tokens of one request."""

import json
import sys
from pathlib import Path

import torch

import vllm

PROMPT = [*range(500, 520)]


class Planter:
    """In the worker."""

    def plant(self):
        """An activation whose gain is 5% off in one layer."""
        activation = self.model_runner.model.model.layers[1].mlp.act_fn
        activation.register_forward_hook(lambda _module, _args, output: torch.mul(output, 1.05))


def main(checkpoint, mode, switch):
    engine = vllm.LLM(
        checkpoint,
        enforce_eager=mode != "compiled",
        distributed_executor_backend="mp",
        worker_extension_cls="serve.Planter",
        max_model_len=128,
        block_size=32,
        kv_cache_memory_bytes=4 << 20,
    )
    if mode == "faulty":
        engine.collective_rpc("plant")
    sampling = vllm.SamplingParams(temperature=0, max_tokens=4, ignore_eos=True)
    engine.generate({"prompt_token_ids": [7, 8, 9]}, sampling)
    Path(switch).touch()
    (answer,) = engine.generate({"prompt_token_ids": PROMPT}, sampling)
    Path(switch).unlink()
    Path("tokens.json").write_text(json.dumps([*PROMPT, *answer.outputs[0].token_ids]))


if __name__ == "__main__":
    main(*sys.argv[1:])
