"""Runs one operator on the arguments that it had in the model, and prints how far it is from what the check expected.

    python reproduce.py [DEVICE]

It needs only PyTorch. Import here whatever registers the device or the operator, such as torch_npu.
"""

import functools
import sys
from pathlib import Path
from typing import Any

import torch


def run(call: dict[str, Any], device: str) -> list[Any]:
    """What the operator returns, and then what else it writes."""

    def prepared(value: Any) -> Any:
        if isinstance(value, list):
            return [prepared(each) for each in value]
        if isinstance(value, dict):
            return getattr(torch, value["constant"])
        if isinstance(value, torch.Tensor):
            return value.to(device, copy=True)
        return torch.device(device) if isinstance(value, torch.device) else value

    def tensors(value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return [tensor for each in value for tensor in tensors(each)]
        return [value] if isinstance(value, torch.Tensor) else []

    operator = functools.reduce(getattr, call["operator"].split("."), torch.ops)
    args = prepared(list(call["args"]))
    kwargs = {name: prepared(value) for name, value in call["kwargs"].items()}
    returned = tensors(operator(*args, **kwargs))
    named = dict(zip((each.name for each in operator._schema.arguments), args, strict=False)) | kwargs
    written = tensors([named.get(name) for name in call["written"]])
    return returned + [each for each in written if not any(each is other for other in returned)]


def difference(actual: Any, expected: Any) -> str:
    if actual.shape != expected.shape:
        return f"expected the shape {list(expected.shape)}, actual {list(actual.shape)}"
    actual, expected = (each.cpu().to(torch.promote_types(each.dtype, torch.float64)) for each in (actual, expected))
    agree = (actual == expected) | (actual.isnan() & expected.isnan())
    if agree.all():
        return "no difference"
    error = torch.where(agree, 0, (actual - expected).abs())
    relative = error.norm() / expected[expected.isfinite()].norm()
    worst = tuple(int(each) for each in torch.unravel_index(error.argmax(), error.shape))
    return f"relative error {relative:.2g}; at {list(worst)} expected {expected[worst]:.6g}, actual {actual[worst]:.6g}"


def main() -> None:
    call = torch.load(Path(__file__).with_name("call.pt"), weights_only=True)
    device = sys.argv[1] if len(sys.argv) > 1 else call["device"]
    print(f"{call['name']} ({call['operator']})")
    for when, outputs in ("in the model", call["actual"]), (f"now on {device}", run(call, device)):
        for number, (output, expected) in enumerate(zip(outputs, call["expected"], strict=False)):
            if expected is not None:
                print(f"output {number}, {when}: {difference(output, expected)}")


if __name__ == "__main__":
    main()
