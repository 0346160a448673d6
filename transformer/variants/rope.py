"""Rotary positions, RoPE (Su et al. 2021): turn queries and keys by their positions."""

import torch
from torch import Tensor

from transformer.model.config import Config
from transformer.model.positions import Positions
from transformer.variants.scores import check_dot_score


def rotate(x: Tensor, at: Tensor, base: float = 10000) -> Tensor:
    """Turn each pair of features of x (..., T, d_k) by its position (T,) times its frequency."""
    return _turn(x, at[:, None] / _divisors(x, base))


def _divisors(x: Tensor, base: float) -> Tensor:
    """The sinusoids' own, each twice: negative for a pair's first feature, as its sine must be."""
    powers = base ** (torch.arange(0, x.shape[-1], 2, device=x.device) / x.shape[-1])
    return torch.stack([-powers, powers], dim=-1).flatten()


def _turn(x: Tensor, angles: Tensor) -> Tensor:
    """A pair (a, b) becomes (a cos - b sin, b cos + a sin)."""
    partners = x.unflatten(-1, (-1, 2)).roll(1, dims=-1).flatten(-2)
    return x * angles.cos().to(x.dtype) + partners * angles.sin().to(x.dtype)


class RotaryPositions(Positions):
    """A dot product sees only the difference of two turns, and so only the distance."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__(config, causal)
        check_dot_score(config.score, "rope")
        if (d_k := config.d_k or config.d_model // config.n_heads) % 2:
            raise ValueError(f"rope turns features in pairs, so d_k must be even, not {d_k}")
        self.base = config.rope_base

    def relate(
        self, query: Tensor, key: Tensor, query_at: Tensor, key_at: Tensor
    ) -> tuple[Tensor, Tensor, None]:
        by = _divisors(key, self.base)
        return _turn(query, query_at[:, None] / by), _turn(key, key_at[:, None] / by), None
