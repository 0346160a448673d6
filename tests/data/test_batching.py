"""Batches hold every pair once, whole, and within the limit."""

from itertools import islice

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from transformer import END, PAD, START, Batches, Vocabulary, pad

LETTERS = Vocabulary("abc")
TEXT = st.text("abc", max_size=12)
PAIRS = [("a" * (n % 7 + 1), "bc" * (n % 3 + 1)) for n in range(40)]


def lists(batches, count=None):
    return [[side.tolist() for side in batch] for batch in islice(batches, count)]


def test_special_ids_surround_the_text_and_padding_follows():
    assert pad([[4], [5, 6]]).tolist() == [[4, PAD], [5, 6]]
    [(source, target)] = Batches([("a", "c"), ("ab", "cba")], LETTERS).epoch()
    assert source.tolist() == [[4, END, PAD], [4, 5, END]]
    assert target.tolist() == [[START, 6, END, PAD, PAD], [START, 6, 5, 4, END]]
    assert source.dtype == target.dtype == torch.int64


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=20), st.integers(1, 60))
def test_an_epoch_holds_each_pair_once_within_the_limit(pairs, tokens):
    found = []
    for source, target in Batches(pairs, LETTERS, tokens).epoch():
        assert len(source) == 1 or max(source.numel(), target[:, 1:].numel()) <= tokens
        for rows in zip(source, target, strict=True):
            found.append(tuple(LETTERS.decode(row[row > END].tolist()) for row in rows))
    assert sorted(found) == sorted(pairs)


def test_pairs_of_one_length_go_together():
    for source, _ in Batches([("a", "a"), ("a" * 9, "a" * 9)] * 10, LETTERS, 20).epoch():
        assert (source != PAD).all()


def test_the_order_depends_on_the_seed_and_the_epoch():
    first, again, other = (Batches(PAIRS, LETTERS, 24, seed) for seed in (0, 0, 1))
    assert lists(first.epoch()) == lists(again.epoch()) != lists(other.epoch())
    assert lists(first.epoch()) != lists(first.epoch(1))


def test_the_stream_can_be_resumed_and_shared():
    batches = Batches(PAIRS, LETTERS, 24)
    whole = lists(batch for epoch in range(4) for batch in batches.epoch(epoch))
    assert lists(batches, len(whole)) == whole
    assert lists(batches.stream(15, 2), 10) == whole[15:35:2]


def test_long_pairs_are_skipped_and_counted():
    pairs = [("a" * 1024, "b"), ("a", "b" * 1025), ("a" * 1025, "b")]
    with pytest.warns(UserWarning, match="skipped 2 of 3 pairs .* 1,024 tokens; .* pair 2"):
        assert Batches(pairs, LETTERS).source_lengths.tolist() == [1025]


def test_no_pairs_and_no_room_are_refused():
    with pytest.raises(ValueError, match="no pairs"):
        Batches([], LETTERS)
    with pytest.raises(ValueError, match="tokens in a batch .* not 0"):
        Batches(PAIRS, LETTERS, 0)


@pytest.mark.parametrize("rows", [[], [[], []]])
def test_nothing_to_pad_is_refused(rows):
    with pytest.raises(ValueError, match=f"no ids to pad in these {len(rows)} rows"):
        pad(rows)


def test_a_batch_beyond_the_limit_is_refused():
    assert len(Batches(PAIRS, LETTERS, 250_000).epoch()) == 1
    with pytest.raises(ValueError, match="at most 250,000, not 1,000,000,000; .* accumulate"):
        Batches(PAIRS, LETTERS, 10**9)


@pytest.mark.filterwarnings("error")
def test_new_characters_are_named_once():
    pairs = [("a", "b"), ("añ", "b"), ("a", "ßñ")]
    with pytest.warns(UserWarning, match="lacks 'ñ', 'ß', read as <unk> in 2 of 3 pairs") as caught:
        Batches(pairs, LETTERS)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="'m' and 3 more"):
        Batches([("defghijklmnop", "a")], LETTERS)
    Batches(pairs, LETTERS, warn_unknown=False)
