"""Beam search over any next-token function (section 6.1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from transformer.common.special import END, START
from transformer.model.top_k import Logits, top_k


@dataclass(frozen=True)
class Hypothesis:
    """One generated output.

    Attributes:
        tokens: Its ids, without the start and end tokens.
        score: Its log-probability, the end token's included, over the length penalty.
        finished: Whether the model ended it; if not, it was cut off at the length cap.
    """

    tokens: list[int]
    score: float
    finished: bool

    @classmethod
    def of(cls, ids: list[int], score: float) -> "Hypothesis":
        """From ids that begin with the start token, and may close with the end token."""
        finished = ids[-1] == END
        return cls(ids[1:-1] if finished else ids[1:], score, finished)


def length_penalty(length: int, alpha: float) -> float:
    """What a log-probability is divided by, so that short outputs do not always win."""
    return ((5 + length) / 6) ** alpha


def search(
    next_token: Callable[[Tensor], Tensor | Logits],
    caps: Tensor,
    beam_size: int,
    alpha: float,
    select: Callable[[Tensor, Tensor | None], None] = lambda rows, sentences: None,
) -> list[Hypothesis]:
    """The best output for each sentence, of at most `caps` (B,) tokens.

    `next_token` maps targets so far (rows, length) to log-probabilities (rows, V), or to the
    `Logits` that they follow from. Each sentence's beams are in consecutive rows. `select` hears
    which rows and sentences go on.
    """
    best = [Hypothesis([], -math.inf, False)] * len(caps)
    live = list(range(len(caps)))  # the sentences that are still being searched
    cap = caps.tolist()
    target = torch.full((len(caps), 1), START, device=caps.device)
    totals = torch.zeros(len(caps), 1, device=caps.device)  # (sentences, beams)

    while live:
        # Extend every beam by its likeliest tokens, and keep each sentence's best candidates.
        length, beams = target.shape[1], totals.shape[1]
        log_probs, tokens = top_k(next_token(target), beam_size)
        candidates = (totals.view(-1, 1) + log_probs).view(len(live), -1)
        totals, picks = candidates.topk(min(beam_size, candidates.shape[1]))
        first_row = beams * torch.arange(len(live), device=caps.device)[:, None]
        rows = first_row + picks // tokens.shape[1]
        tokens = tokens.view(len(live), -1).gather(1, picks)
        target = torch.cat([target[rows], tokens[..., None]], dim=-1)

        # A candidate that ends, or reaches the cap, is a result. It is not extended again.
        over = (tokens == END) | (caps[live] == length)[:, None]
        for (i, j), total in zip(over.nonzero().tolist(), totals[over].tolist(), strict=True):
            if (score := total / length_penalty(length, alpha)) > best[live[i]].score:
                best[live[i]] = Hypothesis.of(target[i, j].tolist(), score)
        totals = totals.masked_fill(over, -math.inf)

        # A total can only fall, so a sentence is done once no length could lift it to the lead.
        going = [
            i
            for i, total in enumerate(totals.amax(dim=1).tolist())
            if total / length_penalty(cap[live[i]], alpha) > best[live[i]].score
        ]
        sentences = None
        if len(going) < len(live):
            sentences = torch.tensor(going, dtype=torch.int64, device=caps.device)
            target, totals, rows = target[sentences], totals[sentences], rows[sentences]
            live = [live[i] for i in going]
        target = target.flatten(0, 1)
        select(rows.flatten(), sentences)
    return best
