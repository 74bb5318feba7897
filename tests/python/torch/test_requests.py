"""What a capture says of its steps: their tokens, and the kernels that it has not seen."""

import json
import re

import pytest
import torch
from torch import nn

import datadump
from accuracy.language import models
from helpers.language_model import PROMPT, generate, language_model


class Packed(nn.Embedding):
    def forward(self, input_ids, positions):
        return super().forward(input_ids)


def requests_of(run):
    return [[*each.ids] for each in datadump.open_run(run).requests()]


@pytest.mark.parametrize(("data", "store"), [("stats", "pack"), ("stats", "files"), ("tensor", "files")])
def test_a_model_that_counts_positions_itself(captured, data, store):
    model, tokens = language_model(), []
    run = captured(model, work=lambda: tokens.extend(generate(model)), data=data, store=store, layers="*.mlp")
    assert requests_of(run) == [PROMPT.tolist() + tokens[:-1]]


def test_a_padded_batch(captured):
    def work():
        options = {"max_new_tokens": 3, "do_sample": False, "eos_token_id": None, "pad_token_id": 0}
        tokens.extend(model.generate(prompts, attention_mask=prompts > 0, **options).tolist())

    model, prompts, tokens = models.untrained("llama").model, torch.tensor([[0, 0, 5, 6], [7, 8, 9, 10]]), []
    assert requests_of(captured(model, work=work, data="stats")) == [tokens[0][2:-1], tokens[1][:-1]]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["1@0 2@1 3@0 4@1 5@2", "6@2 7@3 8@0"], [([1, 2, 6], 0, True), ([3, 4, 5, 7], 0, True), ([8], 0, True)]),
        (["1@0 2@1", "3@2 4@3 5@0", "6@1 7@4"], [([1, 2, 3, 4, 7], 0, True), ([5, 6], 0, True)]),
        (["1@0 2@1", "3@0 4@1 5@2 6@3", "7@4"], [([1, 2], 0, True), ([3, 4, 5, 6, 7], 0, True)]),
        (["1@0 2@0", "3@1 4@1", "5@2"], [([1, 3, 5], 0, False), ([2, 4], 0, True)]),
        (["1@32 2@33", "3@34"], [([1, 2, 3], 32, True)]),
    ],
)
def test_packed_tokens_are_told_apart_by_their_positions(captured, steps, expected):
    def work():
        for step in steps:
            ids, positions = torch.tensor([[*map(int, each.split("@"))] for each in step.split()]).T
            model(ids, positions=positions)

    model = Packed(10, 4)
    found = datadump.open_run(captured(model, work=work)).requests()
    assert [([*each.ids], each.first_position, each.is_certain) for each in found] == expected


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_kernel_past_the_dispatcher_is_noted(captured, is_seen):
    def work():
        x = torch.empty(2, 4)
        x.fill_(1) if is_seen else x.numpy().fill(1)
        model(x)

    model = nn.Linear(4, 4)
    assert any("past the dispatcher" in each for each in datadump.open_run(captured(model, work=work)).notes) != is_seen


@pytest.mark.parametrize("data", ["stats", "tensor"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_shortcut_records_what_the_tracer_would(captured, monkeypatch, cli, mode, data):
    def described(run):
        heads = [cli.json("show", each) for each in run.rglob("*.*")]
        return sorted(re.sub(rf"\d{{14,}}|{run.name}", "", json.dumps(each)) for each in heads)

    def work():
        with mode():
            model.norm(model.layers[0](model.embedding(PROMPT))).to(torch.complex64).abs()

    model = language_model(torch.bfloat16)
    runs = [captured(model, work=work, data=data, store="files")]
    model = language_model(torch.bfloat16)
    monkeypatch.setattr(datadump.torch._tracer.Tracer, "add_shortcut", lambda *_: None)
    runs.append(captured(model, work=work, data=data, store="files"))
    assert described(runs[0]) == described(runs[1]) and len(described(runs[0])) > 20
