"""The keys and values that decoding keeps from one step to the next."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class KVCache:
    """Each attention module's keys and values so far. Start a new one for each batch.

    The caller owns it and passes it to `Transformer.decode`; the model keeps no state.
    """

    def __init__(self) -> None:
        self._target: dict[nn.Module, tuple[Tensor, Tensor]] = {}
        self._source: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    @property
    def length(self) -> int:
        """How many target positions it holds, which is also the next position."""
        return next((key.shape[2] for key, _ in self._target.values()), 0)

    def extend(self, owner: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Append self-attention's new keys and values (B, H, T, d), and return all so far."""
        if owner in self._target:
            old_key, old_value = self._target[owner]
            key, value = torch.cat([old_key, key], dim=2), torch.cat([old_value, value], dim=2)
        self._target[owner] = key, value
        return key, value

    def once(
        self, owner: nn.Module, project: Callable[[], tuple[Tensor, Tensor]]
    ) -> tuple[Tensor, Tensor]:
        """Cross-attention's keys and values, projected at the first step and then reused."""
        if owner not in self._source:
            key, value = project()
            self._source[owner] = key.contiguous(), value.contiguous()  # or each step copies them
        return self._source[owner]

    def select(self, rows: Tensor, sentences: Tensor | None = None) -> None:
        """Go on with these target rows, in this order, and if given with these source rows."""
        for kept, index in ((self._target, rows), (self._source, sentences)):
            if index is not None:
                for owner, (key, value) in kept.items():
                    # The same as key[index], but index_select copies whole rows, and is faster.
                    at = torch.arange(len(key), device=key.device)[index]
                    kept[owner] = key.index_select(0, at), value.index_select(0, at)
