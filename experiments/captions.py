"""What the studies that train many translators share. Multi30k's test split is not read.

They are meant for a GPU. A small model leaves most of one idle, so several runs can share it.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from typing import Any, cast

import torch
from torch import nn

from experiments.pronouncing import Pairs, Words
from experiments.record import argument_parser
from transformer import END, Batches, Translator, Vocabulary, beam_search, load_task, pad
from transformer.common.devices import choose_device
from transformer.decoding.any_model import device_of

SEARCH_PAIRS, MAX_LENGTH, AT_ONCE = 1000, 80, 256


@cache
def captions(quick: bool) -> Words:
    """The training split less some pairs for a search, and the validation split to score on."""
    task = load_task("multi30k")
    pairs = random.Random(0).sample(task.train, len(task.train))
    parts = pairs[SEARCH_PAIRS:], pairs[:SEARCH_PAIRS], task.validation
    train, search, scored = (part[: 2 if quick else None] for part in parts)
    vocabulary = cast(Vocabulary, Translator.pretrained("en-de").vocabulary)
    return Words(train, search, scored, vocabulary)


@cache
def batches(tokens: int, seed: int, quick: bool) -> Batches:
    data = captions(quick)
    return Batches(data.train, data.vocabulary, tokens, seed)


def translate(
    model: nn.Module, pairs: Pairs, quick: bool, beam_size: int = 4, alpha: float = 0.6
) -> list[str]:
    """Any model's output for each source, by default with the paper's beam and penalty."""
    vocabulary, limit = captions(quick).vocabulary, 2 if quick else MAX_LENGTH
    rows = [[*vocabulary.encode(source), END] for source, _ in pairs]
    order, outputs = sorted(range(len(rows)), key=lambda n: len(rows[n])), {}
    for start in range(0, len(order), AT_ONCE):
        group = order[start : start + AT_ONCE]
        source = pad([rows[n] for n in group]).to(device_of(model))
        cap = min(limit, 2 * source.shape[1])
        for n, found in zip(group, beam_search(model, source, beam_size, alpha, cap), strict=True):
            outputs[n] = vocabulary.decode(found.tokens)
    return [outputs[n] for n in range(len(rows))]


def device() -> torch.device:
    """The GPU if there is one. Its products then round their inputs, alike for every model."""
    chosen = choose_device()
    if chosen.type == "cuda":
        torch.set_float32_matmul_precision("high")
    return chosen


def options(description: str | None) -> argparse.Namespace:
    parser = argument_parser(description)
    parser.add_argument("--workers", type=int, default=1, help="runs at a time")
    found = parser.parse_args()
    if found.workers < 1:
        parser.error(f"--workers must be at least 1, not {found.workers}")
    return found


@contextmanager
def mapping(workers: int) -> Iterator[Callable[[Callable[..., Any], Sequence[Any]], list[Any]]]:
    """A function that calls another with each tuple of arguments, in `workers` processes."""
    if workers == 1:
        yield lambda function, jobs: [function(*job) for job in jobs]
        return
    with ProcessPoolExecutor(workers, get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        yield lambda function, jobs: list(pool.map(function, *zip(*jobs, strict=True)))
