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


def check_mask(mask: Tensor | None, shape: tuple[int, ...]) -> None:
    """Refuse a mask that is not boolean or does not broadcast to the scores' shape."""
    if mask is None:
        return
    if not isinstance(mask, Tensor) or mask.dtype != torch.bool:
        found = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise ValueError(f"a mask must be a boolean tensor (True = may attend), not {found}")
    sizes = zip(reversed(mask.shape), reversed(shape), strict=False)
    if mask.dim() > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(
            f"a mask of shape {tuple(mask.shape)} does not broadcast to the scores, "
            f"of shape {tuple(shape)}: (..., queries, keys)"
        )
