"""Rotary positions, RoPE (Su et al. 2021): turn queries and keys by their positions."""

import torch
from torch import Tensor

from transformer.model.config import Config
from transformer.model.positions import Positions, sinusoids
from transformer.variants.scores import check_dot_score


def rotate(x: Tensor, at: Tensor) -> Tensor:
    """Turn each pair of features of x (..., T, d_k) by its position (T,) times its frequency."""
    table = sinusoids(at, x.shape[-1]).to(x.dtype)
    sin, cos = table[:, 0::2], table[:, 1::2]
    even, odd = x[..., 0::2], x[..., 1::2]
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], dim=-1).flatten(-2)


class RotaryPositions(Positions):
    """A dot product sees only the difference of two turns, and so only the distance."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__(config, causal)
        check_dot_score(config.score, "rope")
        if (d_k := config.d_k or config.d_model // config.n_heads) % 2:
            raise ValueError(f"rope turns features in pairs, so d_k must be even, not {d_k}")

    def relate(
        self, query: Tensor, key: Tensor, query_at: Tensor, key_at: Tensor
    ) -> tuple[Tensor, Tensor, None]:
        return rotate(query, query_at), rotate(key, key_at), None
