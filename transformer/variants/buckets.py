"""T5's positions (Raffel et al. 2019): a learned bias for each head and range of distances."""

import math

import torch
from torch import Tensor, nn

from transformer.model.config import Config
from transformer.model.positions import Positions

BUCKETS, MAX_DISTANCE = 32, 128


def bucket(offset: Tensor, causal: bool) -> Tensor:
    """Number each offset, key minus query: near ones singly, far ones in ever wider ranges."""
    if causal:
        count, distance, first = BUCKETS, (-offset).clamp(min=0), torch.zeros_like(offset)
    else:  # half of the buckets for each direction
        count, distance, first = BUCKETS // 2, offset.abs(), (offset > 0) * (BUCKETS // 2)
    near = count // 2
    # In base 2, so that a power of two never rounds into the bucket below.
    share = torch.log2(distance.clamp(min=near) / near) / math.log2(MAX_DISTANCE / near)
    far = (near + (count - near) * share).long().clamp(max=count - 1)
    return first + torch.where(distance < near, distance, far)


class BucketPositions(Positions):
    """One table for a whole stack, added to the scores of every layer."""

    def __init__(self, config: Config, causal: bool) -> None:
        super().__init__(config, causal)
        self.causal = causal
        self.table = nn.Parameter(torch.randn(BUCKETS, config.n_heads))

    def relate(
        self, query: Tensor, key: Tensor, query_at: Tensor, key_at: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        buckets = bucket(key_at - query_at[:, None], self.causal)  # (T, S)
        return query, key, self.table.T[:, buckets]  # (H, T, S)
