"""Transformer-XL's relative positions (Dai et al. 2019), without its memory of segments."""

import torch
from torch import Tensor, nn

from transformer.model.config import Config
from transformer.model.positions import Positions, sinusoids
from transformer.variants.scores import check_dot_score


class XLPositions(Positions):
    """Adds nothing to the embeddings, and gives each layer an `XLTerms` of its own."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__(config, causal)
        check_dot_score(config.score, "transformer_xl")
        self.config, self.causal = config, causal

    def for_layer(self) -> Positions:
        return XLTerms(self.config, self.causal)


class XLTerms(Positions):
    """The score q.k + q.r + u.k + v.r, where r is a projected sinusoid of the distance i - j."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__(config, causal)
        d_k = config.d_k or config.d_model // config.n_heads
        self.w_r = nn.Linear(config.d_model, config.n_heads * d_k, bias=False)
        self.u = nn.Parameter(torch.zeros(config.n_heads, 1, d_k))
        self.v = nn.Parameter(torch.zeros(config.n_heads, 1, d_k))
        self.scale = d_k**-0.5 if config.score == "scaled_dot" else 1.0

    def relate(
        self, query: Tensor, key: Tensor, query_at: Tensor, key_at: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(q + u).k is left to the usual score, and (q + v).r is the bias."""
        distance = query_at[:, None] - key_at  # (T, S), of only T + S - 1 different values
        least, count = distance[0, -1], sum(distance.shape) - 1
        table = sinusoids(least + torch.arange(count, device=key.device), self.w_r.in_features)
        r = self.w_r(table.to(key.dtype)).unflatten(1, (len(self.v), -1)).permute(1, 2, 0)
        by_distance = (query + self.v) @ r * self.scale  # (B, H, T, T + S - 1)
        bias = by_distance.gather(-1, (distance - least).expand(*query.shape[:2], -1, -1))
        return query + self.u, key, bias
