"""A quick slice of the accuracy benchmark: every kind of bug and every view, on two small models."""

import pytest

from accuracy.scoring import Plan, score
from helpers.small_models import MODELS, make_trial


@pytest.mark.parametrize("precision", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize("model", MODELS)
def test_material_bugs_are_named_and_no_sound_operator_is(cli, tmp_path, model, precision):
    if precision == "bf16":
        pytest.importorskip("ml_dtypes", reason="tools/dev test-extras installs it")
    trial = make_trial(model, tmp_path / "golden")
    results = list(score(trial, Plan(cli.program, precisions=[precision]), tmp_path / "run"))
    # There is something to judge: in each of three views, a sound run and at least four material bugs.
    assert sum(result.planted is None for result in results) >= 3
    assert sum(result.material for result in results) >= 3 * 4

    # False alarms, wrong names, and material bugs that were missed.
    failures = [str(result) for result in results if result.went_wrong]
    assert not failures, "\n".join(failures)
