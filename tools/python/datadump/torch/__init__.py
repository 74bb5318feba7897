"""Capture a PyTorch model operator by operator, or check each kernel as it runs. It needs the extra `datadump[torch]`.

with datadump.torch.capture(model, "dumps", data="tensor"):
    model(x).sum().backward()

print(datadump.torch.check(model, x))
print(datadump.torch.check_run("npu_dumps", model, x))
"""

from datadump.torch import _fused  # noqa: F401  it registers the references that we ship
from datadump.torch._capture import Capture, capture
from datadump.torch._check import Checking, CheckResult, check, checking
from datadump.torch._following import Following, check_run, following
from datadump.torch._registry import reference

__all__ = [
    "Capture",
    "CheckResult",
    "Checking",
    "Following",
    "capture",
    "check",
    "check_run",
    "checking",
    "following",
    "reference",
]
