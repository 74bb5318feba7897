"""One call of one operator, kept so that it can be written out for the kernel's author."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from datadump._errors import Error, printable
from datadump._private_files import AS_DUMPS, writing_into
from datadump._run import AnyPath
from datadump.torch._call import Call
from datadump.torch._operators import Arguments, mapped


@dataclass(frozen=True)
class Reproducer:
    content: dict[str, Any]  # of call.pt; only what torch.load takes with weights_only

    @classmethod
    def of(cls, call: Call, arguments: Arguments, expected: list[Any]) -> Reproducer:
        args, kwargs = mapped(arguments, _storable)
        return cls(
            {
                "name": call.name,
                "operator": str(call.operator.function),
                "device": str(call.device),
                "args": args,
                "kwargs": kwargs,
                "actual": [*map(_storable, call.present_outputs())],
                "expected": [
                    _storable(right) for own, right in zip(call.outputs, expected, strict=True) if own is not None
                ],
                "written": call.operator.written_names(arguments),
            }
        )

    def write(self, directory: AnyPath) -> None:
        path = Path(directory)
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise Error(printable(f"{path} is in the way: a reproducer needs a new or empty directory"))
        with writing_into(path, AS_DUMPS) as place:
            torch.save(self.content, place / "call.pt")
            shutil.copyfile(Path(__file__).with_name("_reproduce.py"), place / "reproduce.py")


def _storable(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().to("cpu", copy=True)
    return {"constant": str(value).removeprefix("torch.")} if isinstance(value, torch.memory_format) else value
