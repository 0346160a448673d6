"""`fit`: from pairs of strings to a translator, in one call."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from transformer.common.devices import choose_device
from transformer.pipeline.log import plot_log
from transformer.pipeline.progress import with_progress
from transformer.pipeline.run import FILES, Run
from transformer.pipeline.translator import Device, Translator
from transformer.training import processes


def fit(
    pairs: Iterable[tuple[str, str]],
    tokens: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    *,
    minutes: float | None = None,
    device: Device = None,
    validation: Iterable[tuple[str, str]] | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Translator:
    """Learn to turn each pair's first string into its second.

    The vocabulary, the model's size and the recipe are chosen to suit the pairs and the budget.

    Args:
        pairs: Source and target texts.
        tokens: `chars`, `words` or `bpe`. By default `bpe` for 1,000 or more sentences,
            and otherwise `chars`.
        steps: Updates to make. By default 1,000, or more if there are many pairs.
        seed: Decides the first weights, the batches and the dropout. By default 0.
        minutes: Time to train for, instead of `steps`.
        device: Such as `cpu`, `cuda` or `mps`. By default a GPU if there is one.
        validation: Pairs whose loss is measured and logged twenty times in the run.
        out: A folder for the model, its checkpoint, its log and a plot of the loss.
        resume: Go on from the checkpoint in `out`. Settings that are left out stay as they were.
        overwrite: Replace a model that is already in `out`.
        progress: Show a progress bar on standard error, or a line now and then in a pipe.
        **settings: Any field of `Config` or `TrainConfig`; `target_tokens`, if the targets are
            cut differently from the sources; `vocab_size`; `batch_tokens`; and `average`, to end
            with the mean of that many snapshots, taken 1% of the run apart. `None` leaves a
            setting open, except that it turns `clip_norm` off and gives `peak_rate` to equation 3.
    """
    settings |= {"tokens": tokens, "steps": steps, "minutes": minutes, "seed": seed}
    settings = {
        name: _plain(value)
        for name, value in settings.items()
        if value is not None or name in ("clip_norm", "peak_rate")  # there None is a choice
    }
    pairs = _checked(pairs, "pairs")
    validation = [] if validation is None else _checked(validation, "validation pairs")
    folder = None if out is None else Path(out).expanduser()
    if resume and (folder is None or overwrite):
        raise ValueError("resume needs a folder to resume from, and cannot go with overwrite")
    if folder is not None:
        _check_folder(folder, resume or overwrite)

    with processes.joined(choose_device(device)) as where:
        run = Run(pairs, settings, where, validation, folder, resume)
        leader = processes.rank() == 0
        if resume and leader:
            print(f"resuming from step {run.checkpoint.state.step}", file=sys.stderr)
        try:
            for _ in with_progress(run, run.progress) if progress and leader else run:
                pass
        finally:
            if folder is not None and run.saved:
                plot_log(folder, run.checkpoint.log)
    return run.translator


def _checked(pairs: Iterable[tuple[str, str]], name: str) -> list[tuple[str, str]]:
    if isinstance(pairs, str | bytes | dict) or not isinstance(pairs, Iterable):
        raise ValueError(
            f"{name} must be a list of (source, target), as read_pairs makes from a file, "
            f"not {pairs!r:.80}"
        )
    kept, number = [], 0
    for number, pair in enumerate(pairs, 1):
        two = isinstance(pair, tuple | list) and len(pair) == 2
        if not two or not all(isinstance(text, str) for text in pair):
            raise ValueError(
                f"{name} must each be two strings, but number {number} is {pair!r:.80}"
            )
        if all(pair):
            kept.append((pair[0], pair[1]))
    if not kept:
        raise ValueError(f"there are no {name}" + (" with text on both sides" if number else ""))
    if len(kept) < number:
        warnings.warn(f"skipped {number - len(kept):,} of {number:,} {name} as empty", stacklevel=3)
    return kept


def _check_folder(folder: Path, may_hold_a_run: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file, not a folder")
    for name in FILES:
        if (folder / name).exists() and not may_hold_a_run:
            raise FileExistsError(
                f"{folder} already holds {name}; choose another folder, or ask to resume "
                "(--resume) or to overwrite it (--overwrite)"
            )


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "ndim", None) == 0 else value  # NumPy's are no JSON
