"""One of msprobe's runs has very many calls that the other lacks."""

import collections

import numpy as np
import pytest

from helpers.msprobe import call, described, write


def write_adds(tree, calls):
    write(tree, {f"Torch.add.{n}.forward": call(*each) for n, each in enumerate(calls)})


@pytest.mark.parametrize("count", [pytest.param(20, marks=pytest.mark.sanitized), 2500])
@pytest.mark.parametrize("shape", [[3], [4]], ids=["other shape", "same shape"])
@pytest.mark.parametrize("layout", ["scattered", "block", "both sides"])
@pytest.mark.parametrize("has_fault", [False, True])
def test_extra_calls_shift_nothing_however_many(cli, tree, golden, count, shape, layout, has_fault):
    random = np.random.default_rng(count)
    values = random.uniform(1, 9, count + 1)
    fault = count // 2 if has_fault else count
    changed = np.where(np.arange(count + 1) > fault, values * 1.3, values * (1 + 1e-7))
    theirs, ours = ([(described(v[n]), described(v[n + 1])) for n in range(count)] for v in (values, changed))

    def scattered(calls, least):
        extra = [
            (described(v, shape=shape), described(v + 1, shape=shape)) for v in random.uniform(least, 2 * least, count)
        ]
        if layout == "block":
            return calls[:3] + extra + calls[3:]
        return [each for n in range(count) for each in ((extra[n], calls[n]) if least < 100 else (calls[n], extra[n]))]

    if layout == "both sides":
        theirs = [
            (a | {"shape": [7]}, b | {"shape": [7]}) if a["Max"] >= 100 else (a, b) for a, b in scattered(theirs, 100)
        ]
    run = scattered(ours, 20)
    write_adds(tree, run)
    write_adds(golden, theirs)
    result = cli.json("compare", tree, golden, "--allow-unpaired", status=None)
    verdicts = collections.Counter(each["verdict"] for each in result["tensors"])
    if has_fault:
        assert result["culprit"]["op_name"] == f"Torch.add.{run.index(ours[fault])}.forward"
    else:
        assert (result["ok"], result["counts"]["match"], verdicts["mismatch"]) == (True, 2 * count, 0)
