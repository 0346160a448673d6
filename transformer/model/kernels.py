"""Faster ways to the output of dot-product attention. `Heads.definition` says what they compute."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

SHORT = 32  # keys; above this, PyTorch's fused kernel is as fast
LONG = 256  # keys; from here on, the fused kernel's copy of a square mask is worth avoiding


def dot_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float
) -> Tensor:
    """Attention on (B, H, length, width), by the kernel that suits the device and the length."""
    if mask is not None:
        mask = mask[(None,) * (4 - mask.dim())]
    if key.shape[2] <= SHORT and query.is_cpu:
        return _short_attention(query, key, value, mask, scale)
    if mask is not None and _long_and_causal(mask):
        return F.scaled_dot_product_attention(query, key, value, is_causal=True, scale=scale)
    output = F.scaled_dot_product_attention(query, key, value, mask, scale=scale)
    if mask is not None and not output.is_cpu:  # only the CPU kernel is known to give zeros
        output = output.masked_fill(~mask.any(dim=-1, keepdim=True), 0)
    return output


def _short_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float
) -> Tensor:
    """Plain matrix products, with the keys as the softmax's first axis.

    A CPU is slow on many short rows. Laid out this way, it takes all their softmaxes side by side.
    """
    if mask is not None and mask.all():  # as for the newest token in decoding
        mask = None
    lone = query.shape[2] == 1  # as in decoding: products this small are faster entry by entry
    scores = ((key * query).sum(dim=-1, keepdim=True) if lone else key @ query.mT).mT * scale
    if mask is not None:
        sees_a_key = mask.any(dim=-1, keepdim=True)
        scores = scores + torch.where(~mask & sees_a_key, -math.inf, 0).to(scores.dtype)
    weights = scores.movedim(-1, 0).softmax(dim=0).movedim(0, -1)
    output = (weights.mT * value).sum(dim=-2, keepdim=True) if lone else weights @ value
    return output if mask is None or sees_a_key.all() else output * sees_a_key


def _long_and_causal(mask: Tensor) -> bool:
    return mask.shape[2] == mask.shape[3] >= LONG and mask.equal(torch.ones_like(mask).tril_())
