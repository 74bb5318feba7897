"""`compare` on a language model that trains."""

from functools import partial

import pytest
import torch
from torch.nn import functional

import datadump
from helpers.language_model import PROMPT, language_model, train

KINDS = [{}, {"foreach": True}, {"fused": True}]


@pytest.mark.parametrize("settings", [{"autocast": True}, *KINDS[1:]], ids=str)
def test_sound_training_has_no_culprit(compared, settings):
    result = compared(language_model(), language_model(), partial(train, **settings), train)
    assert result.cause in (None, "precision", "accumulated") and result.counts["unpaired"] == 0


@pytest.mark.parametrize(
    "settings",
    [{"lr": 6e-3, "autocast": True}, {"betas": (0.9, 0.95)}, *({"lr": 6e-3} | each for each in KINDS)],
    ids=str,
)
def test_a_wrong_setting_is_blamed_on_the_first_update(compared, settings):
    culprit = compared(language_model(), language_model(), partial(train, **settings), train).culprit
    assert (culprit.step, ".update." in culprit.op_name, culprit.source.endswith("optimizer.step()")) == (0, True, True)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_an_update_is_named_after_its_parameter(captured, kind):
    model = language_model()
    run = datadump.open_run(captured(model, work=lambda: train(model, **kind), data="stats", steps=1, store="pack"))
    updated = {each.op_name.partition(".update.")[0] for each in run if ".update." in each.op_name}
    assert updated == {name for name, _ in model.named_parameters()}


def test_the_gradient_of_a_key_bias_is_noise(compared):
    def backward(model):
        functional.cross_entropy(model(PROMPT), PROMPT).backward()

    assert compared(language_model(), language_model(torch.float64), backward)
