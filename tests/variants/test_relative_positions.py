"""Each relative scheme against its formula, written out for one query and one key at a time."""

import itertools
import math

import pytest
import torch

from tests.model.small import same, same_with_gradients, small_model
from transformer import causal_mask, record_attention
from transformer.variants.alibi import slopes
from transformer.variants.buckets import bucket

RELATIVE = ["transformer_xl", "rope", "alibi", "t5"]
D_MODEL, HEADS, D_K = 8, 2, 6

# The distance at which each bucket begins.
BOTH_WAYS = [*range(8), 8, 12, 16, 23, 32, 46, 64, 91]
CAUSAL = [*range(16), 16, 19, 21, 24, 27, 31, 35, 40, 46, 52, 59, 67, 77, 87, 99, 113]


def slow_bucket(i, j, causal):
    starts, n = (CAUSAL, max(i - j, 0)) if causal else (BOTH_WAYS, abs(j - i))
    return sum(start <= n for start in starts) - 1 + (16 if j > i and not causal else 0)


def turn(position):
    angles = [position * 10000 ** (-2 * t / D_K) for t in range(D_K // 2)]
    blocks = [[[math.cos(a), -math.sin(a)], [math.sin(a), math.cos(a)]] for a in angles]
    return torch.block_diag(*torch.tensor(blocks, dtype=torch.float64))


def slow_score(name, scheme, q, k, head, i, j, causal, scale):
    if name == "rope":
        return (turn(i) @ q) @ (turn(j) @ k) * scale
    if name == "alibi":
        return q @ k * scale - 2 ** (-8 * (head + 1) / HEADS) * abs(i - j)
    if name == "t5":
        return q @ k * scale + scheme.table[slow_bucket(i, j, causal), head]
    angles = [(i - j) / 10000 ** (2 * t / D_MODEL) for t in range(D_MODEL // 2)]
    sinusoid = q.new_tensor([f(angle) for angle in angles for f in (math.sin, math.cos)])
    r = (scheme.w_r.weight @ sinusoid).view(HEADS, D_K)[head]
    u, v = scheme.u[head, 0], scheme.v[head, 0]
    return (q @ k + q @ r + u @ k + v @ r) * scale


@pytest.mark.parametrize("name", RELATIVE)
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("score, scale", [("scaled_dot", D_K**-0.5), ("dot", 1.0)])
def test_attention_follows_the_formula(name, causal, score, scale):
    model, length = small_model(positions=name, d_k=D_K, score=score), 5
    attention = (model.decoder if causal else model.encoder).layers[1].self_attention
    x = torch.randn(1, length, D_MODEL, dtype=torch.float64, requires_grad=True)
    q, k, v = (w(x).view(length, HEADS, -1) for w in (attention.w_q, attention.w_k, attention.w_v))
    outputs = []
    for i, h in itertools.product(range(length), range(HEADS)):
        seen = i + 1 if causal else length
        scores = [
            slow_score(name, attention.positions, q[i, h], k[j, h], h, i, j, causal, scale)
            for j in range(seen)
        ]
        outputs.append(torch.stack(scores).softmax(dim=0) @ v[:seen, h])
    wanted = attention.w_o(torch.cat(outputs).view(1, length, -1))
    found = attention(x, mask=causal_mask(length) if causal else None)
    same_with_gradients(found, wanted, [x, *attention.parameters()], 1e-5)


@pytest.mark.parametrize("causal", [False, True])
def test_every_distance_falls_in_its_bucket(causal):
    offsets = range(-300, 301)
    wanted = [slow_bucket(0, j, causal) for j in offsets]
    assert bucket(torch.tensor(offsets), causal).tolist() == wanted


def test_only_the_decoder_has_causal_buckets():
    model, at, x = small_model(positions="t5"), torch.arange(20), torch.zeros(1, 2, 20, 4)
    for stack, number in [(model.encoder, 10), (model.decoder, 17)]:
        same(stack.positions.relate(x, x, at, at)[2][:, 19, 0], stack.positions.table[number])


def test_alibi_slopes():
    assert slopes(1) == [1 / 256]
    assert slopes(8) == [1 / 2**r for r in range(1, 9)]
    assert slopes(6) == slopes(4) + slopes(8)[0:4:2]
    assert slopes(12) == slopes(8) + slopes(16)[0:8:2]


@pytest.mark.parametrize("name", RELATIVE)
def test_only_distance_matters(name):
    model, source = small_model(positions=name), torch.tensor([[4, 5, 6, 2]])
    shifted = torch.tensor([[0, 0, 0, 4, 5, 6, 2]])
    same(model.encode(shifted).states[:, 3:], model.encode(source).states, 1e-5)


@pytest.mark.parametrize("name", RELATIVE)
def test_only_alibi_confuses_left_and_right(name):
    model, source = small_model(positions=name), torch.tensor([[4, 5, 6, 2]])
    mirrored = model.encode(source.flip(1)).states.flip(1)
    assert torch.allclose(mirrored, model.encode(source).states) == (name == "alibi")


@pytest.mark.parametrize("name", RELATIVE)
def test_cross_attention_has_no_positions(name):
    model = small_model(positions=name)
    with record_attention(model) as maps:  # equal tokens make equal keys
        model(torch.full((1, 4), 5), torch.tensor([[1, 4, 6, 5]]))
    same(maps["decoder.1.cross"], torch.full((1, 2, 4, 4), 0.25, dtype=torch.float64))


@pytest.mark.parametrize(
    "name, added",
    [("rope", 0), ("alibi", 0), ("t5", 2 * 32 * 2), ("transformer_xl", 4 * (8 * 8 + 8 + 8))],
)
def test_t5_has_a_table_per_stack_and_xl_weights_per_layer(name, added):
    with_it, without = (small_model(positions=p).parameters() for p in (name, "none"))
    assert sum(p.numel() for p in with_it) - sum(p.numel() for p in without) == added


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"positions": "rope", "d_k": 3}, "d_k must be even, not 3"),
        ({"positions": "rope", "d_model": 10}, "d_k must be even, not 5"),
        ({"positions": "rope", "score": "multiplicative"}, "'rope'.*not 'multiplicative'"),
        ({"positions": "transformer_xl", "score": "additive"}, "'transformer_xl'.*not 'additive'"),
    ],
)
def test_combinations_without_a_meaning_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        small_model(**changes)
