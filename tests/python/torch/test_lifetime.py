"""A program may capture and check as often as it likes."""

import gc
import weakref

import pytest
import torch

import datadump.torch
from helpers.language_model import PROMPT, language_model


@pytest.mark.parametrize("way", ["capture", "capture that is never entered", "checking", "following"])
def test_nothing_of_it_is_kept_afterwards(captured, tmp_path, way):
    model = language_model()
    run = captured(model, PROMPT)
    observer = {
        "capture": lambda: datadump.torch.capture(model, tmp_path / "other", "tensor"),
        "checking": lambda: datadump.torch.checking(model),
        "following": lambda: datadump.torch.following(run, model),
    }[way.split()[0]]()
    if "never" not in way:
        with torch.no_grad(), observer:
            model(PROMPT)
    remains = weakref.ref(observer)
    del observer
    gc.collect()
    assert remains() is None
