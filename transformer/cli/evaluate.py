"""`transformer evaluate`."""

import json
from argparse import Namespace

from transformer.cli.console import say
from transformer.cli.inputs import open_data, open_model
from transformer.cli.translate import translate_quietly
from transformer.common.special import UNKNOWN
from transformer.data.metrics import evaluate
from transformer.data.tasks import Task
from transformer.pipeline.translator import Translator

BLOCK = 500  # texts between two updates of the progress bar

Scores = dict[str, float | str]


def run(arguments: Namespace) -> None:
    """Score a task's split, or all the pairs in the user's files."""
    data, translator = open_data(arguments), open_model(arguments)
    if isinstance(data, Task):
        split = arguments.split or "validation"
        pairs = getattr(data, split)
        scores = {"split": split, **score(translator, pairs, data.measure, arguments.beam)}
    else:
        scores = score(translator, data, "bleu", arguments.beam)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print_scores(scores)


def score(
    translator: Translator, pairs: list[tuple[str, str]], measure: str, beam_size: int = 4
) -> Scores:
    """The measure's scores. A source that is too long is refused before any is translated."""
    from tqdm import tqdm

    unknown = sum(
        UNKNOWN in translator.source_ids(source, f"the source of pair {number:,} ({source:.30}...)")
        for number, (source, _) in enumerate(pairs, 1)
    )
    if unknown:
        say(f"warning: {unknown:,} of {len(pairs):,} sources hold tokens the model never saw")

    def translate(texts: list[str]) -> list[str]:
        outputs: list[str] = []
        with tqdm(total=len(texts), desc="scoring", unit="text", leave=False, disable=None) as bar:
            for start in range(0, len(texts), BLOCK):
                outputs += translate_quietly(translator, texts[start : start + BLOCK], beam_size)
                bar.update(len(outputs) - start)
        return outputs

    return {"pairs": len(pairs), "beam": beam_size, **evaluate(translate, pairs, measure)}


def print_scores(scores: Scores) -> None:
    """A line for each, with its signature beside it."""
    for name, value in scores.items():
        if not name.endswith("_signature"):
            shown = f"{value:.2f}" if isinstance(value, float) else value
            print(f"{name:<15}{shown:>10}  {scores.get(f'{name}_signature', '')}".rstrip())
