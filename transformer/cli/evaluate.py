"""`transformer evaluate`."""

import json
from argparse import Namespace
from functools import partial

from transformer.cli.console import put
from transformer.cli.inputs import open_data, open_model
from transformer.data.metrics import evaluate
from transformer.data.tasks import Task
from transformer.pipeline.translator import Translator

Scores = dict[str, float | str]


def run(arguments: Namespace) -> None:
    """Score a task's split, or all the pairs in the user's files."""
    translator = open_model(arguments)
    arguments.verbatim = translator.vocabulary.verbatim or None
    data = open_data(arguments)
    if isinstance(data, Task):
        split = arguments.split or "validation"
        pairs = getattr(data, split)
        scores = {"split": split, **score(translator, pairs, data.measure, arguments.beam)}
    else:
        scores = score(translator, data, "bleu", arguments.beam)
    if arguments.json:
        put(json.dumps(scores))
    else:
        print_scores(scores)


def score(
    translator: Translator, pairs: list[tuple[str, str]], measure: str, beam_size: int = 4
) -> Scores:
    """The measure's scores. A source that is too long is refused before any is translated."""
    for number, (source, _) in enumerate(pairs, 1):
        translator.source_ids(source, f"the source of pair {number:,} ({source:.30}...)")
    translate = partial(translator.translate, beam_size=beam_size, progress=True)
    scores = evaluate(translate, pairs, measure, verbatim=translator.vocabulary.verbatim)
    return {"pairs": len(pairs), "sources": len(dict(pairs)), "beam": beam_size, **scores}


def print_scores(scores: Scores) -> None:
    """A line for each, with its signature beside it."""
    for name, value in scores.items():
        if not name.endswith("_signature"):
            shown = f"{value:.2f}" if isinstance(value, float) else value
            put(f"{name:<15}{shown:>10}  {scores.get(f'{name}_signature', '')}".rstrip())
