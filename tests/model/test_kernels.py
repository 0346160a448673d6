"""The fast ways to attention, against its plain form."""

import pytest
import torch

from tests.model.small import same, same_with_gradients
from transformer.model.attention import Heads
from transformer.model.kernels import LONG, SHORT
from transformer.model.masks import causal_mask
from transformer.model.scores import DotScore


@pytest.mark.parametrize("keys", [1, 7, SHORT, SHORT + 1])
@pytest.mark.parametrize("queries, d_v", [(1, 4), (5, 4), (5, 3)])
@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.float64, 1e-12)])
def test_the_kernels_equal_the_definition(keys, queries, d_v, dtype, tolerance):
    torch.manual_seed(0)
    heads = Heads(DotScore(0.7))
    mask_shapes = [(), (keys,), (queries, 1), (queries, keys), (2, 1, 1, keys), (3, queries, keys)]
    masks = [None, torch.tensor([True, False]).view(2, 1, 1, 1).expand(2, 1, 1, keys)]
    for mask in masks + [torch.rand(shape) < 0.6 for shape in mask_shapes]:
        leaves = [
            torch.randn(2, length, 3, width, dtype=dtype, requires_grad=True)
            for length, width in [(queries, 4), (keys, 4), (keys, d_v)]
        ]
        inputs = [leaf.transpose(1, 2) for leaf in leaves]  # as split_heads leaves them
        wanted = heads.definition(*inputs, mask, None)[0]
        same_with_gradients(heads(*inputs, mask, None), wanted, leaves, tolerance)
        with torch.no_grad():
            same(heads(*(x.detach() for x in inputs), mask, None), wanted, tolerance)


def test_the_lengths_above_reach_both_kernels():
    def kernel(keys):
        x = torch.zeros(1, 1, keys, 4, requires_grad=True)
        return Heads(DotScore(1.0))(x, x, x, None, None).grad_fn.name()

    assert "Flash" not in kernel(SHORT) and "Flash" in kernel(SHORT + 1)


@pytest.mark.parametrize("causal", [True, False])
def test_only_a_long_mask_that_is_causal_goes_unstored(causal):
    torch.manual_seed(0)
    heads, mask = Heads(DotScore(0.7)), causal_mask(LONG)
    mask[-1, 0] = causal
    inputs = [torch.randn(1, 2, LONG, 4, requires_grad=True) for _ in range(3)]
    output = heads(*inputs, mask, None)
    assert (output.grad_fn._saved_attn_mask is None) == causal
    same_with_gradients(output, heads.definition(*inputs, mask, None)[0], inputs, 1e-4)


def test_short_attention_has_second_derivatives_and_works_under_torch_func():
    torch.manual_seed(0)
    heads, mask = Heads(DotScore(0.7)), causal_mask(3).tril(-1)  # the first query sees nothing
    x = torch.randn(2, 1, 1, 3, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: heads(x, x, x, mask, None), x[0])
    found = torch.func.vmap(torch.func.jacrev(lambda x: heads(x, x, x, mask, None)))(x)
    plain = torch.func.jacrev(lambda x: heads.definition(x, x, x, mask, None)[0])
    same(found, torch.stack([plain(one) for one in x]), 1e-12)


def test_one_context_may_serve_a_whole_batch():
    torch.manual_seed(0)
    heads = Heads(DotScore(0.7))
    inputs = [torch.randn(batch, 2, 3, 4, requires_grad=True) for batch in (3, 1, 1)]
    wanted = heads.definition(*inputs, None, None)[0]
    same_with_gradients(heads(*inputs, None, None), wanted, inputs, 1e-5)
