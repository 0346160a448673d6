"""Equation 1 with the usual mistakes built in, to tell which of them explains a wrong output."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

Softmax = Callable[[Tensor], Tensor]

# Each table maps what to tell the reader to the mistake itself. "" is the right way.
SOFTMAXES: dict[str, Softmax] = {
    "": lambda scores: scores.softmax(-1),
    "The softmax runs over the queries. It must run over the keys, which is dim=-1.": (
        lambda scores: scores.softmax(-2)
    ),
    "The softmax runs over the batch. It must run over the keys, which is dim=-1.": (
        lambda scores: scores.softmax(0)
    ),
    "The softmax runs over the heads. It must run over the keys, which is dim=-1.": (
        lambda scores: scores.softmax(1)
    ),
    "There is no softmax: the scores themselves are used as the weights.": lambda scores: scores,
    "The softmax is applied twice.": lambda scores: scores.softmax(-1).softmax(-1),
}

MASKINGS: dict[str, Callable[[Tensor, Tensor, Softmax], Tensor]] = {
    "": lambda scores, mask, softmax: softmax(scores.masked_fill(~mask, -1e9)),
    "The mask is ignored. Note that masked_fill returns a new tensor, which you must keep.": (
        lambda scores, mask, softmax: softmax(scores)
    ),
    "The mask is inverted. Here True means 'may attend', so fill the scores where it is False.": (
        lambda scores, mask, softmax: softmax(scores.masked_fill(mask, -1e9))
    ),
    "The mask is applied after the softmax, so the weights no longer sum to 1. "
    "Set the hidden scores to -inf before it.": (
        lambda scores, mask, softmax: softmax(scores) * mask
    ),
    "Hidden scores are set to 0, as when the mask is multiplied in. A score of 0 still earns "
    "weight: set them to -inf.": lambda scores, mask, softmax: softmax(scores * mask),
    "The mask is added to the scores as 1 and 0, which hides nothing. It is boolean here: "
    "set the scores to -inf where it is False.": (
        lambda scores, mask, softmax: softmax(scores + mask)
    ),
    "The mask is transposed. Its rows are the queries, and its columns the keys.": (
        lambda scores, mask, softmax: softmax(scores.masked_fill(~mask.mT, -1e9))
    ),
}


class Formula(NamedTuple):
    """Attention with any divisor of the scores, and an entry from each table."""

    divisor: float
    softmax: str = ""
    masking: str = ""

    def weights(self, query: Tensor, key: Tensor, mask: Tensor | None = None) -> Tensor:
        scores, softmax = query @ key.mT / self.divisor, SOFTMAXES[self.softmax]
        return softmax(scores) if mask is None else MASKINGS[self.masking](scores, mask, softmax)


def close(found: Tensor, wanted: Tensor) -> bool:
    """Equal but for rounding."""
    return found.shape == wanted.shape and torch.allclose(found, wanted, rtol=1e-3, atol=1e-3)


def explain(
    output: Tensor, query: Tensor, key: Tensor, value: Tensor
) -> tuple[Formula | None, list[str]]:
    """The formula, if any, that gives this unmasked output, and what is wrong with it."""
    right = Formula(math.sqrt(query.shape[-1]))
    if close(output, right.weights(query, key) @ value):
        return right, []
    if close(output, right.weights(query, key) @ value / right.divisor) or close(
        output, Formula(1).weights(query, key) @ value / right.divisor
    ):
        return None, ["The division by sqrt(d_k) comes after the softmax. Divide the scores."]
    if close(output, right.weights(key, query) @ value):
        return None, ["Queries and keys are swapped. The scores are query @ key.mT."]
    for softmax in SOFTMAXES:
        for formula in (right._replace(softmax=softmax), _fit(softmax, output, query, key, value)):
            if close(output, formula.weights(query, key) @ value):
                problems = softmax, _wrong_scale(formula.divisor, query, value)
                return formula, [problem for problem in problems if problem]
    error = (output - right.weights(query, key) @ value).abs().max()
    return None, [
        f"With no mask, the output differs from equation 1 by up to {error:.2g}, and none of the "
        "usual mistakes explains it. Compare the scores, then the weights, then the output."
    ]


def _fit(softmax: str, output: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Formula:
    """The divisor that comes closest to the output, from ever finer grids."""

    def error(formula: Formula) -> float:
        return float((formula.weights(query, key) @ value - output).norm())

    best = Formula(1.0, softmax)
    for step in (2, 2**0.1, 2**0.01, 2**0.001, 2**0.0001):
        best = min((Formula(best.divisor * step**i, softmax) for i in range(-10, 11)), key=error)
    return best


def _wrong_scale(divisor: float, query: Tensor, value: Tensor) -> str:
    length, d_k = query.shape[-2:]
    heads = query.shape[1] if query.dim() == 4 else 1
    found = {
        math.sqrt(d_k): "",
        1.0: "The scores are not scaled.",
        d_k: "The scores are divided by d_k, with no square root.",
        d_k**-0.5: "The scores are multiplied by sqrt(d_k).",
    }
    found.setdefault(math.sqrt(heads * d_k), "The scores are divided by sqrt(d_model).")
    found.setdefault(math.sqrt(value.shape[-1]), "The scores are divided by sqrt(d_v).")
    found.setdefault(math.sqrt(length), "The scores are divided by the root of the length.")
    text = next(
        (text for number, text in found.items() if math.isclose(divisor, number, rel_tol=1e-3)),
        f"The scores are divided by {divisor:.3g}.",
    )
    return text and f"{text} Divide them by sqrt(d_k), the width of one head's keys (here {d_k})."
