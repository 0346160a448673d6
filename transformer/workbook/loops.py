"""The pieces that drive a model: training and decoding. Each is given a small stand-in."""

import random
from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn, tensor

from transformer.common.modes import evaluating
from transformer.common.special import END, PAD, START, UNKNOWN
from transformer.data.batching import pad
from transformer.decoding.beam import length_penalty
from transformer.model.layers import Memory
from transformer.model.masks import padding_mask
from transformer.workbook import functions, modules, reference
from transformer.workbook.comparing import Code, Mistakes, call, compare, difference, show
from transformer.workbook.diagnosis import Failure
from transformer.workbook.forms import solutions

V = 8


class Runaway(BaseException):
    """Breaks out of a loop that would never end, past any `except Exception`."""


class StandIn(nn.Module):
    """A model that notes how it is used."""

    calls = 0
    modes: frozenset[bool] = frozenset()

    def used(self) -> None:
        self.calls, self.modes = self.calls + 1, self.modes | {self.training}
        if self.calls > 200:
            raise Runaway


class Learner(StandIn):
    """Logits from a table for the token before, one for the source, and one for Adam's eps."""

    def __init__(self) -> None:
        super().__init__()
        self.tables = nn.Parameter(torch.arange(3.0 * V * V).sin().view(3, V, V))

    def encode(self, source: Tensor) -> Memory:
        return Memory(self.tables[1, source], padding_mask(source))

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        self.used()
        faint = 1e-7 * self.tables[2, target]  # eps shows only beside a gradient this small
        return self.tables[0, target] + memory[0].mean(1, keepdim=True) + faint

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.decode(target, self.encode(source))


def train(batches: list, d_model: int, warmup: int, smoothing: float, /, **slip: Any) -> Any:
    """The weights after training a new Learner, and the losses on the way."""
    model, losses = Learner(), []
    settings = {"betas": (0.9, 0.98), "eps": 1e-9}
    settings = {name: value for name, value in settings.items() if name not in slip}
    make = partial(slip.get("make", torch.optim.Adam), **settings)
    optimizer = make(model.parameters())
    for step, (source, target) in enumerate(batches[: slip.get("batches")], start=1):
        optimizer = make(model.parameters()) if "afresh" in slip else optimizer
        if (counted := slip.get("step", lambda step: step)(step)) > 0:
            optimizer.param_groups[0]["lr"] = functions.rate(counted, d_model, warmup)
        given, wanted = functions.shift(target, *slip.get("shift", ()))
        with torch.enable_grad():
            loss = functions.loss(model(source, given), wanted, slip.get("fixed", smoothing))
            if "kept" not in slip:
                optimizer.zero_grad()
            loss.backward()
        if "still" not in slip:
            optimizer.step()
        losses.append(loss.item())
    return model.tables.detach(), tensor(losses)


TRAIN: Mistakes = {
    "The gradients are never cleared, so each update adds up those of all the batches so far. "
    "backward adds to what is there.": {"kept": True},
    "The weights never change. Is backward or step missing, or are the gradients cleared "
    "between the two?": {"still": True},
    "A new optimiser is made at every step, so Adam forgets its running means.": {"afresh": True},
    "The learning rate is never set: it stays at Adam's default.": {"step": lambda step: 0},
    "The learning rate stays at that of step 1.": {"step": lambda step: 1},
    "The learning rate is set after the update, one step late.": {"step": lambda step: step - 1},
    "The learning rate is one step ahead. The first update is step 1.": {"step": lambda s: s + 1},
    "Adam has its default betas. The paper's are (0.9, 0.98).": {"betas": None},
    "Adam has its default eps. The paper's is 1e-9.": {"eps": None},
    "It uses plain gradient descent. The paper uses Adam.": {
        "make": torch.optim.SGD,
        "betas": None,
        "eps": None,
    },
    "It uses AdamW, which by default shrinks the weights too. The paper uses Adam.": {
        "make": torch.optim.AdamW
    },
    "The target is not shifted.": {"shift": (slice(None), slice(None))},
    "What is given and what is wanted are swapped.": {"shift": (slice(1, None), slice(-1))},
    "The logits are scored against what is given, not what is wanted.": {
        "shift": (slice(-1), slice(-1))
    },
    "It stops after the first batch. Is the return inside the loop?": {"batches": 1},
    **{f"The smoothing is always {s}, whatever is passed.": {"fixed": s} for s in (0, 0.1)},
}


def check_train(yours: Code) -> list[str]:
    def batch() -> tuple[Tensor, Tensor]:
        rows = [torch.randint(3, V, (length,)).tolist() for length in (2, 1)]
        return pad([[*row, END] for row in rows]), pad([[START, *row, END] for row in rows])

    def run(batches: list, *settings: Any) -> Any:
        model = Learner().eval()
        losses = yours(model, [(s.clone(), t.clone()) for s, t in batches], *settings)
        losses = list(losses) if isinstance(losses, Iterable) else []
        if False in model.modes:
            raise Failure("The model is not put in training mode, so its dropout would stay off.")
        if any(isinstance(loss, Tensor) and loss.requires_grad for loss in losses):
            raise Failure("The losses are kept as tensors, which hold on to memory. Use .item().")
        return model.tables.detach(), tensor([float(loss) for loss in losses])

    batches = [batch() for _ in range(12)]
    cases = [
        {"batches": batches[:count], "d_model": d_model, "warmup": warmup, "smoothing": smoothing}
        for count, d_model, warmup, smoothing in [(1, 16, 4, 0.2), (2, 16, 4, 0.2), (12, 9, 3, 0.0)]
    ]
    for part, what in enumerate(["the weights afterwards", "the list of losses that it returns"]):
        try:
            compare(
                lambda *inputs, part=part: run(*inputs)[part],
                lambda *inputs, part=part, **slip: train(*inputs, **slip)[part],
                cases,
                {} if part else TRAIN,
            )
        except Failure as failure:
            if "It gave" in failure.example:
                failure.example = f"It trained a stand-in model. Below: {what}.\n{failure.example}"
            raise
    return []


class Writer(StandIn):
    """A model with `encode` and `decode`, whose logits follow from a rule."""

    def __init__(self, rule: Code) -> None:
        super().__init__()
        self.rule = rule

    def encode(self, source: Tensor) -> Memory:
        return Memory(source[..., None].float(), padding_mask(source))

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        self.used()
        if not isinstance(target, Tensor) or target.dim() != 2 or target.is_floating_point():
            raise Failure(f"decode takes a tensor of ids of shape (B, T), and got {show(target)}.")
        if not isinstance(memory, tuple | list):
            raise Failure("decode takes as its memory the whole pair that encode returns.")
        source = tuple(memory[0][0, :, 0].long().tolist())
        rows = [tuple(row) for row in target.tolist()]
        return tensor([[self.rule(source, row[: n + 1]) for n in range(len(row))] for row in rows])

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.decode(target, self.encode(source))


def echo(source: tuple[int, ...], so_far: tuple[int, ...]) -> list[float]:
    """Just prefer the source's next token, or the unknown token once the copy has gone wrong."""
    copy = (START, *source, UNKNOWN)
    best = copy[len(so_far)] if so_far == copy[: min(len(so_far), len(copy) - 1)] else UNKNOWN
    return [-30.0, -30.0] + [0.5 * (token == best) - 0.01 * token for token in range(2, V)]


@cache
def whim(source: tuple[int, ...], so_far: tuple[int, ...]) -> list[float]:
    """Logits that are random, but the same each time, and whose sum is far from constant."""
    draw = random.Random(f"{source} {so_far}")
    offset, lean = draw.gauss(0, 2), [len(so_far) / 2 - 1] + [0] * (V - 3)
    return [-30.0, -30.0] + [offset + more + draw.gauss(0, 2) for more in lean]


def greedy(source: Tensor, max_length: int, **slip: Any) -> list[int]:
    ids = [slip.get("opens", START)]
    while len(ids) <= max_length + slip.get("more", 0) and (ids[-1] != END or "on" in slip):
        logits = echo(tuple(source[0].tolist()), tuple(ids[slip.get("seen", slice(None))]))
        ids.append(logits.index(slip.get("pick", max)(logits)))
    return _trimmed(ids, slip)


def _trimmed(ids: Any, slip: dict[str, Any]) -> list[int]:
    cut = ids[-1] == END and not {"end", "on"} & slip.keys() or "always_cut" in slip
    return list(ids["start" not in slip : len(ids) - cut - ("lost" in slip)])


ENDS: Mistakes = {
    "The start token is left in the result.": {"start": True},
    "The end token is left in the result.": {"end": True},
    "The last token is dropped even when it is not the end token.": {"always_cut": True},
    "The last token that it writes is lost, though it is not the end token.": {"lost": True},
    "It writes one token more than max_length.": {"more": 1},
    "It stops one token short of max_length. The start token does not count.": {"more": -1},
}
GREEDY: Mistakes = ENDS | {
    "It does not stop at the end token.": {"on": True},
    "It reads the logits of the first position. Only the last is news.": {"seen": slice(1)},
    "The decoder is given only the newest token. With no cache it needs them all.": {
        "seen": slice(-1, None)
    },
    "It begins with id 0, which is padding. The start token is 1.": {"opens": PAD},
    "It takes the least likely token.": {"pick": min},
}


def beam_search(source: Tensor, size: int, alpha: float, max_length: int, **slip: Any) -> list[int]:
    live, results = [(0.0, (START,))], list[tuple[float, Any]]()
    while live and not (results and "first" in slip):
        candidates = [
            (total * slip.get("memory", 1) + log_p, (*ids, token))
            for total, ids in live
            for logits in [tensor(whim(tuple(source[0].tolist()), ids))]
            for token, log_p in enumerate(slip.get("log", torch.log_softmax)(logits, 0).tolist())
        ]
        live = []
        for total, ids in sorted(candidates, reverse=True)[: slip.get("beam", size)]:
            if ids[-1] == END or len(ids) > max_length + slip.get("more", 0):
                length = len(ids) - 1 + slip.get("counted", lambda ids: 0)(ids)
                penalty = slip.get("form", length_penalty)(length, alpha * slip.get("penalty", 1))
                results.append((total / penalty, ids))
            else:
                live.append((total, ids))  # type: ignore[arg-type]
    return _trimmed(slip.get("pick", max)(results)[1], slip)


BEAM: Mistakes = ENDS | {
    "There is no length penalty.": {"penalty": 0},
    "It multiplies by the length penalty, and must divide by it.": {"penalty": -1},
    "The length in the penalty counts the start token.": {"counted": lambda ids: 1},
    "The length in the penalty does not count the end token.": {
        "counted": lambda ids: -(ids[-1] == END)
    },
    "The penalty is length ** alpha, without the 5 and the 6.": {"form": pow},
    "It returns the result with the lowest score. The best has the highest.": {"pick": min},
    "It keeps one beginning alive, whatever the beam size: that is greedy decoding.": {"beam": 1},
    "It stops at the first output that ends. A live one may still overtake it.": {"first": True},
    "Candidates are ranked by their last token alone, not by their total.": {"memory": 0},
    "It adds up logits, which are not log-probabilities.": {"log": lambda x, axis: x},
    "It adds up probabilities, and must add their logarithms.": {"log": torch.softmax},
}


def _writing(yours: Code, rule: Code) -> Code:
    def run(*inputs: Any) -> Any:
        model = Writer(rule)
        ids = yours(model, *inputs)
        if True in model.modes:
            raise Failure(
                "Dropout is left on while decoding: the model is still in training mode. "
                "torch.no_grad() does not change that."
            )
        if isinstance(ids, list | tuple):
            return [x.tolist() if isinstance(x, Tensor) else x for x in ids]
        return ids.tolist() if isinstance(ids, Tensor) else ids

    return run


def check_greedy(yours: Code) -> list[str]:
    tried = [([4, 2], 5), ([2], 5), ([4, 5, 2], 5), ([4, 5, 2], 2), ([4, 2], 2), ([4, 5, 2], 1)]
    tried += [([7, 7, 3, 6, 5, 4, 4, 6, 2], 20), ([5] * 70, 60), ([4], 6)]
    cases = [{"source": tensor([ids]), "max_length": most} for ids, most in tried]
    try:
        return compare(_writing(yours, echo), greedy, cases, GREEDY)
    except Failure as failure:
        if "It gave" in failure.example:
            failure.example = f"The model was a stand-in that copies its source.\n{failure.example}"
        raise


def check_beam_search(yours: Code) -> list[str]:
    settings = [(1, 0.0, 3), (2, 0.0, 3), (2, 1.0, 2), (3, 0.6, 5), (2, 2.0, 6), (4, 1.5, 5)]
    settings += [(6, 0.0, 4)]  # wide enough for an early end to be kept, and then overtaken
    cases = [
        {"source": tensor([[a, b, END]]), "beam_size": size, "alpha": alpha, "max_length": most}
        for size, alpha, most in settings
        for a in (4, 5, 6)
        for b in (4, 5, 6)
    ]
    return compare(_writing(yours, whim), beam_search, cases, BEAM)


def check_cache(yours: Code) -> list[str]:
    """The reader's step runs on our model, which has the parts that the workbook names."""
    projected: Counter[str] = Counter()

    def count(name: str, part: nn.Module, inputs: Any, output: Tensor) -> None:
        projected[name] += output.shape[1]

    def stepwise(model: Any, source: Tensor, target: Tensor) -> Any:
        memory, kept = model.encode(source), dict[Any, Any]()
        projected.clear()
        steps = [yours(model, token, memory, kept) for token in target.split(1, dim=1)]
        fit = all(isinstance(step, Tensor) and step.dim() == 3 for step in steps)
        return torch.cat(steps, dim=1) if fit else steps[0]

    for sizes in modules.SIZES:
        model, weights = modules.build("model", solutions()["Transformer"], sizes)
        for name in "self", "cross":
            keys = model.get_submodule(f"decoder.0.{name}_attention.w_k")
            keys.register_forward_hook(partial(count, name))
        cases = list(modules.cases("model", 1))
        run = partial(modules.real_logits, partial(stepwise, model))
        with torch.no_grad():
            wanted = modules.right("model", weights, int(sizes["n_heads"]))
            compare(run, wanted, cases, reference.CACHE, 2e-4)
        for name, side in ("self", "target"), ("cross", "source"):
            if projected[name] > cases[-1][side].shape[1]:
                raise Failure(
                    f"The logits are right, but the {side}'s keys are made again at every step. "
                    "The cache is there so that no token goes through w_k twice."
                )
    return []


def check_reverser(yours: Code) -> list[str]:
    """Only the result counts here: the steps before have checked how it is reached."""
    model = yours if isinstance(yours, nn.Module) else call(yours, {})
    if not isinstance(model, nn.Module):
        raise Failure(f"It must return your trained model, and returned {model!r:.60}.")
    draw = random.Random("unseen")
    rows = [[draw.randrange(4, 14) for _ in range(draw.randint(3, 5))] for _ in range(100)]
    source, target = pad([[*row, END] for row in rows]), torch.full((len(rows), 1), START)
    with evaluating(model):
        for _ in range(6):
            logits = call(model, {"source": source, "target": target})
            if getattr(logits, "shape", None) != (*target.shape, 14):
                raise Failure(difference(logits, torch.empty(*target.shape, 14), 0))
            target = torch.cat([target, logits[:, -1:].argmax(-1)], dim=1)

    def digits(ids: list[int]) -> str:
        return "".join("_^$?0123456789"[i] for i in ids if i != PAD).partition("$")[0]

    pairs = [(digits(row), digits(ids[1:])) for row, ids in zip(rows, target.tolist(), strict=True)]
    right = sum(text[::-1] == written for text, written in pairs)
    shown = ", ".join(f"{text} gives {written or 'nothing'}" for text, written in pairs[:3])
    result = f"It reverses {right} of 100 random inputs: {shown}."
    if right < 60:
        raise Failure(
            f"{result} A pass needs 60. Do the earlier steps all pass, and the sizes fit?"
        )
    return [result]
