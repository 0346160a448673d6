"""Looking inside a model and intervening in it, from outside, through temporary hooks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, nn

from transformer.common.checks import check_choice
from transformer.model import attention
from transformer.model.layers import Residual
from transformer.model.multi_head import MultiHeadAttention

Hook = Callable[..., Tensor | None]


def attention_modules(model: nn.Module) -> dict[str, MultiHeadAttention]:
    """Each attention module by its short name, such as `decoder.0.cross`."""
    return {
        name.replace("layers.", "").removesuffix("_attention"): module
        for name, module in model.named_modules()
        if isinstance(module, MultiHeadAttention)
    }


@contextmanager
def record_attention(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collect every head's weights (B, H, T, S) from this thread's latest pass in the block.

    The keys are `encoder.N.self`, `decoder.N.self` and `decoder.N.cross`, with N from 0.
    A `LanguageModel` has only `decoder.N.self`.
    Decoding makes one pass per token, so record `model(source, target)` to see a whole output.
    """
    maps: dict[str, Tensor] = {}
    scored: dict[nn.Module, Tensor] = {}  # what each score has just given

    def keep(score: nn.Module, inputs: Any, scores: Tensor) -> None:
        scored[score] = scores

    @torch.no_grad()
    def record(name: str, heads: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        query, key, value, mask, bias = inputs
        if heads.score not in scored:  # PyTorch's kernel took a long input, and kept nothing
            heads.score(query, key)
        scores = scored.pop(heads.score)
        maps[name] = attention.attend(scores if bias is None else scores + bias, value, mask)[1]

    hooks: list[tuple[nn.Module, Hook]] = []
    for name, module in attention_modules(model).items():
        hooks += [(module.heads.score, keep), (module.heads, partial(record, name))]
    with _hooked((module, _in_this_thread(hook)) for module, hook in hooks):
        yield maps


@contextmanager
def record_states(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Collect each sub-layer's output (B, T, d_model), after its residual path and its norm.

    The keys are those of `record_attention`, with `encoder.N.feed_forward` and
    `decoder.N.feed_forward`, in the order in which they ran.
    """
    states: dict[str, Tensor] = {}

    def record(name: str, residual: nn.Module, inputs: Any, output: Tensor) -> None:
        states[name.replace("layers.", "").replace("around_", "")] = output.detach()

    found = [(n, module) for n, module in model.named_modules() if isinstance(module, Residual)]
    with _hooked((module, _in_this_thread(partial(record, name))) for name, module in found):
        yield states


@contextmanager
def silence_heads(model: nn.Module, heads: Mapping[str, Iterable[int]]) -> Iterator[None]:
    """Set some heads' outputs to zero within the block, as in `{"encoder.1.self": [3]}`.

    This changes the model, so it holds for every thread.
    """

    def silence(numbers: list[int], module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
        return output.index_fill(1, output.new_tensor(numbers, dtype=torch.int64), 0)

    modules, hooks = attention_modules(model), []
    for name, numbers in heads.items():
        check_choice("attention", name, modules)
        if not isinstance(numbers, Iterable):
            raise ValueError(f"the heads of {name} must be a list, such as [{numbers!r}]")
        numbers, count = list(numbers), modules[name].n_heads
        if wrong := [number for number in numbers if number not in range(count)]:
            raise ValueError(f"{name} has heads 0 to {count - 1}, and no head {wrong[0]!r}")
        hooks.append((modules[name].heads, partial(silence, numbers)))
    with _hooked(hooks):
        yield


def _in_this_thread(hook: Hook) -> Hook:
    thread = get_ident()
    return lambda *arguments: hook(*arguments) if get_ident() == thread else None


@contextmanager
def _hooked(hooks: Iterable[tuple[nn.Module, Hook]]) -> Iterator[None]:
    with ExitStack() as stack:
        for module, hook in hooks:
            stack.enter_context(module.register_forward_hook(hook))
        yield
