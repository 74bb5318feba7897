"""The float types in which the device can run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def is_float(x: Array) -> bool:
    return x.dtype.kind not in "iub"  # bfloat16 is not of kind "f"


@dataclass(frozen=True)
class Precision:
    """The device holds every float as float32, rounded to this type. Integers pass through all methods unchanged."""

    name: str
    type_name: str
    largest: float
    tolerance: float  # of a whole network's output, as a relative rms error

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.type_name == "bfloat16":
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name)
        return np.dtype(self.type_name)

    def rounded(self, x: Array) -> Array:
        """`x` after a trip through this type, as float32."""
        return np.asarray(x).astype(self.dtype, copy=False).astype(np.float32, copy=False) if is_float(x) else x

    def converted(self, weight: Array) -> Array:
        """A weight as a model converter leaves it: clamped to this type's range, then rounded."""
        return self.rounded(weight.clip(-self.largest, self.largest)) if is_float(weight) else weight

    def stored(self, x: Array) -> Array:
        """A copy of `x` as the device's memory holds it."""
        return x.astype(self.dtype) if is_float(x) else x


FP32 = Precision("fp32", "float32", (2 - 2**-23) * 2.0**127, tolerance=1e-4)
FP16 = Precision("fp16", "float16", (2 - 2**-10) * 2.0**15, tolerance=0.02)
BF16 = Precision("bf16", "bfloat16", (2 - 2**-7) * 2.0**127, tolerance=0.1)
PRECISIONS = {precision.name: precision for precision in (FP32, FP16, BF16)}
