"""The likeliest next tokens, found without ever holding the logits of a large vocabulary."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from transformer.common.special import END, PAD, START
from transformer.model.products import linear

COLUMNS = 64
TILE = 2**17  # logits at a time: few enough to stay in a core's own cache


class Logits(NamedTuple):
    """The two factors of `states @ matrix.T`, not yet multiplied: (rows, d) and (V, d)."""

    states: Tensor
    matrix: Tensor


def log_probabilities(logits: Tensor) -> Tensor:
    """The log-softmax of logits (rows, V), with the tokens that are never written ruled out."""
    log_probs = logits.float().log_softmax(dim=-1)
    if log_probs[:, END].isnan().any():
        raise ValueError("the model's logits are not numbers (NaN); are its weights finite?")
    log_probs[:, PAD] = log_probs[:, START] = -math.inf
    return log_probs


def top_k(scores: Tensor | Logits, k: int) -> tuple[Tensor, Tensor]:
    """Each row's k largest log-probabilities and their tokens, or all V if there are fewer."""
    if isinstance(scores, Logits):
        states, matrix = scores
        few_wanted = k < COLUMNS and COLUMNS * max(k, 4) ** 2 < len(matrix)
        worth_it = few_wanted and len(states) * len(matrix) > TILE
        if worth_it and (found := _by_tiles(states, matrix, k)):
            return found
        scores = log_probabilities(linear(states, matrix))
    # Of equal tokens, max promises the first, and topk does not.
    return scores.max(dim=1, keepdim=True) if k == 1 else scores.topk(min(k, scores.shape[1]))


def _by_tiles(states: Tensor, matrix: Tensor, k: int) -> tuple[Tensor, Tensor] | None:
    """Write the vocabulary in lines of 64 tokens, and keep only each line's and column's maximum.

    The k best tokens lie where the k best lines cross the k best columns, so only those crossings
    are scored again. Gives None if a tie or float32's range leaves the answer in doubt.
    """
    rows, size = len(states), len(matrix)
    in_bits = states * math.log2(math.e)  # exp2 is faster than exp
    total = states.new_zeros(rows)  # the softmax's denominator
    lines: list[Tensor] = []
    columns = states.new_zeros(rows, COLUMNS)
    for tokens in matrix.split(COLUMNS * max(4, TILE // (COLUMNS * rows))):
        tile = linear(in_bits, tokens).exp2_()
        total += tile.sum(dim=1)
        if not lines:
            tile[:, PAD] = tile[:, START] = 0
        if missing := -len(tokens) % COLUMNS:
            tile = F.pad(tile, (0, missing))
        tile = tile.view(rows, -1, COLUMNS)
        lines.append(tile.amax(dim=2))
        columns.clamp_(min=tile.amax(dim=1))

    best_lines, line = torch.cat(lines, dim=1).topk(k + 1)
    best_columns, column = columns.topk(k + 1)
    no_tie = (best_lines[:, -2] > best_lines[:, -1]) & (best_columns[:, -2] > best_columns[:, -1])
    if not (no_tie & total.isfinite() & (best_lines[:, -2] > 1e-30)).all():
        return None
    ids = (COLUMNS * line[:, :k, None] + column[:, None, :k]).flatten(1)
    logits = (states[:, None] @ F.embedding(ids.clamp(max=size - 1), matrix).mT)[:, 0]
    ruled_out = (ids == PAD) | (ids == START) | (ids >= size)
    logits, picks = logits.masked_fill(ruled_out, -math.inf).topk(k)
    return logits - total.log()[:, None], ids.gather(1, picks)
