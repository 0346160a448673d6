"""The pieces that are plain functions: for each, the right answer, its cases and its mistakes.

Cases go from the smallest to the most awkward, and no two axes of a large one are equally long.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, tensor

from transformer.common.special import END, PAD
from transformer.model import masks, multi_head
from transformer.workbook.clinic import Examination
from transformer.workbook.comparing import (
    NOT_FINITE,
    WRONG,
    Case,
    Code,
    Mistakes,
    compare,
    compare_gradients,
)
from transformer.workbook.diagnosis import Failure, Unwritten
from transformer.workbook.patients import Function


def numbers(*shape: int) -> Tensor:
    """Random, but short enough to print."""
    return torch.randn(shape).round(decimals=1)


def along(reduce: Any, axis: Any, keep: bool = True) -> Code:
    return lambda x: reduce(x, axis, keep)


def softmax(x: Tensor, **slip: Any) -> Tensor:
    powers = slip.get("power", torch.exp)(x - slip.get("top", along(torch.amax, -1))(x))
    return powers / slip.get("total", along(torch.sum, -1))(powers)


SOFTMAX: Mistakes = {
    **{
        f"The {what} is taken {where}. Each row needs its own, along the last axis.": {
            part: along(reduce, axis)
        }
        for part, what, reduce in [("top", "maximum", torch.amax), ("total", "total", torch.sum)]
        for where, axis in [
            ("along the first axis", 0),
            ("along axis 1, which is the last only in a matrix", 1),
            ("down the columns", -2),
        ]
    },
    "The total is taken over the whole tensor. Each row needs its own.": {"total": torch.sum},
    "The totals lose their axis, so they divide the wrong entries. See keepdim.": {
        "total": along(torch.sum, -1, False)
    },
    "The maxima lose their axis, so they are taken from the wrong entries. See keepdim.": {
        "top": along(torch.amax, -1, False)
    },
    "exp overflows on large scores, and gives 0 on very negative ones. Adding one number to a "
    "whole row does not change its softmax: choose that number well.": {"top": lambda x: 0},
    "One maximum is subtracted from all rows, so a row far below it becomes 0 / 0. "
    "Each row needs its own.": {"top": torch.max},
    "The powers are never divided by their total.": {"total": lambda powers: 1},
    "There is no exp: the scores themselves are divided by their total.": {
        "power": lambda x: x,
        "top": lambda x: 0,
    },
}


def check_softmax(yours: Code) -> list[str]:
    rows = [[[0.0, 1]], [[0.0, 1], [3, 1]], [[0, 1, -math.inf]], [[1000.0, 999]]]
    rows += [[[-1000.0, -999]], [[0.0, 1], [-200, -201]]]
    cases = [{"x": x} for x in (*map(tensor, rows), numbers(2, 3, 4), 5 * numbers(2, 3, 4, 9))]
    # Square cases come first, where a lost axis gives wrong numbers and not just an error.
    notes = compare(yours, softmax, cases, SOFTMAX, 1e-5)
    compare_gradients(yours, softmax, cases[-2])
    return notes


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    return F.scaled_dot_product_attention(query, key, value, mask)


def attention_cases() -> Iterator[Case]:
    for lead, queries, keys, d_k, d_v, mask in [
        ((1, 1), 1, 2, 2, 2, None),
        ((1, 1), 2, 2, 2, 2, masks.causal_mask(2)),
        ((1, 1), 2, 3, 4, 1, tensor([[[[True, True, False]]]])),
        ((2, 3), 4, 6, 9, 5, (torch.rand(2, 1, 4, 6) < 0.5) | (torch.arange(6) == 2)),
        ((2, 2), 3, 4, 16, 7, masks.padding_mask(tensor([[4, 5, 6, 2], [4, 2, 0, 0]]))),
    ]:
        query, key = numbers(*lead, queries, d_k), numbers(*lead, keys, d_k)
        yield {"query": query, "key": key, "value": numbers(*lead, keys, d_v), "mask": mask}


def check_attention_step(yours: Code) -> list[str]:
    """The cases give an example, and the examination of `check_attention` names the mistake."""
    notes = set()

    def output(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Any:
        try:
            found = yours(query, key, value, mask)
        except (TypeError, AttributeError):
            if mask is not None:
                raise
            notes.add("It fails when the mask is None. No later step needs that to work.")
            everything = torch.ones(query.shape[-2], key.shape[-2], dtype=torch.bool)
            found = yours(query, key, value, everything)
        return found[0] if isinstance(found, tuple) and len(found) == 2 else found

    cases = list(attention_cases())
    low = {"query": tensor([[[[200.0]]]]), "key": tensor([[[[-200.0], [1]]]])}
    low |= {"value": tensor([[[[1.0], [2]]]]), "mask": tensor([[True, False]])}
    examination = Examination(Function(output), strict=False)
    try:
        notes.update(compare(output, attention, cases, {}))
    except Unwritten:
        raise
    except Failure as failure:
        named = examination.diagnose().problems if failure.args[0] in (WRONG, NOT_FINITE) else []
        raise Failure(*(named or failure.args), example=failure.example) from None
    compare_gradients(output, attention, cases[-1])
    if problems := examination.diagnose().problems:
        raise Failure(*problems)
    try:
        compare(output, attention, [low], {})
    except Failure as failure:
        problem = "Hidden scores are not low enough: a very negative visible score loses to them."
        raise Failure(problem, example=failure.example) from None
    return [*sorted(notes), *examination.notes]


def split_heads(x: Tensor, n_heads: int, **slip: Any) -> Tensor:
    return slip.get("split", multi_head.split_heads)(x, n_heads)


def join_heads(x: Tensor, **slip: Any) -> Tensor:
    return slip.get("join", multi_head.join_heads)(x)


SPLIT: Mistakes = {
    "The heads are split by reshape alone, so the first head gets whole tokens and not a slice "
    "of each. Reshaping never reorders numbers: two axes must change places too.": {
        "split": lambda x, n: x.reshape(len(x), n, x.shape[1], -1)
    },
    "The features are dealt out to the heads in turn. Each head gets a run of neighbours.": {
        "split": lambda x, n: x.unflatten(-1, (-1, n)).permute(0, 3, 1, 2)
    },
    "The tokens' axis still comes before the heads' axis.": {
        "split": lambda x, n: x.unflatten(-1, (n, -1))
    },
}
JOIN: Mistakes = {
    "The heads are joined by reshape alone, which puts different tokens into one row. "
    "The axes must change places first.": {"join": lambda x: x.reshape(len(x), x.shape[2], -1)},
    "The heads' features are interleaved. All of the first head's come first.": {
        "join": lambda x: x.permute(0, 2, 3, 1).flatten(2)
    },
    "The heads are added up. They must stand side by side.": {"join": lambda x: x.sum(1)},
}


def check_split_heads(yours: Code) -> list[str]:
    cases = [{"x": torch.arange(8.0).view(1, 2, 4), "n_heads": 2}]
    cases += [{"x": numbers(2, 5, 12), "n_heads": n} for n in (3, 1, 12, 4)]
    notes = compare(yours, split_heads, cases, SPLIT)
    compare_gradients(yours, split_heads, cases[-1])
    return notes


def check_join_heads(yours: Code) -> list[str]:
    tensors = torch.arange(8.0).view(1, 2, 2, 2), numbers(2, 1, 1, 3), numbers(2, 3, 5, 4)
    notes = compare(yours, join_heads, [{"x": x} for x in tensors], JOIN)
    compare_gradients(yours, join_heads, {"x": tensors[-1]})
    return notes


def padding_mask(ids: Tensor, real: Code = lambda ids: ids != PAD, axes: int = 2) -> Tensor:
    return real(ids).view(len(ids), *[1] * axes, -1)


INVERTED = "The mask is inverted. Here True means 'may attend'."
PADDING: Mistakes = {
    INVERTED: {"real": lambda ids: ids == PAD},
    "It hides the start or end token too. Only id 0 is padding.": {"real": lambda ids: ids > END},
    "It takes id 1 for the padding, which is id 0.": {"real": lambda ids: ids != 1},
    "It lacks the two axes of size 1, for the heads and the queries.": {"axes": 0},
    "It needs two axes of size 1, one for the heads and one for the queries.": {"axes": 1},
}


def check_padding_mask(yours: Code) -> list[str]:
    batches = [[4, 0]], [[1, 3, 2], [5, 2, 0]], [[7]], [[9, 8, 2, 0, 0], [2, 0, 0, 0, 0], [6] * 5]
    return compare(yours, padding_mask, [{"ids": tensor(ids)} for ids in batches], PADDING)


def causal_mask(length: int, sees: Code = torch.ge, form: Code = lambda mask: mask) -> Tensor:
    return form(sees(torch.arange(length)[:, None], torch.arange(length)))


CAUSAL: Mistakes = {
    INVERTED: {"sees": torch.lt},
    "The mask is transposed, so each position sees the future and not the past. "
    "Rows are queries, and columns are keys.": {"sees": torch.le},
    "The diagonal is hidden, but a position must see itself.": {"sees": torch.gt},
    "It is off by one diagonal: each position sees the next token, which is its answer.": {
        "sees": lambda query, key: query + 1 >= key
    },
    "Nothing is hidden, so each position sees the future.": {"sees": lambda q, k: q + k >= 0},
    "Each position sees only itself, and must see those before it too.": {"sees": torch.eq},
    "It holds 1.0 and 0.0 where True and False are wanted.": {"form": Tensor.float},
    "It holds 1 and 0 where True and False are wanted.": {"form": Tensor.long},
    "It holds 0 and -inf, to be added to the scores. Here a mask is boolean.": {
        "form": lambda mask: mask.float().log()
    },
}


def check_causal_mask(yours: Code) -> list[str]:
    def square(length: int) -> Any:  # axes of size 1 in front would broadcast just the same
        mask = yours(length)
        fits = isinstance(mask, Tensor) and mask.shape[:-2] in [(1,), (1, 1)]
        return mask.flatten(0, -2) if fits else mask

    return compare(square, causal_mask, [{"length": n} for n in (2, 1, 3, 4, 7, 40, 150)], CAUSAL)


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor, axes: Any = -1, **slip: Any) -> Tensor:
    mean = x.mean(axes, keepdim=True)
    variance = x.var(axes, keepdim=True, correction=slip.get("correction", 0))
    variance = slip.get("variance", lambda x, variance: variance)(x, variance)
    divisor = slip.get("divisor", lambda v, eps: (v + eps).sqrt())(variance, slip.get("eps", 1e-5))
    normal = (x - mean * slip.get("centre", 1)) / divisor
    return slip.get("finish", lambda y, gain, bias: y * gain + bias)(normal, gain, bias)


LAYER_NORM: Mistakes = {
    "The variance is divided by d_model - 1, as torch.var and torch.std do by default (the "
    "unbiased estimate). LayerNorm divides by d_model.": {"correction": 1},
    "Epsilon is added outside the square root. It belongs inside, with the variance.": {
        "divisor": lambda v, eps: v.sqrt() + eps
    },
    "It divides by the variance, with no square root.": {"divisor": lambda v, eps: v + eps},
    "There is no epsilon, or it is far too small, so a token whose features are all equal "
    "is divided by 0. It is 1e-5.": {"eps": 0},
    **{f"Epsilon is {eps:g}, not 1e-5.": {"eps": eps} for eps in (1e-3, 1e-4, 1e-6, 1e-8, 1e-12)},
    "The mean is not subtracted.": {"centre": 0},
    "The variance is the mean of the squares of x itself. Subtract the mean before squaring.": {
        "variance": lambda x, variance: x.square().mean(-1, keepdim=True)
    },
    "The squared distances are summed. The variance is their mean.": {
        "variance": lambda x, variance: variance * x.shape[-1]
    },
    "The mean is not subtracted at all, which makes it RMSNorm.": {
        "centre": 0,
        "variance": lambda x, variance: x.square().mean(-1, keepdim=True),
    },
    **{
        f"The mean and variance are taken over {wrong}. Each token has its own, over its "
        "features: the last axis.": {"axes": axes}
        for wrong, axes in [
            ("the tokens", 1),
            ("the batch", 0),
            ("the batch and the tokens, as in BatchNorm", (0, 1)),
            ("a whole sentence", (1, 2)),
            ("the whole tensor", (0, 1, 2)),
        ]
    },
    "The gain is not used.": {"finish": lambda y, gain, bias: y + bias},
    "The bias is not added.": {"finish": lambda y, gain, bias: y * gain},
    "Neither the gain nor the bias is used.": {"finish": lambda y, gain, bias: y},
    "The bias is added before the gain, and so is scaled by it.": {
        "finish": lambda y, gain, bias: (y + bias) * gain
    },
    "The gain and the bias are swapped.": {"finish": lambda y, gain, bias: y * bias + gain},
}


def layer_norm_cases() -> Iterator[Case]:
    ones, zeros = torch.ones(2), torch.zeros(2)
    yield {"x": tensor([[[1.0, 5]]]), "gain": ones, "bias": zeros}
    yield {"x": tensor([[[1.0, 5]]]), "gain": tensor([2.0, -3]), "bias": tensor([10.0, 20])}
    for rows in [[[0, 0.004]]], [[[3.0, 3]]], [[[1.0, 5], [4, 2]]], [[[1.0, 5]], [[4, 2]]]:
        yield {"x": tensor(rows), "gain": ones, "bias": zeros}
    for x in 100 * numbers(1, 2, 64), numbers(3, 2, 7) / 300, numbers(2, 3, 5) + 2:
        yield {"x": x, "gain": numbers(x.shape[-1]), "bias": numbers(x.shape[-1])}


def check_layer_norm(yours: Code) -> list[str]:
    cases = list(layer_norm_cases())
    notes = compare(yours, layer_norm, cases, LAYER_NORM, together=3)
    compare_gradients(yours, layer_norm, cases[-1])
    return notes


def positions(length: int, d_model: int, first: int = 0, base: int = 10000, **slip: Any) -> Tensor:
    column = torch.arange(d_model)
    exponent = slip.get("exponent", lambda column: column // 2 * 2)(column) / d_model
    angles = torch.arange(first, first + length)[:, None] / base**exponent
    even, odd = slip.get("waves", (torch.sin, torch.cos))
    pair = [even(angles[:, 0::2]), odd(angles[:, 1::2])]
    return torch.cat(pair, -1) if slip.get("halves") else torch.stack(pair, -1).flatten(1)


POSITIONS: Mistakes = {
    "Sines and cosines are swapped. The even columns hold the sines.": {
        "waves": (torch.cos, torch.sin)
    },
    "Every column holds a sine. The odd ones hold cosines.": {"waves": (torch.sin, torch.sin)},
    "All the sines come first, then all the cosines, in two halves. The paper interleaves them, "
    "and the bundled weights expect that.": {"halves": True},
    "Positions are counted from 1. The first is 0.": {"first": 1},
    **{f"The base is {base}, not 10000.": {"base": base} for base in (1000, 100000)},
    "The frequencies fall too slowly: the exponent is i / d_model, half of what it should be, or "
    "the base is 100, which comes to the same.": {"exponent": lambda column: column // 2},
    "The exponent is doubled, so the frequencies fall too fast. An even column's number is "
    "already 2i.": {"exponent": lambda column: column // 2 * 4},
    "Each column has its own frequency. A sine and the cosine after it share one exponent.": {
        "exponent": lambda column: column
    },
    "The exponent takes a column's number for i, which counts pairs of columns. A sine and the "
    "cosine after it share one frequency.": {"exponent": lambda column: column * 2},
    "The exponent has the wrong sign: the position is multiplied by the power of 10000, so the "
    "frequencies rise.": {"exponent": lambda column: column // 2 * -2},
    "Every column has the same frequency: the exponent is always 0. Is it divided with //?": {
        "exponent": lambda column: column * 0
    },
}


def check_positions(yours: Code) -> list[str]:
    def cases(*sizes: tuple[int, int]) -> list[Case]:
        return [{"length": length, "d_model": d_model} for length, d_model in sizes]

    notes = compare(yours, positions, cases((1, 2), (2, 4), (3, 6), (7, 4), (4, 10)), POSITIONS)
    # A large angle has few digits left after the point, and right answers round it differently.
    compare(yours, positions, cases((3, 512), (60, 32), (1100, 6)), POSITIONS, 1e-3)
    return notes


def shift(target: Tensor, given: slice = slice(-1), wanted: slice = slice(1, None)) -> Any:
    return target[:, given], target[:, wanted]


SHIFT: Mistakes = {
    "The two are swapped. What the decoder is given comes first, and opens with the start token.": {
        "given": slice(1, None),
        "wanted": slice(-1),
    },
    "Nothing is shifted, so each position would only have to repeat its own input.": {
        "given": slice(None),
        "wanted": slice(None),
    },
    "What is wanted equals what is given. It must be one place ahead.": {"wanted": slice(-1)},
    "What is given has lost its start token, and equals what is wanted.": {"given": slice(1, None)},
    "What is given keeps the last column, after which nothing is wanted.": {"given": slice(None)},
}


def check_shift(yours: Code) -> list[str]:
    targets = [[1, 7, 2]], [[1, 4, 5, 6, 2], [1, 8, 2, 0, 0]], [[1, 2]] * 3
    return compare(yours, shift, [{"target": tensor(ids)} for ids in targets], SHIFT)


def loss(logits: Tensor, target: Tensor, smoothing: float, /, **slip: Any) -> Tensor:
    log_probs = slip.get("log", torch.log_softmax)(logits, slip.get("axis", -1))
    right, real = F.one_hot(target, logits.shape[-1]), target != slip.get("ignored", PAD)
    smoothing = slip.get("smoothing", lambda s: s)(smoothing)
    sharing = slip.get("sharing", torch.ones_like)(right)
    spread = sharing / slip.get("among", lambda sharing: sharing.sum(-1, keepdim=True))(sharing)
    asked = (1 - smoothing * slip.get("taken", 1)) * right + smoothing * spread
    losses = -(asked * log_probs).sum(-1) * real
    return slip.get("mean", lambda losses, real: losses.sum() / real.sum())(losses, real)


LOSS: Mistakes = {
    "Padding is counted as if it were a real token.": {"ignored": -1},
    "Padding is left out of the sum, but still counted in the number that it is divided by.": {
        "mean": lambda losses, real: losses.mean()
    },
    "The losses are summed. The mean over the real tokens is wanted.": {
        "mean": lambda losses, real: losses.sum()
    },
    "The sum is divided by the number of sentences, not of real tokens.": {
        "mean": lambda losses, real: losses.sum() / len(real)
    },
    "It takes each sentence's mean, then the mean of those, so a short sentence's tokens count "
    "for more. Every real token counts equally.": {
        "mean": lambda losses, real: (losses.sum(-1) / real.sum(-1)).mean()
    },
    "The sign is wrong: a loss is minus the log-probability.": {
        "mean": lambda losses, real: -losses.sum() / real.sum()
    },
    "The smoothing's part has the wrong sign. Both parts are minus a log-probability.": {
        "among": lambda sharing: -sharing.sum(-1, keepdim=True)
    },
    "The smoothing is ignored.": {"smoothing": lambda s: 0},
    "The smoothing is always 0.1, whatever is passed.": {"smoothing": lambda s: 0.1},
    "The shares are swapped: the right token keeps 1 - smoothing.": {"smoothing": lambda s: 1 - s},
    "The smoothing is spread over the V - 1 wrong tokens. Here all V share it, the right one "
    "too.": {"sharing": lambda right: 1 - right},
    "The smoothing is spread over V - 2 tokens, without padding and the right one. Here all V "
    "share it.": {"sharing": lambda right: (1 - right) * (torch.arange(right.shape[-1]) != PAD)},
    "Every token gets the whole smoothing, which is not divided by V.": {"among": lambda s: 1},
    "The smoothing is added, but not taken from the right token.": {"taken": 0},
    "The logits are used as if they were log-probabilities: there is no softmax.": {
        "log": lambda x, axis: x
    },
    "Probabilities are used where their logarithms are needed.": {"log": torch.softmax},
    "The softmax is applied twice. F.cross_entropy takes logits, and does its own.": {
        "log": lambda x, axis: x.softmax(axis).log_softmax(axis)
    },
    "The softmax runs over the positions. It must run over the vocabulary, the last axis.": {
        "axis": 1
    },
    "It takes the softmax and then the logarithm, so a tiny probability underflows to 0 and "
    "gives -inf. log_softmax does both at once, safely.": {
        "log": lambda x, axis: x.softmax(axis).log()
    },
}


def loss_cases() -> Iterator[Case]:
    one, two = tensor([[[0.0, 1, 3]]]), tensor([[[0.0, 1, 3], [2, 0, 1]]])
    for logits, target, smoothing in [
        (one, [[2]], 0.0),
        (one, [[2]], 0.3),
        (two, [[2, 1]], 0.0),
        (two, [[2, 0]], 0.1),
        (numbers(2, 2, 4), [[3, 2], [2, 0]], 0.1),
        (tensor([[[0.0, 200, 1]]]), [[2]], 0.1),
        (numbers(2, 2, 4), [[3, 2], [0, 0]], 0.5),
        (3 * numbers(3, 4, 11), [[5, 10, 3, 2], [1, 2, 0, 0], [7, 7, 2, 0]], 0.2),
    ]:
        yield {"logits": logits, "target": tensor(target), "smoothing": smoothing}


def check_loss(yours: Code) -> list[str]:
    cases = list(loss_cases())
    compare(yours, loss, cases, LOSS)
    compare_gradients(yours, loss, cases[-1])
    return []


def rate(step: int, d_model: int, warmup: int, /, pick: Code = min, **slip: Any) -> float:
    step, warmup = step + slip.get("ahead", 0), slip.get("warmup", warmup)
    falling, rising = step ** slip.get("fall", -0.5), step * warmup ** slip.get("rise", -1.5)
    if "steep" in slip and step < warmup:
        falling = rising = rising * warmup
    return slip.get("d_model", d_model) ** slip.get("width", -0.5) * pick(falling, rising)


RATE: Mistakes = {
    "It takes the larger of the two terms (max). The smaller one applies.": {"pick": max},
    "There is no warm-up: the rate falls from the first step.": {"pick": lambda fall, rise: fall},
    "The rate rises for ever, with no decay after the warm-up.": {"pick": lambda fall, rise: rise},
    "It is off by one step, as if steps counted from 0. The first is step 1.": {"ahead": 1},
    "The factor for d_model is missing.": {"width": 0},
    "It multiplies by the root of d_model, and must divide by it.": {"width": 0.5},
    "It divides by d_model, with no square root.": {"width": -1},
    "d_model is always 512, whatever is passed.": {"d_model": 512},
    "The warm-up is always 4000 steps, whatever is passed.": {"warmup": 4000},
    **{
        f"The exponent of warmup is {power}, so the two terms do not meet at the peak.": {
            "rise": power
        }
        for power in (-0.5, -1, 1.5)
    },
    "The rise is `warmup` times too steep, so it overshoots the peak and then drops.": {
        "steep": True
    },
    "The decay is 1 / step, with no square root.": {"fall": -1},
}


def check_rate(yours: Code) -> list[str]:
    settings = [(step, 16, 4) for step in (1, 2, 4, 5, 9, 100)] + [(1, 64, 1), (30, 100, 50)]
    settings += [(step, 512, 4000) for step in (1, 3999, 4000, 4001, 100_000, 10_000_000)]
    cases = [{"step": s, "d_model": d_model, "warmup": warmup} for s, d_model, warmup in settings]
    return compare(yours, rate, cases, RATE, 1e-5)
