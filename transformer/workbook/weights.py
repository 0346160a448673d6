"""A reader's weights by name, and the bundled translator's under the same names."""

import re
from collections.abc import Mapping
from functools import cache

import torch
from torch import Tensor, nn

from transformer.pipeline.translator import Translator
from transformer.workbook.diagnosis import Failure

# Other spellings of the workbook's names: the package's, nn.Embedding's and nn.LayerNorm's.
SPELLINGS = {
    r"coder\.layers\.": "coder.",
    r"\b(table\.weight|source)$": "table",
    r"(^|(?<=norm\.))weight$": "gain",
}


def plain_name(name: str) -> str:
    for spelling, plain in SPELLINGS.items():
        name = re.sub(spelling, plain, name)
    return name


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    return {plain_name(name): weight for name, weight in module.named_parameters()}


@cache
def bundled() -> Translator:
    with torch.random.fork_rng(devices=[]):  # a model draws first weights before it loads any
        return Translator.pretrained("en-de")


def load_weights(model: nn.Module) -> None:
    """Copy the bundled English-German weights into a model that you built in the workbook.

    It needs a vocabulary of 6,000, `d_model` 128, 4 heads, 4 layers on each side and `d_ff` 256.
    A wrong name or shape raises ValueError, and leaves the model as it was.
    """
    if not isinstance(model, nn.Module):
        raise ValueError(f"load_weights takes a model that you have built, not {model!r:.80}")
    stored = weights_of(bundled().model)
    try:
        yours = matched(model, {name: weight.shape for name, weight in stored.items()})
    except Failure as failure:
        raise ValueError(str(failure)) from None
    with torch.no_grad():
        for name, weight in yours.items():
            weight.copy_(stored[name])


def matched(module: nn.Module, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Tensor]:
    """The module's weights, if they have just these names and shapes."""
    yours = weights_of(module)
    missing, extra = [n for n in shapes if n not in yours], [n for n in yours if n not in shapes]
    if missing:
        instead = f" It has {_some(extra)}, which is not expected." if extra else ""
        cause = _why_missing(module, missing[0])
        raise Failure(f"It has no weight named {_some(missing)}.{cause or instead}")
    if extra:
        biased = re.search(r"w_[qkvo]\.bias", extra[0])
        cause = " Attention's projections have no bias: pass bias=False." if biased else ""
        raise Failure(f"It has a weight that the paper's model has not: {_some(extra)}.{cause}")
    for name, shape in shapes.items():
        if yours[name].shape != shape:
            found = tuple(yours[name].shape)
            raise Failure(f"The weight {name} has shape {found}, not {tuple(shape)}.")
    return yours


def _why_missing(module: nn.Module, name: str) -> str:
    everywhere = module.named_parameters(remove_duplicate=False)
    if name in {plain_name(other) for other, _ in everywhere}:
        return " One module is used in two places, which then share weights: make one for each."
    for path, part in module.named_modules():
        for attribute, value in vars(part).items():
            held = f"{path}.{attribute}".lstrip(".")
            if not f"{name}.".startswith(f"{plain_name(held)}."):
                continue
            if isinstance(value, list | tuple):
                return (
                    f" {held} is a plain list, where PyTorch does not look for weights, so its "
                    "layers would never be trained or saved. Use nn.ModuleList."
                )
            if isinstance(value, Tensor):
                return (
                    f" {held} is a plain tensor, which would never be trained. "
                    "Wrap the finished tensor in nn.Parameter."
                )
    return ""


def _some(names: list[str]) -> str:
    return names[0] + f" (and {len(names) - 1} more)" * (len(names) > 1)
