"""Cases of the benchmark on other architectures, each of which needs one rule of `check_run`."""

import pytest

from accuracy.architectures import jobs
from accuracy.architectures.main import score

CASES = {
    "rows that a bias makes alike are told apart by their places": "starcoder2 2 fp16 sound",
    "a view of a sound tensor is not accused": "starcoder2 3 fp16 sound",
    "an older row of a cache accuses nothing": "cohere 2 bf16 one_channel",
    "of several steps without a result, the first is named": "cohere 2 fp16 swapped_axes",
    "an operator that pairs elsewhere is not excused for lacking a partner": "olmo2 2 fp16 swapped_axes",
    "a NaN is traced to its source": "gemma2 2 bf16 softmax_no_max",
    "and so are lines that pair with nothing": "glm4 1 fp16 stale_tail",
    "an output that was never written is not excused by what it holds": "gemma 1 fp16 stale_tail",
    "a later layer that is only alike is not accused": "olmo 1 bf16 wrong_epsilon",
    "padding that differs puts no operator in doubt": "apertus 1 fp16 one_channel",
    "nor does it put a copy out of order": "qwen3 3 fp32 swapped_axes",
    "padding goes to the experts that it has in the run": "granitemoe 2 bf16 swapped_axes",
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_planted_operator_is_named_and_no_other(case, tmp_path):
    model, number, precision, bug = case.split()
    (result,) = score(model, jobs.untrained(model), int(number), precision, [bug], tmp_path / "run")
    assert result.outcome == ("quiet" if bug == "sound" else "right"), result
