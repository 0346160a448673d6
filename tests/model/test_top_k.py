"""The likeliest tokens found tile by tile, against a whole log-softmax and PyTorch's topk."""

import math
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.model.small import same, seeded
from transformer import PAD, START
from transformer.model.top_k import COLUMNS, Logits, _by_tiles, top_k


def check(found, logits, k):
    wanted = logits.double().log_softmax(dim=1)
    wanted[:, [PAD, START]] = -math.inf
    values, tokens = found
    same(values.double(), wanted.topk(min(k, logits.shape[1])).values, 1e-4)
    same(wanted.gather(1, tokens), values.double(), 1e-4)
    assert all(len(set(row)) == len(row) for row in tokens.tolist())


@seeded(150)
@given(
    k=st.integers(1, 5),
    width=st.integers(3, 8) | st.integers(25 * COLUMNS, 28 * COLUMNS),
    kind=st.sampled_from(["random", "rising", "falling", "ties", "flat", "huge", "tiny", "high"]),
)
def test_top_k_equals_pytorchs(k, width, kind):
    torch.manual_seed(width)
    x = torch.randn(3, width)
    x = {
        "random": x,
        "rising": x.sort().values,  # the best share the last line, which may be short
        "falling": x.sort(descending=True).values,  # the best are ruled out
        "ties": x.round(),
        "flat": x * 0,
        "huge": x + 100,  # exp overflows
        "high": x + 83,  # only the sum does
        "tiny": x - 100,  # exp has lost its digits
    }[kind]
    with patch("transformer.model.top_k.TILE", 1000):
        check(top_k(Logits(torch.eye(3), x.T), k), x, k)


@pytest.mark.parametrize("rows, width", [(1, 2050), (256, 8000), (700, 1999)])
def test_ordinary_logits_need_no_second_pass(rows, width):
    torch.manual_seed(0)
    states, matrix = torch.randn(rows, 16), torch.randn(width, 16) / 2
    found = _by_tiles(states, matrix, 4)
    assert found is not None
    check(found, states @ matrix.T, 4)


def test_of_equal_tokens_the_first_is_the_likeliest():
    matrix = torch.zeros(2000, 1)
    matrix[[700, 300, 1500]] = 1
    assert top_k(Logits(torch.ones(100, 1), matrix), 1)[1].unique().item() == 300
