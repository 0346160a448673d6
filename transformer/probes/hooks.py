"""Looking inside a model and intervening in it, from outside, through temporary hooks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from transformer.common.checks import check_choice
from transformer.model.multi_head import MultiHeadAttention


def attention_modules(model: nn.Module) -> dict[str, MultiHeadAttention]:
    """Each attention module by its short name, such as `decoder.0.cross`."""
    return {
        name.replace("layers.", "").removesuffix("_attention"): module
        for name, module in model.named_modules()
        if isinstance(module, MultiHeadAttention)
    }


@contextmanager
def record_attention(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collect every head's weights (B, H, T, S) from the latest forward pass in the block.

    The keys are `encoder.N.self`, `decoder.N.self` and `decoder.N.cross`, with N from 0.
    Decoding makes one pass per token, so record `model(source, target)` to see a whole output.
    """
    maps: dict[str, Tensor] = {}

    def record(name: str, heads: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        with torch.no_grad():
            maps[name] = heads.definition(*inputs)[1]

    with _hooked(model, {name: partial(record, name) for name in attention_modules(model)}):
        yield maps


@contextmanager
def silence_heads(model: nn.Module, heads: Mapping[str, Iterable[int]]) -> Iterator[None]:
    """Set some heads' outputs to zero within the block, as in `{"encoder.1.self": [3]}`."""

    def silence(numbers: list[int], module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        return output.index_fill(1, output.new_tensor(numbers, dtype=torch.int64), 0)

    modules, hooks = attention_modules(model), {}
    for name, numbers in heads.items():
        check_choice("attention", name, modules)
        if not isinstance(numbers, Iterable):
            raise ValueError(f"the heads of {name} must be a list, such as [{numbers!r}]")
        numbers, count = list(numbers), modules[name].n_heads
        if wrong := [number for number in numbers if number not in range(count)]:
            raise ValueError(f"{name} has heads 0 to {count - 1}, and no head {wrong[0]!r}")
        hooks[name] = partial(silence, numbers)
    with _hooked(model, hooks):
        yield


@contextmanager
def _hooked(model: nn.Module, hooks: Mapping[str, Callable[..., Tensor | None]]) -> Iterator[None]:
    modules = attention_modules(model)
    with ExitStack() as stack:
        for name, hook in hooks.items():
            stack.enter_context(modules[name].heads.register_forward_hook(hook))
        yield
