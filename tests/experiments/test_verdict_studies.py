"""The contenders of the longer studies are what the chapters say that they are."""

from dataclasses import replace

import pytest
import torch

from experiments import bootstrap, far_recall, long_sources, other_parts, richer_scores, toy_runs
from transformer import PAD, Config, Vocabulary, sinusoidal_encoding
from transformer.data.metrics import tokenized_bleu
from transformer.model.multi_head import multi_head

CONFIG = Config(vocab_size=10, d_model=16, n_heads=4, d_ff=64)


@pytest.mark.parametrize(("distance", "pairs"), far_recall.CASES)
def test_the_answer_is_the_digit_of_the_one_token_with_the_last_tokens_key(distance, pairs):
    torch.manual_seed(0)
    digits, keys, answers = far_recall.texts(20, distance, pairs)
    for row, named, answer in zip(digits.tolist(), keys.tolist(), answers.tolist(), strict=True):
        [place] = [i for i, key in enumerate(named[:-1]) if key == named[-1]]
        assert row[place] == answer != row[-1]
        assert len(row) - 1 - place >= distance


@pytest.mark.parametrize("kind", far_recall.KINDS)
@pytest.mark.parametrize(("distance", "pairs"), far_recall.CASES)
def test_every_rival_can_reach_the_first_token(kind, distance, pairs):
    torch.manual_seed(0)
    model = far_recall.Stack(kind, pairs + distance).double()
    digits, keys, _ = far_recall.texts(1, distance, pairs)
    other = digits.clone()
    other[0, 0] = (digits[0, 0] + 1) % 10
    assert (model(digits, keys) - model(other, keys)).abs().max() > 1e-9


def test_the_passing_start_gives_a_lone_token_back():
    torch.manual_seed(0)
    x = torch.randn(3, 1, 16)
    for build in other_parts.passing_attention, other_parts.passing_feed_forward:
        torch.testing.assert_close(build(CONFIG)(x), x)


def test_another_base_is_the_papers_encoding_at_10000_only():
    def encoding(base):
        positions = other_parts.OtherBase(base, CONFIG, False)
        return positions.add(torch.zeros(1, 7, 16), torch.arange(7))[0]

    torch.testing.assert_close(encoding(10_000), sinusoidal_encoding(7, 16))
    assert not torch.allclose(encoding(10), sinusoidal_encoding(7, 16), atol=0.1)


def test_the_bootstraps_counts_add_up_to_the_packages_bleu():
    outputs = ["Ein Hund läuft über die Wiese.", "Zwei Männer sitzen auf einer Bank.", "Ein Kind."]
    references = [
        "Ein Hund rennt über die Wiese.",
        "Zwei Männer sitzen auf der Bank.",
        "Ein Kind lacht.",
    ]
    rows = bootstrap.counts(outputs, references)
    assert bootstrap.score(rows) == pytest.approx(tokenized_bleu(outputs, references))
    first, second = bootstrap.redrawn(rows, 200), bootstrap.redrawn(rows, 200)
    assert (first == second).all()  # the same sentences each time, or gains would not be paired
    low, high = bootstrap.middle(first)
    assert low < bootstrap.score(rows) < high


def test_the_richer_score_starts_as_the_dot_product_and_follows_its_formula():
    torch.manual_seed(0)
    score = richer_scores.DotPlusNetwork(n_heads=2, d_k=4)
    query, key = torch.randn(1, 2, 3, 4), torch.randn(1, 2, 5, 4)
    torch.testing.assert_close(score(query, key), query @ key.mT / 2)
    score.v.data.normal_(), score.bias.data.normal_()
    q, k = query[0, 1, 2], key[0, 1, 4]
    opinion = score.v[1] @ (q @ score.w_q[1] + k @ score.w_k[1] + score.bias[1, 0]).relu()
    torch.testing.assert_close(score(query, key)[0, 1, 2, 4], q @ k / 2 + opinion)


def test_the_long_strings_are_reversed_and_none_is_in_two_parts():
    train, search, scored, _ = long_sources.strings(40, quick=False)
    pairs = train + search + scored
    assert len(set(pairs)) == len(pairs)
    assert all(target == source[::-1] for source, target in pairs)
    assert {len(source) for source, _ in scored} == set(range(20, 41))


def test_the_score_across_heads_starts_as_the_dot_product_and_follows_its_formula():
    torch.manual_seed(0)
    score = richer_scores.AcrossHeads(n_heads=2, d_k=4)
    query, key = torch.randn(1, 2, 3, 4), torch.randn(1, 2, 5, 4)
    torch.testing.assert_close(score(query, key), query @ key.mT / 2)
    score.w.data.normal_()
    q, k = torch.cat([*query[0, :, 2]]), torch.cat([*key[0, :, 4]])
    torch.testing.assert_close(score(query, key)[0, 1, 2, 4], q @ score.w[1] @ k / 2)


def test_a_mixed_score_follows_its_formula_and_reads_no_other_query_or_key():
    torch.manual_seed(0)
    score = richer_scores.MixedScores(n_heads=2, d_k=4)
    query, key = torch.randn(1, 2, 3, 4), torch.randn(1, 2, 5, 4)
    dots = torch.stack([query[0, head, 2] @ key[0, head, 4] / 2 for head in (0, 1)])
    first, _, second = score.mix
    expected = dots + second.weight @ (first.weight @ dots + first.bias).relu()
    torch.testing.assert_close(score(query, key)[0, :, 2, 4], expected)


def test_a_mixed_score_with_no_bend_weighs_keys_as_a_wider_dot_product_does():
    torch.manual_seed(0)
    score = richer_scores.MixedScores(n_heads=2, d_k=4, bend=False)
    query, key = torch.randn(1, 2, 3, 4), torch.randn(1, 2, 5, 4)
    first, _, second = score.mix
    shares = (torch.eye(2) + second.weight @ first.weight)[1]
    wide_query = torch.cat([*(shares[:, None, None] * query[0])], dim=-1)
    wide_key = torch.cat([*key[0]], dim=-1)
    expected = (wide_query @ wide_key.T / 2).softmax(dim=-1)
    torch.testing.assert_close(score(query, key)[0, 1].softmax(dim=-1), expected)


def test_mixed_batches_hold_whole_pairs_of_several_lengths():
    pairs = [("a" * n, "b" * (n + 1)) for n in range(1, 9)]
    vocabulary = Vocabulary.learn(pairs, "chars")
    source, target = next(toy_runs.mixed_batches(pairs, vocabulary, 5, seed=0))
    lengths = (source != PAD).sum(dim=1) - 1
    assert len(set(lengths.tolist())) == 5
    for n, one, other in zip(lengths.tolist(), source.tolist(), target.tolist(), strict=True):
        assert vocabulary.decode(one).startswith("a" * n + "</s>")
        assert vocabulary.decode(other).startswith("<s>" + "b" * (n + 1) + "</s>")


def test_the_score_across_heads_is_a_dot_product_with_wider_keys():
    torch.manual_seed(0)
    narrow = multi_head(replace(CONFIG, d_k=1))
    score = narrow.heads.score = richer_scores.AcrossHeads(n_heads=4, d_k=1)
    score.w.data.normal_()
    wide = multi_head(CONFIG)
    wide.w_v, wide.w_o = narrow.w_v, narrow.w_o
    wide.w_q.weight.data = 2 * (score.w.mT @ narrow.w_q.weight).flatten(0, 1)  # 2 undoes the scale
    wide.w_k.weight.data = narrow.w_k.weight.repeat(4, 1)
    x = torch.randn(2, 5, 16)
    torch.testing.assert_close(wide(x), narrow(x))
