"""Multi30k for a study that trains a translator of its own. The test split is not read."""

import random
from functools import cache
from typing import cast

from torch import nn

from experiments.pronouncing import Pairs, Words
from transformer import END, Translator, Vocabulary, beam_search, load_task, pad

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


def translate(
    model: nn.Module, pairs: Pairs, quick: bool, beam_size: int = 4, alpha: float = 0.6
) -> list[str]:
    """Any model's output for each source, by default with the paper's beam and penalty."""
    vocabulary, limit = captions(quick).vocabulary, 2 if quick else MAX_LENGTH
    rows = [[*vocabulary.encode(source), END] for source, _ in pairs]
    order, outputs = sorted(range(len(rows)), key=lambda n: len(rows[n])), {}
    for start in range(0, len(order), AT_ONCE):
        group = order[start : start + AT_ONCE]
        source = pad([rows[n] for n in group])
        cap = min(limit, 2 * source.shape[1])
        for n, found in zip(group, beam_search(model, source, beam_size, alpha, cap), strict=True):
            outputs[n] = vocabulary.decode(found.tokens)
    return [outputs[n] for n in range(len(rows))]
