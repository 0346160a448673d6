"""Shared keys and values, the later feed-forward blocks, and the base of rotary positions."""

import math

import pytest
import torch
import torch.nn.functional as F

from tests.model.small import same, same_with_gradients, small_model, stir
from transformer import Config, KVCache, MultiHeadAttention, causal_mask, fit
from transformer.model.registry import ATTENTIONS, FEED_FORWARDS
from transformer.variants.rope import RotaryPositions

SOURCE = torch.tensor([[4, 5, 6, 2], [6, 2, 0, 0]])
TARGET = torch.tensor([[1, 6, 5, 3, 2], [1, 4, 2, 0, 0]])


@pytest.mark.parametrize("attention", ["multi_head", "grouped_query"])
def test_as_many_heads_of_keys_as_of_queries_is_the_papers_attention(attention):
    stock, spelt_out = small_model(), small_model(n_kv_heads=2, attention=attention)
    assert torch.equal(spelt_out(SOURCE, TARGET), stock(SOURCE, TARGET))
    kind = type(spelt_out.encoder.layers[0].self_attention)
    assert (kind is MultiHeadAttention) == (attention == "multi_head")


@pytest.mark.parametrize("cross", [False, True])
@pytest.mark.parametrize("groups", [1, 2, 3])
def test_fewer_are_pytorchs_grouped_query_attention(groups, cross):
    torch.manual_seed(0)
    config = Config(7, d_model=12, n_heads=6, n_kv_heads=groups, d_k=4, d_v=3, attention_bias=True)
    ours = ATTENTIONS["multi_head"](config).double()
    x = torch.randn(2, 5, 12, dtype=torch.float64, requires_grad=True)
    read = torch.randn(2, 7, 12, dtype=torch.float64) if cross else x
    query = ours.w_q(x).view(2, -1, 6, 4).transpose(1, 2)
    key = ours.w_k(read).view(2, read.shape[1], groups, 4).transpose(1, 2)
    value = ours.w_v(read).view(2, read.shape[1], groups, 3).transpose(1, 2)
    heads = F.scaled_dot_product_attention(query, key, value, is_causal=not cross, enable_gqa=True)
    wanted = ours.w_o(heads.transpose(1, 2).reshape(2, 5, 18))
    found = ours(x, read) if cross else ours(x, mask=causal_mask(5))
    same_with_gradients(found, wanted, [x, *ours.parameters()])


def test_the_encoder_decoder_takes_every_change_and_caches_only_the_shared_heads():
    changes = {"norm_position": "pre", "norm": "rms", "positions": "rope", "feed_forward": "swiglu"}
    model, cache = small_model(n_heads=4, n_kv_heads=2, **changes), KVCache()
    memory = model.encode(SOURCE)
    pieces = [model.decode(piece, memory, cache) for piece in TARGET.split([2, 1, 2], dim=1)]
    same(torch.cat(pieces, dim=1), model(SOURCE, TARGET), 1e-6)
    layers, rows, groups, d_k = 2, 2, 2, 2
    assert cache.numel() == 2 * layers * rows * groups * d_k * (5 + 4)


@pytest.mark.slow
def test_fit_takes_them_and_a_folder_keeps_them(tmp_path):
    later = {"n_kv_heads": 1, "feed_forward": "swiglu", "positions": "rope", "rope_base": 500.0}
    shape = {"d_model": 8, "n_heads": 2, "n_layers": 1, "d_ff": 8}
    translator = fit([("ab", "ba"), ("b", "b")], steps=2, device="cpu", **shape, **later)
    translator.save(tmp_path)
    loaded = type(translator).load(tmp_path)
    assert {name: getattr(loaded.model.config, name) for name in later} == later
    assert loaded.score("ab", "ba") == translator.score("ab", "ba")


def gelu_tanh(h):
    return h * (1 + torch.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3))) / 2


HIDDEN = {
    "gelu": lambda block, x: (h := block.w_1(x)) * (1 + torch.erf(h / math.sqrt(2))) / 2,
    "gelu_tanh": lambda block, x: gelu_tanh(block.w_1(x)),
    "swiglu": lambda block, x: (g := block.w_gate(x)) / (1 + (-g).exp()) * block.w_1(x),
}


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("name", HIDDEN)
def test_a_block_is_its_formula(name, bias):
    torch.manual_seed(0)
    block = stir(FEED_FORWARDS[name](Config(7, d_model=8, d_ff=5, ff_bias=bias))).double()
    x = torch.randn(2, 3, 8, dtype=torch.float64)
    same(block(x), block.w_2(HIDDEN[name](block, x)))
    assert any("bias" in name for name in block.state_dict()) == bias


def test_the_base_sets_how_slowly_the_later_pairs_turn():
    rope = RotaryPositions(Config(7, d_model=4, n_heads=1, rope_base=100), causal=True)
    x, at = torch.tensor([[[[1.0, 0, 1, 0]]]]), torch.tensor([3])
    wanted = torch.tensor([[[[math.cos(3), math.sin(3), math.cos(0.3), math.sin(0.3)]]]])
    same(rope.relate(x, x, at, at)[:2], (wanted, wanted), 1e-6)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"n_kv_heads": 3}, "n_heads 8 is not divisible by n_kv_heads 3"),
        ({"n_kv_heads": 16}, "n_heads 8 is not divisible by n_kv_heads 16"),
        ({"n_kv_heads": 0}, "n_kv_heads.*not 0"),
        ({"n_kv_heads": 2, "share_projections": True}, "equal to n_heads, not 2 and 8"),
        ({"rope_base": 0}, "rope_base.*above 0"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        Config(100, **changes)
