"""Generating with a model: greedily, or by beam search (section 6.1)."""

import torch
from torch import Tensor

from transformer.common.checks import check_count, check_number
from transformer.common.modes import evaluating
from transformer.common.special import END, PAD, START
from transformer.decoding.beam import Hypothesis, search
from transformer.model.cache import KVCache
from transformer.model.embedding import Embeddings
from transformer.model.layers import Memory
from transformer.model.products import faster_linears
from transformer.model.top_k import Logits, log_probabilities, top_k
from transformer.model.transformer import Transformer

_AS_WRITTEN = [Transformer.decode, Embeddings.logits]


def greedy_decode(
    model: Transformer, source: Tensor, max_length: int | None = None
) -> list[Hypothesis]:
    """Take the likeliest token at every step, for each row of source ids (B, S).

    `max_length` counts generated tokens, and is by default each source's length plus 50.
    The score is the plain log-probability.
    """
    with evaluating(model), torch.inference_mode(), faster_linears(model):
        next_token = NextToken(model, source)
        caps = length_caps(model, source, max_length)
        rows = torch.arange(len(source), device=source.device)  # those still being written
        target = torch.full((len(source), 1), START, device=source.device)
        totals = torch.zeros(len(source), device=source.device)
        results = {}
        while len(rows):
            log_prob, token = top_k(next_token(target), 1)
            target, totals = torch.cat([target, token], dim=1), totals + log_prob[:, 0]
            done = (token[:, 0] == END) | (caps[rows] == target.shape[1] - 1)
            for row, ids, total in zip(rows[done], target[done], totals[done], strict=True):
                results[int(row)] = Hypothesis.of(ids.tolist(), float(total))
            if done.any():
                going = (~done).nonzero()[:, 0]
                rows, target, totals = rows[going], target[going], totals[going]
                next_token.select(going, going)
    return [results[row] for row in range(len(source))]


def beam_search(
    model: Transformer,
    source: Tensor,
    beam_size: int = 4,
    alpha: float = 0.6,
    max_length: int | None = None,
) -> list[Hypothesis]:
    """Keep the `beam_size` best candidates at every step, and return each row's best result.

    Results are ranked by log-probability over `length_penalty(length, alpha)`.
    `max_length` counts generated tokens, and is by default each source's length plus 50.
    """
    check_count("beam_size", beam_size)
    check_number("alpha", alpha)
    with evaluating(model), torch.inference_mode(), faster_linears(model):
        next_token = NextToken(model, source)
        caps = length_caps(model, source, max_length)
        return search(next_token, caps, beam_size, alpha, next_token.select)


class NextToken:
    """A model and its sources as a function from targets so far to what `top_k` ranks."""

    def __init__(self, model: Transformer, source: Tensor) -> None:
        self.model, self.memory, self.cache = model, model.encode(source), KVCache()
        # Tiles pay on a CPU and need float32. They would skip these, if a user had replaced them.
        methods = model.decode, model.embeddings.logits
        self.tiled = (
            source.is_cpu
            and self.memory.states.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
            and [getattr(method, "__func__", None) for method in methods] == _AS_WRITTEN
        )

    def __call__(self, target: Tensor) -> Tensor | Logits:
        new, embeddings = target[:, self.cache.length :], self.model.embeddings
        if not self.tiled:
            return log_probabilities(self.model.decode(new, self.memory, self.cache)[:, -1])
        states = self.model.decode_states(new, self.memory, self.cache)[:, -1]
        return Logits(states * embeddings.output_scale, embeddings.output)

    def select(self, rows: Tensor, sentences: Tensor | None) -> None:
        """Go on with these rows of the targets and, if given, only these sources."""
        self.cache.select(rows, sentences)
        if sentences is not None:
            self.memory = Memory(self.memory.states[sentences], self.memory.mask[sentences])


def length_caps(model: Transformer, source: Tensor, max_length: int | None) -> Tensor:
    """How many tokens each row may generate: never more than the model has positions for."""
    caps = (source != PAD).sum(dim=1) + 50
    if max_length is not None:
        check_count("max_length", max_length)
        caps = torch.full_like(caps, max_length)
    limit = model.decoder.positions.limit
    return caps if limit is None else caps.clamp(max=limit)
