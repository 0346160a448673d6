"""One training run from pairs of strings: planned, seeded, checkpointed and resumable."""

import hashlib
import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from transformer.common.writing import write_atomically
from transformer.data.batching import Batches
from transformer.data.vocabulary import Tokenizer, Vocabulary
from transformer.pipeline import saving
from transformer.pipeline.checkpoint import Checkpoint
from transformer.pipeline.log import LOG, PLOT, log_text
from transformer.pipeline.plan import Pairs, check_settings, learn_vocabulary, make_plan
from transformer.pipeline.progress import passes
from transformer.pipeline.translator import Translator
from transformer.training import processes
from transformer.training.loop import Step, train
from transformer.training.validation import cross_entropy

CHECKPOINT = "checkpoint.safetensors"
FILES = (CHECKPOINT, saving.WEIGHTS, saving.SETTINGS, saving.SUBWORDS, LOG, PLOT)
SAVE_EVERY = 45  # seconds, and also at every twentieth of the run


class Run:
    """What `fit` loops over. Iterating trains `translator`, and yields each `Step`."""

    def __init__(
        self,
        pairs: Pairs,
        settings: dict[str, Any],
        device: torch.device,
        validation: Pairs = (),
        folder: Path | None = None,
        resume: bool = False,
    ) -> None:
        check_settings(settings)
        self.folder, self.device = folder, device
        self.saved = False  # whether this process has written to the folder
        origin = {"settings": settings, "pairs": _digest(pairs), "processes": processes.count()}
        if resume:
            if folder is None or not (folder / CHECKPOINT).is_file():
                raise FileNotFoundError(f"there is no checkpoint to resume from in {folder}")
            self.checkpoint = Checkpoint.load(folder / CHECKPOINT, device)
            vocabulary = self.checkpoint.vocabulary
            _check_same_run(self.checkpoint, vocabulary, origin, folder)
        else:
            vocabulary = learn_vocabulary(pairs, settings)
        self.batches = Batches(pairs, vocabulary)
        if not resume:
            plan = make_plan(self.batches, len(vocabulary.tokens), settings)
            self.checkpoint = Checkpoint.start(plan, vocabulary, origin, device)
        plan = self.checkpoint.plan
        self.batches.tokens, self.batches.seed = plan.batch_tokens, plan.seed
        self.validation = Batches(validation, vocabulary).epoch() if validation else []
        if limit := self.checkpoint.model.encoder.positions.limit:
            lengths = [self.batches.source_lengths.max(), self.batches.target_lengths.max()]
            lengths += [max(s.shape[1], t.shape[1] - 1) for s, t in self.validation]
            if max(lengths) > limit:  # now, and not when the run meets that pair
                raise ValueError(f"a pair needs {max(lengths)} positions; max_positions is {limit}")

        # The usual cap, the source's length plus 50, would cut off some tasks' right answers.
        source, target = self.batches.source_lengths, self.batches.target_lengths
        max_length = int(target.max()) + 50 if (target - source).max() > 40 else None
        self.translator = Translator(self.checkpoint.model, vocabulary, max_length=max_length)

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        state, recipe = self.checkpoint.state, self.checkpoint.plan.recipe
        return min(state.step / recipe.total_steps(state.step, state.seconds), 1.0)

    def __iter__(self) -> Iterator[Step]:
        run = self.checkpoint
        plan, model, state = run.plan, run.model, run.state
        count, rank = processes.count(), processes.rank()
        batches = self.batches.stream(state.step * plan.recipe.accumulate * count + rank, count)
        steps = train(model, batches, plan.recipe, state=state)
        progress = self.progress
        # The first save follows the first update: a run that cannot start replaces nothing.
        saved, began = -math.inf, time.monotonic()
        while step := self._seeded(steps):
            before, progress = progress, step.progress
            if passes(before, progress, 100) and progress * 100 >= 101 - plan.average - 1e-9:
                run.average.add(model)
            milestone, held_out = passes(before, progress, 20), math.nan
            if milestone and self.validation and rank == 0:
                held_out = cross_entropy(model, self.validation)
            run.log.append([step.step, state.seconds, step.tokens, step.rate, step.loss, held_out])
            now = time.monotonic()
            overdue = now + (now - began) - saved > SAVE_EVERY  # by the end of the next update
            if progress < 1 and (milestone or overdue):
                self.save()
                saved = now
            yield step
            began = time.monotonic()
        if run.average.count:
            run.average.copy_to(model)
        model.eval()
        self.save()

    def save(self) -> None:
        """Write the checkpoint, the model and the log, if the run has a folder."""
        if self.folder is None or processes.rank() != 0:
            return
        decoding = self.translator.alpha, self.translator.max_length
        files = {
            CHECKPOINT: self.checkpoint.pack(),  # first, since resuming remakes the rest from it
            **saving.model_files(self.translator.model, self.translator.vocabulary, *decoding),
            LOG: log_text(self.checkpoint.log).encode(),
        }
        write_atomically({self.folder / name: data for name, data in files.items()})
        self.saved = True
        for name in set(FILES) - set(files):  # left by an earlier run
            (self.folder / name).unlink(missing_ok=True)

    def _seeded(self, steps: Iterator[Step]) -> Step | None:
        """The next update, with dropout of its own that leaves the caller's seed alone."""
        run, kind = self.checkpoint, self.device.type
        seed = int(_digest([(run.plan.seed, run.state.step, processes.rank())])[:15], 16)
        gpus = [] if kind == "cpu" else [self.device]
        with torch.random.fork_rng(gpus, device_type=kind if gpus else "cuda"):
            torch.default_generator.manual_seed(seed)
            if kind == "cuda":
                with torch.cuda.device(self.device):
                    torch.cuda.manual_seed(seed)
            elif kind == "mps":
                torch.mps.manual_seed(seed)
            return next(steps, None)


def _digest(rows: Any) -> str:
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()


def _check_same_run(
    checkpoint: Checkpoint, vocabulary: Tokenizer, new: dict[str, Any], folder: Path
) -> None:
    """Settings may be left out on resuming, or spelt out, but not changed."""
    old, plan = checkpoint.origin, asdict(checkpoint.plan)
    if old["pairs"] != new["pairs"]:
        raise ValueError(f"cannot resume {folder}: it was started on other pairs")
    was = plan | plan["config"] | plan["recipe"] | {"tokens": "bpe", "target_tokens": "bpe"}
    if isinstance(vocabulary, Vocabulary):
        was |= {"tokens": vocabulary.source, "target_tokens": vocabulary.target}
    was |= old["settings"] | {"processes": old["processes"]}
    for name, value in (new["settings"] | {"processes": new["processes"]}).items():
        if was[name] != value:
            then = f"without setting {name}" if was[name] is None else f"with {name} {was[name]}"
            raise ValueError(f"cannot resume {folder} with {name} {value}: it was started {then}")
