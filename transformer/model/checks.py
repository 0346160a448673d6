"""The checks that a forward pass makes: of types and shapes only, so that it can be traced."""

import warnings

import torch
from torch import Tensor


def check_ids(ids: Tensor) -> None:
    """Refuse anything but a (batch, length) tensor of whole numbers."""
    if not isinstance(ids, Tensor) or ids.dtype not in (torch.int64, torch.int32):
        found = ids.dtype if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"ids must be a tensor of int64 or int32, not {found}")
    if ids.dim() != 2 or ids.numel() == 0:
        raise ValueError(f"ids must have shape (batch, length), neither 0, not {tuple(ids.shape)}")


def check_pairing(source: Tensor, target: Tensor, several: bool = False) -> None:
    """Refuse a batch unless each source has one target or, if allowed, `several`."""
    sources, targets = source.shape[0], target.shape[0]
    if targets % sources if several else targets != sources:
        raise ValueError(f"the batch has {sources} sources but {targets} targets")


def check_mask(mask: Tensor, shape: tuple[int, ...]) -> None:
    """Refuse a mask that is not boolean or does not broadcast to the scores' shape."""
    if not isinstance(mask, Tensor) or mask.dtype != torch.bool:
        found = mask.dtype if isinstance(mask, Tensor) else type(mask).__name__
        raise ValueError(f"a mask must be a boolean tensor (True = may attend), not {found}")
    sizes = zip(reversed(mask.shape), reversed(shape), strict=False)
    if mask.dim() > len(shape) or any(size != 1 and size != wanted for size, wanted in sizes):
        raise ValueError(
            f"a mask of shape {tuple(mask.shape)} does not broadcast to the scores, "
            f"of shape {tuple(shape)}: (..., queries, keys)"
        )


def check_tokens(
    x: Tensor, context: Tensor | None, mask: Tensor | None, d_model: int, n_heads: int
) -> None:
    """Refuse what multi-head attention cannot take, and warn of a mask that it may misread."""
    for tokens in (x, context):
        if tokens is not None and (tokens.dim() != 3 or tokens.shape[2] != d_model):
            raise ValueError(
                f"attention takes tensors of shape (batch, length, {d_model}), "
                f"not {tuple(tokens.shape)}"
            )
    if isinstance(mask, Tensor) and mask.dim() == 3 and 1 < mask.shape[0] == x.shape[0] == n_heads:
        warnings.warn(
            f"the first axis of a mask of shape {tuple(mask.shape)} was taken for the heads, not "
            "the batch; pass mask[:, None] for one mask to a sentence, or mask[None] for one "
            "to a head",
            stacklevel=5,  # past PyTorch's two frames, to the module's caller
        )
