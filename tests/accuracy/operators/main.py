"""Checks each operator of PyTorch's test database on its samples, and lists the kernels that are blamed."""

import argparse
import contextlib
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

import datadump
import datadump.torch


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("tools/dev accuracy --operators", description=__doc__)
    parser.add_argument("--names", nargs="+", default=["*"], metavar="GLOB", help="of entries in the database")
    parser.add_argument("--types", nargs="+", choices=["float32", "bfloat16"], default=["float32", "bfloat16"])
    parser.add_argument("--samples", type=int, help="at most so many of each; all by default")
    parser.add_argument("--backward", action="store_true", help="with the gradients")
    parser.add_argument("--verbose", action="store_true", help="print each finding, with its sample")
    options = parser.parse_args(arguments)
    from torch.testing._internal.common_methods_invocations import op_db  # it takes seconds

    warnings.simplefilter("ignore")
    for name in options.types:
        dtype, totals = getattr(torch, name), Counter[str]()
        for entry in op_db:
            is_chosen = any(fnmatchcase(entry.full_name, each) for each in options.names)
            if not is_chosen or not entry.supports_dtype(dtype, "cpu") or "jiterator" in entry.name:  # that needs CUDA
                continue
            has_backward = (
                options.backward and dtype in entry.supported_backward_dtypes("cpu") and entry.supports_autograd
            )
            blamed = Counter[str]()
            for sample, result in itertools.islice(_results(entry, dtype, has_backward), options.samples):
                totals["blamed" if result.culprit else "sound" if result.ok else "unchecked"] += 1
                if result.culprit:
                    blamed[str(result.culprit.op_type)] += 1
                    if options.verbose:
                        print(sample.summary(), result.explanation, sep="\n  ")
            if blamed:
                print(name, entry.full_name, dict(blamed), flush=True)
        print(name, dict(totals), flush=True)
    return 0


def _results(entry: Any, dtype: torch.dtype, has_backward: bool) -> Iterator[tuple[Any, datadump.Comparison]]:
    """A sample that only makes views has none."""
    torch.manual_seed(0)
    for sample in entry.sample_inputs("cpu", dtype, requires_grad=has_backward):
        with datadump.torch.checking(None) as running:
            outputs = tree_leaves(entry.op(sample.input, *sample.args, **sample.kwargs))
            # Only the first: the others may be free in their sign, and then have no gradient.
            if (
                has_backward
                and outputs
                and getattr(outputs[0], "requires_grad", False)
                and outputs[0].layout == torch.strided
            ):
                outputs[0].backward(
                    torch.linspace(-1, 2, outputs[0].numel()).to(outputs[0].dtype).view(outputs[0].shape)
                )
        with contextlib.suppress(datadump.Error):
            yield sample, running.result
