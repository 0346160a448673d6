"""Masks (section 3.2.3). They are boolean, and True means "may attend"."""

import torch
from torch import Tensor

from transformer.common.special import PAD


def padding_mask(ids: Tensor) -> Tensor:
    """Hide padding from every head and every query: ids (B, S) give (B, 1, 1, S)."""
    return (ids != PAD)[:, None, None, :]


def causal_mask(length: int, *, past: int = 0, device: torch.device | str | None = None) -> Tensor:
    """Let each position see itself and those before it: (length, past + length).

    `past` counts earlier positions that are keys but no longer queries, as with a cache.
    """
    return torch.ones(length, past + length, dtype=torch.bool, device=device).tril(past)
