"""The output projection and the losses of `loss.py` together, a few hundred tokens at a time.

The logits are by far the largest tensor of a training step, and the loss needs all of them for one
thing only: the logarithm of the softmax's total. Its gradient is the softmax itself. So the logits
are made and used in tiles that fit the processor's cache, and the whole never exists.
"""

from typing import Any

import torch
from torch import Tensor

from transformer.model.products import add_product, linear

CHUNK_ROWS = 512


def chunked_loss(
    states: Tensor, matrix: Tensor, target: Tensor, smoothing: float, consistency: float = 0.0
) -> Tensor:
    """The loss summed over N real tokens, given their ids (N,) and the output matrix (V, d).

    `states` is (1, N, d), or (2, N, d) for two passes under different dropout. Their smoothed
    losses are then averaged, and their disagreement is added with the weight `consistency`.
    """
    with torch.autocast("cuda", enabled=False):  # the in-place steps need one type
        states = states.to(matrix.dtype)
        return _ChunkedLoss.apply(states, matrix, target.long(), smoothing, consistency)


class _ChunkedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, matrix: Tensor, target: Tensor, smoothing: float, weight: float
    ) -> Tensor:
        (passes, tokens, _), vocab_size = states.shape, len(matrix)
        # -log p is the log total minus a logit. The logits' part needs only rows of the matrix.
        wanted = (1 - smoothing) * matrix[target] + smoothing * matrix.mean(dim=0)
        joined = states.sum(dim=0)
        total, d_states = -(joined * wanted).sum(), -wanted.repeat(passes, 1, 1)
        d_matrix = (-smoothing / vocab_size * joined.sum(dim=0)).repeat(vocab_size, 1)
        d_matrix.index_add_(0, target, joined, alpha=smoothing - 1)

        rows, columns = _tile_shape(passes, vocab_size, states.is_cpu)
        blocks, d_blocks = matrix.split(columns), d_matrix.split(columns)
        for start in range(0, tokens, rows):
            x = states[:, start : start + rows].flatten(0, 1)
            d_x, tiles, tops, sums = torch.zeros_like(x), [], [], []
            for block in blocks:  # each tile's softmax, still without its divisor
                logits = linear(x, block)
                gap = torch.sub(*logits.chunk(2)) if passes == 2 else None
                tops.append(logits.amax(dim=1, keepdim=True))
                tiles.append(logits.sub_(tops[-1]).exp_())
                sums.append(tiles[-1].sum(dim=1, keepdim=True))
            top = torch.stack(tops)
            log_total = (top + torch.stack(sums).log()).logsumexp(dim=0)
            total += log_total.sum()
            scales = (top - log_total).exp()
            for tile, scale, block, d_block in zip(tiles, scales, blocks, d_blocks, strict=True):
                probs = tile.mul_(scale)
                if gap is not None:
                    total += weight * _add_disagreement(probs, gap, weight)
                add_product(d_x, probs, block)
                add_product(d_block, probs.T, x)
            d_states[:, start : start + rows] += d_x.unflatten(0, (passes, -1))
        ctx.save_for_backward(d_states, d_matrix)
        return total / passes

    @staticmethod
    def backward(ctx: Any, d_total: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("the chunked loss has no second derivative; use smoothed_loss")
        d_states, d_matrix = ctx.saved_tensors
        scale = d_total / len(d_states)
        return d_states * scale, d_matrix * scale, None, None, None


def _tile_shape(passes: int, vocab_size: int, cpu: bool) -> tuple[int, int]:
    """Tokens and vocabulary entries in a tile. The disagreement needs whole rows of logits."""
    if not cpu:
        return 4096 // passes, vocab_size
    return (CHUNK_ROWS, 256) if passes == 1 else (CHUNK_ROWS // 8, vocab_size)


def _add_disagreement(probs: Tensor, gap: Tensor, weight: float) -> Tensor:
    """Return KL(p, q) + KL(q, p), and add `weight` times its gradient to `probs` in place.

    `gap` is p's logits minus q's. The gradient for p's logits is p (gap - sum(p gap)) + p - q.
    """
    p, q = probs.chunk(2)
    p_gap, q_gap = p * gap, gap.mul_(q)
    forth, back = p_gap.sum(dim=-1, keepdim=True), -q_gap.sum(dim=-1, keepdim=True)
    p_gap.sub_(q).addcmul_(p, 1 - forth)
    q_gap.add_(p).addcmul_(q, back - 1)
    p.add_(p_gap, alpha=weight)
    q.sub_(q_gap, alpha=weight)
    return (forth + back).sum()
