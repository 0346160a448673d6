"""Train one small model on a toy task and score it: the step that most comparisons repeat."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache, partial
from typing import Any

import torch

from experiments.record import by_score, cached
from transformer import (
    END,
    START,
    Batches,
    Config,
    Task,
    TrainConfig,
    Transformer,
    Vocabulary,
    cross_entropy,
    greedy_decode,
    load_task,
    pad,
    train,
)

SEEDS = (0, 1, 2)
MODEL: dict[str, Any] = {"d_model": 32, "n_heads": 4, "n_layers": 1, "d_ff": 64, "dropout": 0.0}
RECIPE: dict[str, Any] = {
    "steps": 300,
    "peak_rate": 0.01,
    "warmup": 40,
    "decay": "linear",
    "smoothing": 0.0,
}
BATCH_TOKENS = 256
CURVE_POINTS = 30


@cache
def prepare(name: str) -> tuple[Task, Vocabulary]:
    """A toy task and its characters."""
    task = load_task(name)
    return task, Vocabulary.learn(task.train)


@cache
def batches(name: str, tokens: int, seed: int) -> Batches:
    """A toy task's training batches."""
    task, vocabulary = prepare(name)
    return Batches(task.train, vocabulary, tokens, seed)


def mixed_batches(
    pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary, size: int, seed: int
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Endless batches of `size` pairs, drawn without regard to length, so that each has padding."""
    rng = random.Random(seed)
    while True:
        drawn = rng.sample(pairs, size)
        yield (
            pad([[*vocabulary.encode(source), END] for source, _ in drawn]),
            pad([[START, *vocabulary.encode_target(target), END] for _, target in drawn]),
        )


def fit(
    task: str, seed: int, *, batch_tokens: int = BATCH_TOKENS, **settings: Any
) -> tuple[Transformer, list[float]]:
    """A trained model and its loss at each step. Keywords are fields of Config or TrainConfig.

    A run whose loss stops being a number ends there, with a last loss of NaN.
    """
    recipe = {f.name: settings.pop(f.name) for f in fields(TrainConfig) if f.name in settings}
    torch.manual_seed(seed)
    model = Transformer(Config(len(prepare(task)[1]), **(MODEL | settings)))
    losses = []
    try:
        for step in train(model, batches(task, batch_tokens, seed), TrainConfig(**RECIPE | recipe)):
            losses.append(step.loss)
    except FloatingPointError:
        losses.append(torch.nan)
    return model, losses


def exact_match(
    model: Transformer, vocabulary: Vocabulary, pairs: Sequence[tuple[str, str]]
) -> float:
    """The percentage of pairs for which greedy decoding writes the target and then stops."""
    source = pad([[*vocabulary.encode(text), END] for text, _ in pairs])
    targets = [vocabulary.encode_target(text) for _, text in pairs]
    outputs = greedy_decode(model, source, max(map(len, targets)) + 1)
    right = sum(o.finished and o.tokens == t for o, t in zip(outputs, targets, strict=True))
    return round(100 * right / len(pairs), 2)


def run(task: str, seed: int, **settings: Any) -> dict[str, Any]:
    """`fit`, then the validation `exact` match and `loss`, and a short training `curve`."""
    model, losses = fit(task, seed, **settings)
    data, vocabulary = prepare(task)
    curve = [round(float(part.mean()), 4) for part in torch.tensor(losses).chunk(CURVE_POINTS)]
    loss = cross_entropy(model, Batches(data.validation, vocabulary).epoch())
    exact = exact_match(model, vocabulary, data.validation) if loss < torch.inf else 0.0
    return {"exact": exact, "loss": round(loss, 4), "curve": curve}


def over_seeds(
    name: str, task: str, *, seeds: Iterable[int] = SEEDS, quick: bool = False, **settings: Any
) -> dict[str, list[Any]]:
    """`run` for each seed, resumable under runs/NAME/: a list per score, an entry per seed.

    A quick run makes two steps with one seed.
    """
    settings = MODEL | RECIPE | {"batch_tokens": BATCH_TOKENS} | settings
    if quick:
        seeds, settings = SEEDS[:1], settings | {"steps": 2}
    runs = [
        cached(name, [task, seed, settings], partial(run, task, seed, **settings), quick=quick)
        for seed in seeds
    ]
    return by_score(runs)
