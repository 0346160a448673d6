"""Faster matrix products, on processors that PyTorch's usual library leaves half idle.

PyTorch multiplies float32 matrices with MKL, which on AMD processors runs at the speed of AVX2
even where they have AVX-512. It also ships oneDNN, which there is up to twice as fast.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

# The operator is the one that torch.compile emits. It is not public, so it may be missing.
HAS_ONEDNN = hasattr(torch.ops.mkldnn, "_linear_pointwise")
ONEDNN_PAYS = (
    HAS_ONEDNN
    and torch.backends.mkl.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
)
# oneDNN is slower to start, so it needs a weight this wide, and more multiplications than this.
WIDE, SMALL = 128, 2**20


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, by the library that suits the processor and the size."""
    if not _suits_onednn(x, weight):
        return F.linear(x, weight, bias)
    return (_Linear.apply if torch.is_grad_enabled() else _onednn)(x, weight, bias)


def add_product(total: Tensor, a: Tensor, b: Tensor) -> None:
    """`total += a @ b`, for use where no gradient is recorded."""
    if _suits_onednn(a, b.T):
        total += _onednn(a, b.T)
    else:
        total.addmm_(a, b)


@contextmanager
def faster_linears(model: nn.Module) -> Iterator[None]:
    """For a while, let the model's unaltered `nn.Linear` layers call `linear`. Hooks still run."""
    modules = model.modules() if ONEDNN_PAYS else ()
    layers = [m for m in modules if type(m) is nn.Linear and "forward" not in vars(m)]
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def _forward(layer: nn.Linear, input: Tensor) -> Tensor:
    return linear(input, layer.weight, layer.bias)


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        ONEDNN_PAYS
        and min(weight.shape) >= WIDE
        and x.numel() * weight.shape[0] > SMALL
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and type(weight) in (Tensor, nn.Parameter)  # a subclass may have its own arithmetic
        and bool(torch.backends.mkldnn.enabled)
        and not torch.is_autocast_enabled("cpu")
        and not torch.compiler.is_compiling()
        and not is_in_torch_dispatch_mode()  # FlopCounterMode would not count the operator
    )


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not (weight.is_contiguous() or weight.T.is_contiguous()):
        weight = weight.contiguous()  # other layouts get a far slower kernel
    bias = None if bias is None else bias.contiguous()
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    """The operator has no gradient of its own."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _onednn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        rows, d_rows = x.reshape(-1, x.shape[-1]), d_output.reshape(-1, len(weight))
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            linear(d_output, weight.T) if for_x else None,
            linear(d_rows.T, rows.T) if for_weight else None,
            d_rows.sum(dim=0) if for_bias else None,
        )
