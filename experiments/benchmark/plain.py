"""Each trick's plain form, as a patch that puts it in the trick's place for a while."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch import Tensor

from transformer import KVCache, LayerNorm, Memory, smoothed_loss
from transformer.decoding.generate import NextToken
from transformer.model import attention, decoding, products, top_k
from transformer.model.dropout import Dropout
from transformer.training.loop import Objective

Patch = Callable[[], AbstractContextManager[Any]]


def _whole_loss(self: Objective, source: Tensor, target: Tensor, consistency: float) -> Tensor:
    wanted = target[:, 1:]
    mean = smoothed_loss(self.model(source, target[:, :-1]), wanted, self.smoothing)
    return mean * wanted.count_nonzero()


def _torch_dropout(self: Dropout, x: Tensor) -> Tensor:
    return F.dropout(x, self.rate, self.training)


def _written_attention(self: attention.Heads, *inputs: Any) -> Tensor:
    return self.definition(*inputs)[0]


def _fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale)


def _copy_memory_for_each_beam(self: NextToken, rows: Tensor, sentences: Tensor | None) -> None:
    """The first selection makes the copies. After it they stay, unless sentences leave."""
    changed = len(rows) != len(self.memory.states)
    self.cache.select(rows, rows if changed else None)
    if changed:
        self.memory = Memory(self.memory.states[rows], self.memory.mask[rows])


class _PlainCache(KVCache):
    """Stored batch first, and copied once to reorder it and again to extend it."""

    @property
    def length(self) -> int:
        return next((key.shape[2] for key, _ in self._target.values()), 0)

    def extend(self, owner: torch.nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if owner in self._target:
            old = self._target[owner]
            if (rows := self._rows.pop(owner, None)) is not None:
                old = old[0].index_select(0, rows), old[1].index_select(0, rows)
            key, value = torch.cat([old[0], key], dim=2), torch.cat([old[1], value], dim=2)
        self._target[owner] = key, value
        return key, value


TRAINING: dict[str, Patch] = {
    "chunked_loss": lambda: patch.object(Objective, "forward", _whole_loss),
    "dropout_bits": lambda: patch.object(Dropout, "forward", _torch_dropout),
    "layer_norm_kernel": lambda: patch.object(LayerNorm, "forward", LayerNorm.definition),
    "short_attention": lambda: patch.object(attention, "dot_attention", _fused_attention),
    "onednn": lambda: patch.object(products, "ONEDNN_PAYS", False),
}
DECODING: dict[str, Patch] = {
    "shared_memory": lambda: patch.object(NextToken, "select", _copy_memory_for_each_beam),
    "inference_mode": lambda: patch.object(torch, "inference_mode", nullcontext),
    "tiled_top_k": lambda: patch.object(top_k, "_by_tiles", lambda *_: None),
    "one_copy_cache": lambda: patch.object(decoding, "KVCache", _PlainCache),
    "onednn": TRAINING["onednn"],
    "short_attention": TRAINING["short_attention"],
}


def written_attention() -> AbstractContextManager[Any]:
    """Equation 1 as it is written, in place of every kernel."""
    return patch.object(attention.Heads, "forward", _written_attention)


def stored_causal_mask() -> AbstractContextManager[Any]:
    """The causal mask passed to the fused kernel like any other."""
    return patch.object(attention, "dot_attention", _fused_attention)


def under(plain: Patch, work: Callable[[int], Any]) -> Callable[[int], Any]:
    """`work`, with the patch in place during each call."""

    def patched(number: int) -> Any:
        with plain():
            return work(number)

    return patched
