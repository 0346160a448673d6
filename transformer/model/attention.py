"""Attention (section 3.2.1): score, then mask, softmax and average."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transformer.model.checks import check_mask
from transformer.model.scores import DotScore, scaled_dot

LONG = 128  # keys; beyond this the tables of weights, (T, S) in every head, begin to fill memory


def attend(scores: Tensor, value: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Turn each row of scores into weights that sum to 1, and average the values by them."""
    if mask is None:
        weights = scores.softmax(dim=-1)
    else:
        check_mask(mask, scores.shape)
        # A row of nothing but -inf would give NaN, so a query that sees no key gets zeros.
        sees_a_key = mask.any(dim=-1, keepdim=True)
        weights = scores.masked_fill(~mask & sees_a_key, -math.inf).softmax(dim=-1) * sees_a_key
    return weights @ value, weights


def scaled_dot_product_attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Equation 1: give each query an average of the values, weighted by its match with the keys.

    Takes queries (..., T, d_k), keys (..., S, d_k) and values (..., S, d_v).
    Returns the output (..., T, d_v) and the weights (..., T, S).
    """
    score = scaled_dot(query.shape[-1])
    return attend(score(query, key), value, mask)


class Heads(nn.Module):
    """Attention in all heads at once, on tensors (B, H, length, width)."""

    def __init__(self, score: nn.Module) -> None:
        super().__init__()
        self.score = score

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, bias: Tensor | None
    ) -> Tensor:
        long = not torch.compiler.is_compiling() and key.shape[2] > LONG  # a trace fits any length
        if long and type(self.score) is DotScore and bias is None:
            # PyTorch's kernel for the last two lines, which never stores the weights.
            mask = _with_four_axes(mask, query, key)
            return F.scaled_dot_product_attention(query, key, value, mask, scale=self.score.scale)
        scores = self.score(query, key)  # (B, H, T, S)
        return attend(scores if bias is None else scores + bias, value, mask)[0]


def _with_four_axes(mask: Tensor | None, query: Tensor, key: Tensor) -> Tensor | None:
    if mask is None:
        return None
    check_mask(mask, (*query.shape[:3], key.shape[2]))
    return mask[(None,) * (4 - mask.dim())]
