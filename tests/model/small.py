"""Small random models and inputs, and the slow forms of decoding that tests compare with."""

import itertools

import torch
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from transformer import END, PAD, START, Config, Transformer, pad
from transformer.model.registry import NORMS, POSITIONS, SCORES

VOCAB = 7
SHAPE = {"d_model": 8, "n_heads": 2, "n_layers": 2, "d_ff": 12, "dropout": 0.0}


def stir(module):
    """Move every parameter, since a gain of 1 or a bias of 0 hides mistakes."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return module


def small_model(seed=0, vocab_size=VOCAB, **changes):
    """In float64, so that any difference above rounding is a fault."""
    torch.manual_seed(seed)
    return stir(Transformer(Config(vocab_size, **(SHAPE | changes)))).double().eval()


def same(found, wanted, tolerance=1e-9):
    torch.testing.assert_close(found, wanted, atol=tolerance, rtol=tolerance)


def close_to(found, numbers, tolerance=1e-4):
    wanted = torch.tensor(numbers, dtype=found.dtype)
    torch.testing.assert_close(found, wanted, atol=tolerance, rtol=0)


def same_with_gradients(found, wanted, inputs, tolerance=1e-9):
    """Two results agree, and so do their gradients along one random direction."""
    same(found, wanted, tolerance)
    direction = torch.randn_like(found)
    gradients = [torch.autograd.grad(result, inputs, direction) for result in (found, wanted)]
    same(*gradients, tolerance)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


@st.composite
def models(draw, norms=tuple(NORMS), vocab_size=VOCAB):
    """A model with any allowed combination of options."""
    positions = draw(st.sampled_from(list(POSITIONS)))
    scores = ["scaled_dot", "dot"] if positions in ("rope", "transformer_xl") else list(SCORES)
    switches = "tie_embeddings attention_bias ff_bias scale_embeddings scale_logits residual"
    d_v = draw(st.sampled_from([3, 4]))
    return small_model(
        seed=draw(st.integers(0, 999)),
        vocab_size=vocab_size,
        positions=positions,
        max_positions=64,
        score=draw(st.sampled_from(scores)),
        norm=draw(st.sampled_from(norms)),
        norm_position=draw(st.sampled_from(["post", "pre"])),
        n_heads=draw(st.integers(1, 3)),
        d_k=4,
        d_v=d_v,
        share_projections=d_v == 4 and draw(st.booleans()),
        **{name: draw(st.booleans()) for name in switches.split()},
    )


def rows(least=1, vocab_size=VOCAB):
    return st.lists(st.integers(END, vocab_size - 1), min_size=least, max_size=6)


def batches(vocab_size=VOCAB):
    return st.lists(rows(vocab_size=vocab_size), min_size=1, max_size=3).map(pad)


def log_probability(model, source, outputs):
    """Of each output (a list of ids) given one source (S,), by a full pass with no cache."""
    target = pad([[START, *ids] for ids in outputs])
    with torch.no_grad():
        log_probs = model(source.expand(len(target), -1), target[:, :-1]).log_softmax(dim=-1)
    return (log_probs.gather(2, target[:, 1:, None])[..., 0] * (target[:, 1:] != PAD)).sum(dim=1)


def every_output(vocab_size, cap):
    """All that a search could return: outputs that end within the cap, and those cut off at it."""
    words = range(END + 1, vocab_size)
    ended = [[*ids, END] for n in range(cap) for ids in itertools.product(words, repeat=n)]
    return ended + [list(ids) for ids in itertools.product(words, repeat=cap)]


def exhaustive_search(model, source, cap, alpha):
    """The best output's ids and score."""
    outputs = every_output(model.config.vocab_size, cap)
    totals = log_probability(model, source, outputs).tolist()
    scores = [t / ((5 + len(ids)) / 6) ** alpha for t, ids in zip(totals, outputs, strict=True)]
    return outputs[scores.index(max(scores))], max(scores)


def ids_of(hypothesis):
    return hypothesis.tokens + [END] * hypothesis.finished
