"""A Transformer, a recurrent and a convolutional translator, for equal time on one device.

Each model is first timed alone, which fixes how many updates it gets. So the runs themselves may
share the device. Each has its batch size and its rate chosen in runs of full length, on pairs
held out from training. About ten minutes on a GPU with `--workers 12`. On a CPU the same seconds
buy too few updates to learn anything. Resumes if stopped.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import nn

from experiments.captions import batches, captions, device, mapping, options, translate
from experiments.contest import SEARCH_SEED, SEEDS
from experiments.layer_types.rivals import ConvolutionalModel, RecurrentModel
from experiments.record import by_score, cached, write_results
from transformer import Config, TrainConfig, Transformer, train
from transformer.data.metrics import tokenized_bleu

SECONDS, DROPOUT = 25, 0.2
BATCH_TOKENS, RATES = (4096, 16_384), (0.001, 0.002, 0.004, 0.008)
UNTIMED, TIMED = 30, 100  # updates. The first ones are slow, while PyTorch picks its kernels.

# About 5.5 million parameters each, with one table for both sides and the output.
MODELS: dict[str, Callable[[int], nn.Module]] = {
    "Transformer": lambda size: Transformer(
        Config(size, d_model=256, n_heads=4, n_layers=3, d_ff=512, dropout=DROPOUT)
    ),
    "recurrent": lambda size: RecurrentModel(size, 336, 2, dropout=DROPOUT, tied=True),
    "convolutional": lambda size: ConvolutionalModel(size, 272, 4, 128, dropout=DROPOUT, tied=True),
}


def build(kind: str, seed: int, quick: bool) -> nn.Module:
    torch.manual_seed(seed)
    return MODELS[kind](len(captions(quick).vocabulary)).to(device())


def recipe(steps: int, rate: float) -> TrainConfig:
    return TrainConfig(
        steps, peak_rate=rate, warmup_share=0.25, decay="linear", clip_norm=1.0, precision="float32"
    )


def updates_in_time(kind: str, tokens: int, quick: bool) -> int:
    """How many updates the model makes in `SECONDS`, when it has the device to itself."""
    if quick:
        return 1
    model, given = build(kind, SEARCH_SEED, quick), batches(tokens, SEARCH_SEED, quick)
    # Every update reads its loss, and so waits for the device.
    ends = [time.perf_counter() for _ in train(model, given, recipe(UNTIMED + TIMED, RATES[0]))]
    return round(SECONDS * TIMED / (ends[-1] - ends[UNTIMED - 1]))


def trial(
    quick: bool, kind: str, tokens: int, steps: int, rate: float, seed: int
) -> dict[str, Any]:
    """BLEU on the pairs kept for the search if the seed is the search's, else on validation."""
    model, data = build(kind, seed, quick), captions(quick)
    for _ in train(model, batches(tokens, seed, quick), recipe(steps, rate)):
        pass
    pairs = data.search if seed == SEARCH_SEED else data.scored
    bleu = tokenized_bleu(translate(model, pairs, quick), [reference for _, reference in pairs])
    return {"bleu": round(bleu, 2), "parameters": sum(p.numel() for p in model.parameters())}


def run(quick: bool, *settings: Any) -> dict[str, Any]:
    compute = partial(trial, quick, *settings)
    return cached("rival_translators", [*settings, DROPOUT], compute, quick=quick)


def main() -> None:
    given = options(__doc__)
    quick, most = given.quick, 1 if given.quick else None
    device()  # so that the results name it
    search = []
    for kind, tokens in product(MODELS, BATCH_TOKENS[:most]):
        timing = partial(updates_in_time, kind, tokens, quick)
        steps = cached("rival_translators", [kind, tokens, SECONDS], timing, quick=quick)
        search += [(kind, tokens, steps, rate) for rate in RATES[:most]]

    with mapping(given.workers) as each:
        tried = each(partial(run, quick), [(*setting, SEARCH_SEED) for setting in search])
        bleu = {setting: found["bleu"] for setting, found in zip(search, tried, strict=True)}
        best = [max((s for s in search if s[0] == kind), key=bleu.__getitem__) for kind in MODELS]
        jobs = [(*setting, seed) for setting in best for seed in SEEDS[:most]]
        runs = dict(zip(jobs, each(partial(run, quick), jobs), strict=True))

    def described(setting: tuple[str, int, int, float]) -> dict[str, Any]:
        return dict(zip(("batch_tokens", "steps", "rate"), setting[1:], strict=True))

    by_kind = {
        setting[0]: described(setting)
        | by_score([runs[*setting, seed] for seed in SEEDS[:most]])
        | {"search": [described(s) | {"bleu": bleu[s]} for s in search if s[0] == setting[0]]}
        for setting in best
    }
    results = {"seconds": SECONDS, "dropout": DROPOUT, "by_kind": by_kind}
    command, packages = "python -m experiments.rival_translators", ["sacrebleu", "sacremoses"]
    write_results("rival_translators", command, results, quick=quick, packages=packages)


if __name__ == "__main__":
    main()
