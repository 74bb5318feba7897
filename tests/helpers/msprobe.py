"""The entries of a small dump.json."""

import json

BARE = {"type": "torch.Tensor", "dtype": "torch.float32", "shape": [4]}


def described(value, **more):
    return BARE | {"Max": value, "Min": value, "Mean": value, "Norm": 2 * value} | more


def write(tree, data, name="dump.json"):
    return tree.put(f"step0/rank0/{name}", json.dumps({"task": "statistics", "data": data}))


def call(given, made, **more):
    return {"input_args": [given], "input_kwargs": {}, "output": [made]} | more
