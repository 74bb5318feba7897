"""Compiled models stay compiled. One test uses Inductor, which takes seconds to start."""

import pytest
import torch
from torch.nn import functional

import datadump
from datadump.torch import check, check_run, checking
from helpers.language_model import PROMPT, language_model
from helpers.torch_models import net


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(how, backend):
    model = language_model()
    if how == "wrapper":
        return torch.compile(model, backend=backend)
    if how == "function":
        return torch.compile(lambda tokens: model(tokens), backend=backend)
    if how == "forward":
        for layer in model.layers:
            layer.forward = torch.compile(layer.forward, backend=backend)
    else:
        model.compile(backend=backend)
    return model


@pytest.mark.parametrize("how", ["wrapper", "function", "forward", "in_place"])
def test_check_holds_it_against_its_eager_form(how):
    def miscompile(graph, inputs):
        for node in graph.graph.find_nodes(op="call_function", target=functional.silu):
            node.target = functional.relu
        graph.recompile()
        return graph.forward

    assert check(compiled(how, "eager"), PROMPT)
    torch.compiler.reset()
    result = check(compiled(how, miscompile), PROMPT)
    assert result.culprit.op_type == "relu" and "silu" in result.explanation


def test_inductor_gives_the_same_bits_and_its_fused_kernels_are_judged(captured):
    def spoil(graph):
        graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default)[0].target = torch.ops.aten.atan.default

    model, x = net(torch.bfloat16)
    fast, results = torch.compile(model), []
    with torch.no_grad():
        run = captured(fast, work=lambda: results.append(fast(x)))
        assert torch.equal(results[0], fast(x)) and not torch.equal(results[0], model(x))
        assert datadump.scan(run) and check_run(run, model, x)
        torch.compiler.reset()
        result = check(torch.compile(model, options={"post_grad_custom_post_pass": spoil, "fx_graph_cache": False}), x)
    assert "an input of" in result.headline and "tanh.0" in result.explanation


def test_captures_do_not_make_it_compile_again_and_again(captured):
    graphs = []
    model, x = net()
    model.compile(backend=lambda graph, _: graphs.append(graph) or graph)
    runs = [captured(model, work=lambda: [model(x), model(x)]) for _ in range(3)]
    assert len(graphs) == 1 and {each.step for each in datadump.open_run(runs[-1])} == {0, 1}


def test_kernels_that_could_not_be_seen_are_no_pass():
    model = compiled("wrapper", "eager")
    with checking(model) as running:
        model(PROMPT)
    assert not running.result and "Compiled code ran" in running.result.headline


def test_a_replayed_graph_is_no_pass(captured, monkeypatch):
    """The graph is a mock. It needs no device, and runs nothing."""
    monkeypatch.setattr(torch.cuda, "CUDAGraph", graph := type("Graph", (), {"replay": lambda _: "replayed"}))
    (model, x), replay = net(), graph.replay
    with checking(model) as running:
        model(x)
        assert graph().replay() == "replayed"
    assert not running.result and "replayed a graph" in running.result.headline and graph.replay is replay
    with pytest.raises(datadump.Error, match="replayed a graph"):
        captured(model, work=lambda: (model(x), graph().replay()))
