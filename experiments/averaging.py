"""Checkpoint averaging and the beam, after runs whose learning rate falls as the paper's does.

As in the paper, the warm-up is a 25th of the run, so that the rate ends at a fifth of its peak,
and five checkpoints are averaged, a 72nd of the run apart. Nothing is tuned on the scores.
About five minutes on a GPU with `--workers 5`, or a day on one core. Resumes if stopped.
"""

from functools import partial
from typing import Any

import numpy as np
import torch

from experiments import bootstrap
from experiments.captions import batches, captions, device, mapping, options, translate
from experiments.record import cached, write_results
from transformer import Config, TrainConfig, Transformer, train
from transformer.training.averaging import Average

# The bundled caption model's shape.
SHAPE: dict[str, Any] = {"d_model": 128, "n_heads": 4, "n_layers": 4, "d_ff": 256, "dropout": 0.2}
STEPS, BATCH_TOKENS, PEAK_RATE, SEEDS = 5400, 2048, 0.003, range(1)
CHECKPOINTS, APART = 5, STEPS // 72
# What is gained: the better name, and what it is held against.
GAINS = {
    "averaging": ("averaged", "last"),
    "beam and penalty": ("averaged", "averaged, greedy"),
    "penalty": ("averaged", "averaged, no penalty"),
}


def trial(seed: int, quick: bool) -> dict[str, list[list[int]]]:
    """BLEU's counts for each validation sentence, by the way that it was translated."""
    data, steps, average = captions(quick), 1 if quick else STEPS, Average()
    torch.manual_seed(seed)
    model = Transformer(Config(len(data.vocabulary), **SHAPE)).to(device())
    recipe = TrainConfig(
        steps, peak_rate=PEAK_RATE, warmup_share=0.04, clip_norm=1.0, precision="float32"
    )
    for step in train(model, batches(BATCH_TOKENS, seed, quick), recipe):
        if steps - step.step in range(0, CHECKPOINTS * APART, APART):
            average.add(model)

    outputs = {"last": translate(model, data.scored, quick)}
    average.copy_to(model)
    outputs["averaged"] = translate(model, data.scored, quick)
    outputs["averaged, greedy"] = translate(model, data.scored, quick, beam_size=1)
    outputs["averaged, no penalty"] = translate(model, data.scored, quick, alpha=0.0)
    references = [reference for _, reference in data.scored]
    return {name: bootstrap.counts(lines, references) for name, lines in outputs.items()}


def run(seed: int, quick: bool) -> dict[str, list[list[int]]]:
    key = [seed, SHAPE, STEPS, BATCH_TOKENS, PEAK_RATE, CHECKPOINTS, APART]
    return cached("averaging", key, partial(trial, seed, quick), quick=quick)


def main() -> None:
    given = options(__doc__)
    device()  # so that the results name it
    with mapping(given.workers) as each:
        runs = each(run, [(seed, given.quick) for seed in SEEDS[: 1 if given.quick else None]])
    bleu = {name: [round(bootstrap.score(r[name]), 2) for r in runs] for name in runs[0]}
    draws = {name: np.mean([bootstrap.redrawn(r[name]) for r in runs], axis=0) for name in bleu}
    results = {
        "settings": SHAPE | {"steps": STEPS, "batch_tokens": BATCH_TOKENS, "peak_rate": PEAK_RATE},
        "bleu": bleu,
        "gains": GAINS,
        "intervals": {
            gain: bootstrap.middle(draws[a] - draws[b]) for gain, (a, b) in GAINS.items()
        },
    }
    command, packages = "python -m experiments.averaging", ["sacrebleu", "sacremoses"]
    write_results("averaging", command, results, quick=given.quick, packages=packages)


if __name__ == "__main__":
    main()
