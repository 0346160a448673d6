"""Beam search on tables of probabilities, with no model."""

import math
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.model.small import every_output, ids_of, seeded
from transformer import END, length_penalty
from transformer.decoding.beam import likeliest, search

A, B, VOCAB = 3, 4, 6


def search_table(table, cap, beam_size, alpha):
    """`table` maps the tokens so far to the probability of each next one."""

    def next_token(target):
        rows = [table(tuple(ids[1:])) for ids in target.tolist()]
        return torch.tensor([[row.get(i, 0.0) for i in range(VOCAB)] for row in rows]).log()

    return search(next_token, torch.tensor([cap]), beam_size, alpha)[0]


def random_table(seed):
    def table(ids):
        draw = random.Random(f"{seed} {ids}").random
        weights = {i: draw() ** 3 * (0.3 if i == END else 1) for i in range(END, VOCAB)}
        return {i: weight / sum(weights.values()) for i, weight in weights.items()}

    return table


def total(table, ids):
    return sum(math.log(table(tuple(ids[:n]))[token]) for n, token in enumerate(ids))


def test_the_length_penalty():
    found = [length_penalty(length, 0.6) for length in (1, 10, 20, 50)]
    assert found == pytest.approx([1, 1.7329, 2.3544, 3.7786], abs=1e-4)


@pytest.mark.parametrize("alpha, tokens, score", [(0.6, [A, A, A], -0.5593), (0, [], -0.6733)])
def test_the_search_goes_on_while_a_longer_output_could_win(alpha, tokens, score):
    def table(ids):
        return {END: 0.51, A: 0.49} if not ids else {A: 1.0} if len(ids) < 3 else {END: 1.0}

    best = search_table(table, 10, 2, alpha)
    assert (best.tokens, best.finished) == (tokens, True)
    assert best.score == pytest.approx(score, abs=1e-4)


def test_the_search_stops_once_nothing_can_win():
    lengths = []
    search_table(lambda ids: lengths.append(len(ids)) or {END: 0.99, A: 0.01}, 50, 2, 0.6)
    assert lengths == [0]


@pytest.mark.parametrize("beam_size, tokens", [(2, [A] * 4), (3, [])])
def test_an_end_token_counts_only_among_the_steps_best(beam_size, tokens):
    def table(ids):
        return {A: 0.6, B: 0.4} if ids else {A: 0.4, B: 0.35, END: 0.25}

    assert search_table(table, 4, beam_size, 0).tokens == tokens


@seeded(60)
@given(st.integers(0, 9999), st.integers(1, 4), st.sampled_from([0, 0.6, 2]))
def test_a_wide_beam_equals_exhaustive_search(seed, cap, alpha):
    table = random_table(seed)

    def score(ids):
        return total(table, ids) / ((5 + len(ids)) / 6) ** alpha

    best, wanted = search_table(table, cap, 200, alpha), max(every_output(VOCAB, cap), key=score)
    assert ids_of(best) == wanted and best.score == pytest.approx(score(wanted), abs=1e-5)


@seeded(60)
@given(st.integers(0, 9999), st.integers(1, 7), st.integers(1, 5), st.sampled_from([0, 0.6, 2]))
def test_a_narrow_beam_equals_a_plain_one_that_never_stops_early(seed, cap, beam_size, alpha):
    table, beams, results = random_table(seed), [[]], []
    for _ in range(cap):
        candidates = [[*ids, token] for ids in beams for token in range(END, VOCAB)]
        kept = sorted(candidates, key=lambda ids: -total(table, ids))[:beam_size]
        results += [ids for ids in kept if ids[-1] == END]
        beams = [ids for ids in kept if ids[-1] != END]
    wanted = max(results + beams, key=lambda ids: total(table, ids) / ((5 + len(ids)) / 6) ** alpha)
    assert ids_of(search_table(table, cap, beam_size, alpha)) == wanted


@pytest.mark.parametrize("size", [3, 255, 256, 1024, 1087, 8000, 70_000])
@pytest.mark.parametrize("k", [1, 4, 5])
def test_ranking_in_blocks_equals_ranking_all(size, k):
    torch.manual_seed(size)
    values = torch.randn(6, size)
    values[0, -2:] += 9  # among the tokens left over
    values[1, :3] += 9  # in one block
    values[2, 2:] = -math.inf
    values[3] = values[3].round()  # ties
    found, tokens = likeliest(values, k)
    assert torch.equal(found, values.topk(min(k, size)).values)
    assert torch.equal(values.gather(1, tokens), found)
    assert all(len(set(row)) == len(row) for row in tokens.tolist())
    assert k > 1 or torch.equal(tokens[:, 0], values.argmax(dim=1))
