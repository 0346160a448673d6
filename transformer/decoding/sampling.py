"""Drawing the next token at random. Not in the paper, but how language models mostly write."""

import math

from torch import Tensor


def reshape(
    log_probs: Tensor,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float | None = None,
) -> Tensor:
    """The probabilities (rows, V) to draw from: sharpened or flattened, then cut to their head."""
    below_best = log_probs - log_probs.amax(dim=-1, keepdim=True)
    logits = below_best / min(max(temperature, 1e-30), 1e30)  # within what float32 can hold
    if top_k is not None or top_p is not None:
        order = log_probs.argsort(dim=-1, descending=True, stable=True)
        ranked = logits.gather(-1, order)
        if top_k is not None:
            ranked[..., top_k:] = -math.inf
        if top_p is not None and top_p < 1:  # a token stays if those before it fall short of top_p
            enough = ranked.softmax(dim=-1).cumsum(dim=-1)[..., :-1] >= top_p
            ranked[..., 1:][enough] = -math.inf
        logits = logits.scatter(-1, order, ranked)
    return logits.softmax(dim=-1)
