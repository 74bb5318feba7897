"""The references that we ship, against PyTorch's own operators and its autograd."""

import itertools

import pytest
import torch
from torch.nn import functional

from datadump.torch._fused import ascend_attention, cuda_attention, elementwise, experts, norms, products

TRIANGLE = torch.ones(2048, 2048, dtype=torch.bool).triu(1)
# From batch, heads, sequence and width.
LAYOUTS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
    "TND": lambda x: x.transpose(1, 2).flatten(0, 1),
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def assert_same(ours, theirs):
    ours, theirs = (each if isinstance(each, list | tuple) else [each] for each in (ours, theirs))
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one if torch.is_tensor(one) else one.values, other, check_dtype=False)


def gradients(output, *inputs):
    """A gradient for the output, and those that it gives the inputs."""
    return (given := torch.randn_like(output)), torch.autograd.grad(output, inputs, given)


def attention(query, key, value, sees=None, **options):
    return functional.scaled_dot_product_attention(query, key, value, sees, enable_gqa=True, **options)


def test_cudas_attention():
    for is_causal, bias, scale in (True, None, None), (False, random(2, 4, 5, 5), 0.3):
        given = {"query": random(2, 4, 5, 8), "key": random(2, 2, 5, 8), "value": random(2, 2, 5, 8)}
        options = {"dropout_p": 0, "is_causal": is_causal, "scale": scale}
        expected = attention(*given.values(), bias, **options)
        output, sums = cuda_attention.forward(**given, **options, attn_bias=bias)
        with torch.no_grad():
            _, own = torch._scaled_dot_product_flash_attention_for_cpu(
                *given.values(), 0, is_causal, attn_mask=bias, scale=scale
            )
        assert_same([output, sums], [expected, own[..., None]])
        gradient, right = gradients(expected, *given.values(), *[bias] * (not is_causal))
        mask = [True, True, True, not is_causal]
        assert_same(cuda_attention.backward(gradient, **given, **options, attn_bias=bias, grad_input_mask=mask), right)


EVERY = torch.ones(4, 6, dtype=torch.bool)
MODES = [
    ({}, None),
    ({"atten_mask": ~EVERY.tril(1), "next_tockens": 1}, EVERY.tril(1)),
    ({"atten_mask": TRIANGLE, "sparse_mode": 2}, EVERY.tril()),
    ({"atten_mask": TRIANGLE, "sparse_mode": 3}, EVERY.tril(2)),
    ({"atten_mask": TRIANGLE, "sparse_mode": 4, "pre_tockens": 1, "next_tockens": 0}, EVERY.tril(2).triu(1)),
]


@pytest.mark.parametrize(("layout", "mode"), itertools.product(LAYOUTS, MODES))
def test_ascends_attention_in_training(layout, mode):
    (options, sees), arrange = mode, LAYOUTS[layout]
    tensors = random(2, 4, 4, 8), random(2, 2, 6, 8), random(2, 2, 6, 8)
    given = dict(zip(("query", "key", "value"), map(arrange, tensors), strict=True)) | options
    given |= {"head_num": 4, "input_layout": layout, "actual_seq_qlen": [4, 8], "actual_seq_kvlen": [6, 12]}
    expected = arrange(attention(*tensors, sees, scale=0.3))
    assert_same(ascend_attention.fusion_attention(**given, scale=0.3), expected)
    gradient, right = gradients(expected, *tensors)
    assert_same(ascend_attention.fusion_attention_grad(**given, dy=gradient, scale_value=0.3), [*map(arrange, right)])


def test_its_bias_is_scaled_and_a_query_that_sees_nothing_is_free():
    x, bias, hidden = random(1, 2, 4, 8), random(1, 2, 4, 4), torch.tensor([[True], [False], [False], [False]])
    given = {"query": x, "key": x, "value": x, "head_num": 2, "input_layout": "BNSD", "atten_mask": hidden.expand(4, 4)}
    output = ascend_attention.fusion_attention(**given, pse=bias, scale=0.5)
    assert_same(output.values[:, :, 1:], attention(x, x, x, bias / 2, scale=0.5)[:, :, 1:])
    assert torch.equal(output.is_defined, ~hidden.expand_as(x))
    with pytest.raises(NotImplementedError):
        ascend_attention.fusion_attention_grad(**given, dy=x)


@pytest.mark.parametrize("layout", ["BSH", "BNSD", "TND"])
def test_attention_over_a_paged_cache(layout):
    lengths, table = [7, 3], torch.tensor([[2, 0], [3, 99]])
    query, key, value = (each.detach() for each in (random(2, 4, 1, 8), random(2, 2, 7, 8), random(2, 2, 7, 8)))
    expected = attention(query, key, value, torch.arange(7) < torch.tensor(lengths).view(2, 1, 1, 1), scale=0.3)
    caches = {name: torch.full((4, 4, 2, 8), torch.nan, dtype=torch.float64) for name in ("key_cache", "value_cache")}
    rows = [torch.cat([each[0], each[1, :, :3]], 1).transpose(0, 1) for each in (key, value)]
    slots = torch.tensor([8, 9, 10, 11, 0, 1, 2, 12, 13, 14])
    ascend_attention.scatter_pa_kv_cache(key=rows[0], value=rows[1], **caches, slot_mapping=slots, cache_mode="Norm")
    paged = {"num_kv_heads": 2, "scale_value": 0.3, "block_table": table, "context_lens": torch.tensor(lengths)}
    assert_same(ascend_attention.paged_attention(query=query[:, :, 0], **caches, **paged), expected[:, :, 0])

    arrange, pages = LAYOUTS[layout], [each.flatten(2) for each in caches.values()]
    given = {"num_heads": 4, "num_key_value_heads": 2, "scale": 0.3, "input_layout": layout, "query": arrange(query)}
    given |= {"actual_seq_lengths": [1, 2], "actual_seq_lengths_kv": lengths}
    infer = ascend_attention.fused_infer_attention_score
    assert_same(infer(**given, key=pages[0], value=pages[1], block_table=table)[0], arrange(expected))
    if layout != "TND":
        assert_same(infer(**given, key=arrange(key), value=arrange(value))[0], arrange(expected))


def test_attention_for_packed_prompts():
    x = random(1, 2, 7, 8)
    parts = [attention(each, each, each, is_causal=True, scale=1) for each in x.split([4, 3], 2)]
    given = dict.fromkeys(("query", "key", "value"), LAYOUTS["TND"](x)) | {"num_heads": 2, "input_layout": "TND"}
    output, sums = ascend_attention.fused_infer_attention_score(
        **given, atten_mask=TRIANGLE, sparse_mode=3, actual_seq_lengths=[4, 7], actual_seq_lengths_kv=[4, 7]
    )
    assert_same([output, sums.values[0, :, 0]], [LAYOUTS["TND"](torch.cat(parts, 2)), x[0, :, 0].square().sum(-1)])


def test_a_page_in_strips():
    rows, cache = random(1, 2, 8).detach(), torch.zeros(3, 4, 5, 4, dtype=torch.float64)
    ascend_attention.scatter_pa_kv_cache(
        key=rows, value=rows, key_cache=cache, value_cache=cache, slot_mapping=torch.tensor([7])
    )
    assert torch.equal(cache[1, :, 2].flatten(), rows.flatten()) and cache.count_nonzero() == 16


def test_a_masked_softmax():
    x, mask = random(3, 5, 5), TRIANGLE[:5, :5]
    assert_same(
        ascend_attention.scaled_masked_softmax(x, mask, 2), torch.masked.softmax(2 * x, -1, mask=~mask.expand_as(x))
    )


@pytest.mark.parametrize("shape", [(8,), (3, 8)])
def test_rms_norms(shape):
    x, other, gamma = random(2, 3, 8), random(2, 3, 8), random(*shape)
    expected, factor = torch._fused_rms_norm(x + other, shape, gamma, 1e-3)
    assert_same(norms.add_rms_norm(x, other, gamma, 1e-3), [expected, factor, x + other])
    gradient, right = gradients(expected, x, gamma)
    assert_same(norms.rms_norm_backward(gradient, x + other, gamma, factor), right)
    assert_same(norms.fused_rms_norm_backward(gradient, x + other, shape, factor.flatten(), gamma), right)


def test_batch_norms():
    x, weight, bias = random(4, 3, 5, 5), random(3), random(3)
    output, *saved = norms.cudnn_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-3)
    assert_same(output, expected := functional.batch_norm(x, None, None, weight, bias, True, eps=1e-3))
    gradient, right = gradients(expected, x, weight, bias)
    assert_same(norms.cudnn_batch_norm_backward(x, gradient, weight, None, None, *saved, 1e-3), right)


@pytest.mark.parametrize("mode", ["half", "interleave"])
def test_a_rotation_is_a_complex_product(mode):
    def joined(pair):
        return torch.cat(pair, -1) if mode == "half" else torch.stack(pair, -1).flatten(-2)

    real, imaginary, angles = random(2, 5, 4), random(2, 5, 4), random(5, 4)
    turned = torch.complex(real, imaginary) * torch.polar(torch.ones_like(angles), angles)
    given = joined([real, imaginary]), joined([angles.cos()] * 2), joined([angles.sin()] * 2)
    expected = joined([turned.real, turned.imag])
    assert_same(elementwise.apply_rotary_pos_emb(given[0], *given, rotary_mode=mode), [expected] * 2)
    gradient, right = gradients(elementwise.rotary_mul(*given, mode), *given)
    assert_same(elementwise.rotary_mul_backward(gradient, *given, mode), right)


def test_swiglu():
    x = random(6, 8)
    assert_same(elementwise.swiglu(x, 0), expected := functional.glu(torch.cat([x[:3] * x[3:], x[:3]]), 0))
    gradient, right = gradients(expected, x)
    assert_same(elementwise.swiglu_backward(gradient, x, 0), right)


@pytest.mark.parametrize(
    ("left", "right"), itertools.product([(4,), (3, 4), (2, 3, 4), (5, 1, 3, 4)], [(4,), (4, 6), (2, 4, 6)])
)
def test_the_gradients_of_a_product(left, right):
    left, right = random(*left), random(*right)
    gradient, expected = gradients(left @ right, left, right)
    assert_same(products.matmul_backward(gradient, left, right), expected)


def test_a_quantised_product():
    x, weight, scale, bias = (
        torch.randn(17, 8),
        torch.randint(-99, 99, (8, 8), dtype=torch.int8),
        torch.rand(8),
        torch.randn(8),
    )
    integers, row_scale = elementwise.dynamic_quant(x)
    assert (
        torch.equal(integers, (x / row_scale[:, None]).round().to(torch.int8)) and integers.abs().amax(1).min() == 127
    )
    sums, given = torch._int_mm(integers, weight), {"pertoken_scale": row_scale, "output_dtype": 15}
    for own, expected in (
        (bias, sums * scale * row_scale[:, None] + bias),
        (sums[0], (sums + sums[0]) * scale * row_scale[:, None]),
    ):
        torch.testing.assert_close(products.quant_matmul(integers, weight, scale, bias=own, **given).float(), expected)
    with pytest.raises(NotImplementedError):
        products.quant_matmul(integers, weight, scale.long(), **given)


@pytest.mark.parametrize(("kind", "groups"), [(0, [2, 2, 6]), (1, [2, 0, 4])])
def test_a_grouped_product(kind, groups):
    x, weights, ends = torch.randn(8, 16), torch.randn(3, 16, 8), torch.tensor([2, 2, 6], dtype=torch.int32)
    (output,) = products.grouped_matmul(
        [x], [weights], group_list=torch.tensor(groups), group_list_type=kind, split_item=2
    )
    assert_same(output.values[:6], torch._grouped_mm(x, weights, ends)[:6])
    assert output.is_defined.flatten().tolist() == [True] * 6 + [False] * 2
    assert_same(products.grouped_matmul([x[:3], x[3:]], [*weights[:2]]), [x[:3] @ weights[0], x[3:] @ weights[1]])


def test_tokens_go_to_their_experts_and_back():
    x, scales = random(5, 8), torch.arange(1, 5)
    weights, chosen, rows = experts.gating_top_k_softmax(random(5, 4), k=2)
    routed, places, counts = experts.init_routing(x, chosen, expert_num=4)
    mixed = experts.token_unpermute(routed * scales.repeat_interleave(counts)[:, None], places, weights)
    assert_same(mixed, x * (weights * scales[chosen]).sum(1, keepdim=True))
    assert rows[1].tolist() == [1, 6]
