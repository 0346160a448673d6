"""The pieces that are classes. Each is built afresh, given random weights, and then compared."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn, tensor

from transformer.common.modes import evaluating
from transformer.common.special import PAD, START
from transformer.data.batching import pad
from transformer.model.layers import Memory
from transformer.model.masks import causal_mask, padding_mask
from transformer.workbook import functions, reference
from transformer.workbook.comparing import (
    Case,
    Code,
    Mistakes,
    call,
    compare,
    compare_gradients,
    difference,
    guarded,
)
from transformer.workbook.diagnosis import Failure
from transformer.workbook.functions import numbers
from transformer.workbook.reference import Reference
from transformer.workbook.weights import bundled, matched, plain_name, weights_of

SIZES = [  # all differ, so that no size can be written into the code or passed for another
    {"vocab_size": 9, "d_model": 8, "n_heads": 2, "n_layers": 1, "d_ff": 12, "dropout": 0.3},
    {"vocab_size": 13, "d_model": 24, "n_heads": 3, "n_layers": 2, "d_ff": 10, "dropout": 0.0},
]
ARGUMENTS = {
    "multi_head": "d_model n_heads",
    "feed_forward": "d_model d_ff",
    "norm": "d_model",
    "residual": "d_model dropout",
    "embeddings": "vocab_size d_model",
    "encoder_layer": "d_model n_heads d_ff dropout",
    "decoder_layer": "d_model n_heads d_ff dropout",
    "model": "vocab_size d_model n_heads n_layers d_ff dropout",
}
# A reader may come to a piece without having checked its parts.
IN_A_LAYER = reference.LAYER | reference.MULTI_HEAD | reference.FEED_FORWARD | reference.RESIDUAL
IN_THE_MODEL = reference.MODEL | IN_A_LAYER | reference.EMBEDDINGS | functions.POSITIONS
MISTAKES: dict[str, Mistakes] = {
    "multi_head": reference.MULTI_HEAD,
    "feed_forward": reference.FEED_FORWARD,
    "norm": functions.LAYER_NORM,
    "residual": reference.RESIDUAL | functions.LAYER_NORM,
    "encoder_layer": IN_A_LAYER | functions.LAYER_NORM,
    "decoder_layer": IN_A_LAYER | functions.LAYER_NORM,
    "model": IN_THE_MODEL | functions.LAYER_NORM,
}
SOURCES = [[4, 2]], [[4, 5, 2]], [[4, 5, 6, 7, 2], [8, 2, 0, 0, 0], [3, 6, 2, 0, 0]]
TARGETS = [[1]], [[1, 6]], [[1, 8, 0, 0], [1, 5, 4, 7], [1, 3, 3, 0]]


def shapes(piece: str, sizes: dict[str, Any]) -> dict[str, tuple[int, ...]]:
    """The names and shapes of a piece's weights."""
    d, d_ff = sizes["d_model"], sizes["d_ff"]
    feed_forward = {"w_1.weight": (d_ff, d), "w_1.bias": (d_ff,), "w_2.weight": (d, d_ff)}
    own: dict[str, dict[str, Any]] = {
        "multi_head": {f"w_{name}.weight": (d, d) for name in "qkvo"},
        "feed_forward": feed_forward | {"w_2.bias": (d,)},
        "norm": {"gain": (d,), "bias": (d,)},
        "embeddings": {"table": (sizes["vocab_size"], d)},
    }
    layer = {"self_attention": "multi_head", "feed_forward": "feed_forward"}
    layer |= {"around_self": "residual", "around_feed_forward": "residual"}
    stacks = product(("encoder", "decoder"), range(sizes["n_layers"]))
    parts = {
        "residual": {"norm": "norm"},
        "encoder_layer": layer,
        "decoder_layer": layer | {"cross_attention": "multi_head", "around_cross": "residual"},
        "model": {"embeddings": "embeddings"} | {f"{s}.{n}": f"{s}_layer" for s, n in stacks},
    }
    return own.get(piece) or {
        f"{at}.{name}": shape
        for at, part in parts[piece].items()
        for name, shape in shapes(part, sizes).items()
    }


def cases(piece: str, d_model: int) -> Iterator[Case]:
    """Inputs for a piece's `forward`, made from the shapes of three batches of ids."""
    for source, target in zip(map(tensor, SOURCES), map(tensor, TARGETS), strict=True):
        x, states = numbers(*target.shape, d_model), numbers(*source.shape, d_model)
        real, earlier = padding_mask(source), causal_mask(target.shape[1])
        if piece == "multi_head":
            yield {"x": x, "context": numbers(*x.shape), "mask": earlier}
        if piece == "norm":
            yield from (
                {"x": x / n} for n in (300, torch.inf)
            )  # small enough for epsilon to matter
        own: dict[str, Case] = {
            "multi_head": {"x": x, "context": states, "mask": real},
            "residual": {"x": x, "sublayer": torch.square},
            "encoder_layer": {"x": states, "mask": real},
            "decoder_layer": {"x": x, "memory": Memory(states, real), "mask": earlier},
            "model": {"source": source, "target": target},
        }
        yield own.get(piece, {"x": x})


def build(piece: str, yours: Code, sizes: dict[str, Any]) -> tuple[Any, dict[str, Tensor]]:
    """A new module in evaluation mode, and its weights, which are all made to differ."""
    if isinstance(yours, nn.Module):
        raise Failure("Pass the class itself, with no brackets: the check builds several sizes.")
    arguments = {name: sizes[name] for name in ARGUMENTS[piece].split()}
    module = call(yours, arguments)
    if not isinstance(module, nn.Module):
        raise Failure(f"It must be a subclass of nn.Module that takes ({', '.join(arguments)}).")
    weights = matched(module, shapes(piece, sizes))
    for name, weight in weights.items():
        _check_first_values(name, weight)
        scale = weight.shape[-1] ** -0.5 if weight.dim() > 1 else 0.3
        weight.data = torch.randn(weight.shape) * scale + name.endswith("gain")
    return module.eval(), weights


def _check_first_values(name: str, weight: Tensor) -> None:
    if not weight.requires_grad:
        raise Failure(f"{name} has requires_grad=False, so it would never be trained.")
    if name in ("gain", "bias") and not (weight == (name == "gain")).all():
        raise Failure("A new norm must start with a gain of ones and a bias of zeros.")
    if name == "table" and not 0.6 < (length := weight.norm(dim=1).mean().item()) < 1.5:
        raise Failure(
            f"The rows of a new table have a length of about {length:.2g}, and should have about "
            "1: random numbers with a standard deviation of 1 / sqrt(d_model)."
        )


def right(method: str, weights: dict[str, Tensor], n_heads: int = 1) -> Code:
    def run(*inputs: Any, n_heads: int = n_heads, **slip: Any) -> Tensor:
        return getattr(Reference(weights, n_heads, **slip), method)(*inputs)

    return run


def check_module(piece: str, yours: Code) -> list[str]:
    for sizes in SIZES:
        module, weights = build(piece, yours, sizes)
        tried = list(cases(piece, int(sizes["d_model"])))
        wanted = right(piece, weights, int(sizes["n_heads"]))
        run = partial(real_logits, module) if piece == "model" else module
        try:
            if _varies(run, tried[-1]):
                raise Failure(
                    "Dropout is left on after eval(): the same input gives different outputs. "
                    "An nn.Dropout must be made in __init__, and F.dropout needs self.training."
                )
            if piece == "model":
                compare_models(module, weights, int(sizes["n_heads"]), tried, 2e-4)
            else:
                compare(run, wanted, tried, MISTAKES[piece], together=1 + (len(weights) < 5))
        except Failure as failure:
            built = ", ".join(f"{name}={sizes[name]}" for name in ARGUMENTS[piece].split())
            failure.example = f"It was built with {built}, and random weights.\n{failure.example}"
            raise
        compare_gradients(run, wanted, tried[-1], list(weights.values()))
        if "dropout" in ARGUMENTS[piece]:
            _check_dropout(piece, module.train(), weights, tried[-1], sizes["dropout"])
    return []


def check_embeddings(yours: Code) -> list[str]:
    for sizes in SIZES:
        module, weights = build("embeddings", yours, sizes)
        ids = [{"ids": tensor(ids)} for ids in TARGETS]
        vectors = list(cases("embeddings", int(sizes["d_model"])))
        for run, method, tried in [
            (module, "look_up", ids),
            (lambda x, module=module: module.logits(x), "logits", vectors),
        ]:
            compare(run, right(method, weights), tried, reference.EMBEDDINGS)
            real = {"ids": tensor(SOURCES[1])} if method == "look_up" else tried[-1]
            compare_gradients(run, right(method, weights), real, list(weights.values()))
    return []


def real_logits(model: Code, source: Tensor, target: Tensor) -> Any:
    """The logits, with zeros at the target's padding, as the reference gives them."""
    logits = model(source, target)
    fits = isinstance(logits, Tensor) and logits.shape[:-1] == target.shape
    return logits.masked_fill((target == PAD)[..., None], 0) if fits else logits


def compare_models(
    model: Any, weights: dict[str, Tensor], n_heads: int, tried: list[Case], tolerance: float
) -> None:
    """Compare the logits and, if they differ, say at which sub-layer the two models part."""

    def halves(source: Tensor, target: Tensor) -> Any:
        return real_logits(lambda s, t: model.decode(t, model.encode(s)), source, target)

    wanted = right("model", weights, n_heads)
    with torch.no_grad():
        try:
            compare(partial(real_logits, model), wanted, tried, MISTAKES["model"], tolerance, 1)
        except Failure as failure:
            place = _first_difference(model, Reference(weights, n_heads), tried[-1], tolerance)
            failure.args += (place,) * bool(place)
            raise
        compare(halves, wanted, tried[-1:], {}, tolerance)


def _watch(model: nn.Module, case: Case) -> dict[str, tuple[nn.Module, tuple, dict, Any]]:
    """Each part of the model that a pass calls, with its arguments and its output."""
    calls = {}

    def note(name: str, *call: Any) -> None:
        calls[plain_name(name)] = call

    with ExitStack() as stack:
        for name, part in model.named_modules():
            stack.enter_context(part.register_forward_hook(partial(note, name), with_kwargs=True))
        call(model, case)
    return calls


def _first_difference(model: nn.Module, ours: Reference, case: Case, tolerance: float) -> str:
    try:
        calls = _watch(model, case)
    except Failure:
        return ""
    ours.model(*case.values())
    for name, wanted in ours.states.items():
        inside = "." in name  # or else it is what a stack's first layer is given
        if (made := calls.get(name if inside else f"{name}.0")) is None or not made[1]:
            return f"{name} is never called." if inside and made is None else ""
        found = made[3] if inside else made[1][0]
        real = case["source" if name.startswith("encoder") else "target"] != PAD
        if getattr(found, "shape", None) == wanted.shape:
            found, wanted = found[real], wanted[real]
        if difference(found, wanted, tolerance):
            if not inside:
                return f"The first thing that differs is the {name}'s input, before any sub-layer."
            return f"The first sub-layer that differs is {name.replace('around_', '')}."
    return "Every sub-layer's output is right, so look at what follows the last one."


def _varies(run: Code, case: Case) -> bool:
    with torch.no_grad():
        try:
            first, second = call(run, case), call(run, case)
        except Failure:
            return False  # the comparison will meet it again, on a smaller input
    return isinstance(first, Tensor) and bool(difference(second, first, 1e-6))


def _check_dropout(
    piece: str, module: Any, weights: dict[str, Tensor], case: Case, rate: float
) -> None:
    """The module is in training mode, and is thrown away afterwards."""
    if not rate:
        if _varies(module, case):
            raise Failure("It drops numbers even with dropout=0. Use the rate that is passed in.")
    elif piece == "residual":
        _check_what_is_dropped(module, Reference(weights), rate)
    elif piece == "model":
        for name, (layer, inputs, keywords, _) in _watch(module, case).items():
            if not name.endswith("coder.0"):
                continue
            x = next(
                x for x in (*inputs, *keywords.values()) if isinstance(x, Tensor) and x.dim() == 3
            )
            if not (x[..., 1::2] == 0).any():  # a cosine added after the dropout leaves no zero
                side = "source" if name == "encoder.0" else "target"
                raise Failure(f"The {side} has no dropout on the sum of embeddings and positions.")
            if not _varies(partial(layer, *inputs, **keywords), {}):
                raise Failure(f"{name} has no dropout in training. Pass the rate on to the layers.")
    else:
        # With every other sub-layer's output at zero, only this one's dropout can show.
        outputs = {n: w.data for n, w in weights.items() if "w_o" in n or "w_2" in n}
        for sublayer in dict.fromkeys(name.split(".")[0] for name in outputs):
            for name, values in outputs.items():
                weights[name].data = values * name.startswith(sublayer)
            if not _varies(module, case):
                raise Failure(f"The wrapper of {sublayer} has no dropout. Pass the rate on to it.")


def _check_what_is_dropped(module: nn.Module, ours: Reference, rate: float) -> None:
    """Each output must be one of those that some choice of dropped features would give."""
    d_model = len(ours.weights["norm.gain"])
    x, change = torch.randn(1, 1, d_model), 1 + torch.rand(d_model)
    kept = tensor(list(product((0.0, 1.0), repeat=d_model)))

    def sublayer(given: Tensor) -> Tensor:
        if not (given == x).all():
            raise Failure("Dropout acts on the sub-layer's input, and must act on its output.")
        return change.repeat(1, 300, 1)

    with guarded():
        found = module(x.repeat(1, 300, 1), sublayer)[0]
    if difference(found, ours.residual(x, lambda x: change)[0].expand_as(found), 1e-4) == "":
        raise Failure("There is no dropout in training.")
    # What is kept is scaled to suit the rate, so another rate gives other outputs.
    for used in rate, 0.1, 0.2, 0.5, 1 - rate, 0:
        possible = ours.residual(x, lambda x, used=used: change * kept / (1 - used))[0]
        gaps, choices = (found[:, None] - possible).abs().amax(-1).min(-1)
        if gaps.max() <= 1e-3:
            break
    else:
        raise Failure(
            "Dropout is in the wrong place, or has the wrong rate. It acts on the sub-layer's "
            "output alone, before the input is added, at the rate that is passed in."
        )
    if not used:
        raise Failure("Dropout does not scale up what it keeps, so training sees smaller numbers.")
    if used != rate:
        raise Failure(f"With dropout={rate} it drops a share of about {used:.1f}.")
    if abs((share := 1 - kept[choices].mean().item()) - rate) > 0.05:
        raise Failure(f"With dropout={rate} it drops a share of about {share:.1f}.")


def check_pretrained(yours: Code) -> list[str]:
    """A right sentence proves little, so this compares every logit of a padded batch."""
    model = yours if isinstance(yours, nn.Module) else call(yours, {})
    if not isinstance(model, nn.Module):
        raise Failure(f"It must return your model, and returned {model!r:.60}.")
    translator = bundled()
    stored = weights_of(translator.model)
    weights = matched(model, {name: weight.shape for name, weight in stored.items()})
    if any(difference(weights[name], stored[name], 1e-6) for name in stored):
        raise Failure("The model does not hold the bundled weights. Call load_weights on it.")
    english = "Two dogs are running through the deep snow.", "A man is cooking."
    german = "Zwei Hunde rennen durch den tiefen Schnee.", "Ein Mann kocht."
    source = pad([translator.source_ids(text) for text in english])
    target = pad([[START, *translator.vocabulary.encode(text)] for text in german])
    # Each usual mistake is tried on the first case that fails, so a small one saves time.
    small = {"source": source[:, [0, 1, -1]], "target": target[:, :2]}
    with evaluating(model):
        n_heads = translator.model.config.n_heads
        compare_models(model, stored, n_heads, [small, {"source": source, "target": target}], 2e-3)
    count = int((target != PAD).sum()) * len(stored["embeddings.table"])
    return [f"All {count:,} logits of a padded batch agree with the bundled translator's."]
