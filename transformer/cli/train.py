"""`transformer train`."""

import heapq
import zlib
from argparse import Namespace
from pathlib import Path

from transformer.cli.console import is_leader, say
from transformer.cli.evaluate import print_scores, score
from transformer.cli.inputs import open_data
from transformer.data.tasks import Task
from transformer.pipeline.fitting import fit
from transformer.pipeline.run import CHECKPOINT
from transformer.pipeline.translator import Translator

OPTIONS = "tokens steps minutes seed batch_tokens accumulate device out resume overwrite".split()

Pairs = list[tuple[str, str]]


def run(arguments: Namespace) -> None:
    """Train, then score the pairs that were held out."""
    options = {name: getattr(arguments, name) for name in OPTIONS}
    data = open_data(arguments)
    if isinstance(data, Task):
        pairs, validation, measure = data.train, data.validation, data.measure
        if not arguments.resume and arguments.tokens in (None, data.tokens):
            options |= {"tokens": data.tokens, "target_tokens": data.target_tokens}
    else:
        (pairs, validation), measure = hold_out(data, arguments.hold_out), "bleu"

    checkpoint = Path(arguments.out).expanduser() / CHECKPOINT
    before = None if arguments.resume else _written(checkpoint)
    try:
        translator = fit(pairs, validation=validation or None, **options)
    except KeyboardInterrupt:
        if _written(checkpoint) == before:
            raise KeyboardInterrupt("nothing was written yet") from None
        how = "--resume in place of --overwrite" if arguments.overwrite else "--resume"
        raise KeyboardInterrupt(
            f"to go on from the checkpoint in {arguments.out}, repeat the command with {how}"
        ) from None

    held = f"{len(validation):,} more were" if validation else "none were"
    say(f"saved {arguments.out}, trained on {len(pairs):,} pairs; {held} held out for validation")
    validation = [pair for pair in validation if _fits(translator, pair[0])]  # fit has warned
    if validation and is_leader():
        print_scores({"split": "validation", **score(translator, validation, measure)})


def hold_out(pairs: Pairs, count: int | None) -> tuple[Pairs, Pairs]:
    """Split off the pairs of `count` sources. A hash picks them, so every run picks the same."""
    sources = {source for source, _ in pairs}
    if count is None:
        count = min(len(sources) // 20, 1000) if len(sources) >= 1000 else 0
    if count >= len(sources):
        raise ValueError(f"holding out {count:,} of {len(sources):,} sources leaves none to learn")
    held = set(heapq.nsmallest(count, sources, key=lambda text: (zlib.crc32(text.encode()), text)))
    return [p for p in pairs if p[0] not in held], [p for p in pairs if p[0] in held]


def _written(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


def _fits(translator: Translator, text: str) -> bool:
    try:
        return bool(translator.source_ids(text))
    except ValueError:
        return False
