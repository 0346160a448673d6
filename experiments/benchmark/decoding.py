"""Beam search: against Marian's `generate` and CTranslate2."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from experiments.benchmark.apart import ctranslate2_apart
from experiments.benchmark.decoding_peers import BEAM, Decode, marian
from experiments.benchmark.measuring import interleave, rounded, spread
from experiments.benchmark.workloads import Workload, lengths, workload
from transformer import Transformer, beam_search


def against_peers(quick: bool) -> dict[str, Any]:
    """Sentences a second, and the share of outputs that equal ours token for token."""
    names = ["quick"] if quick else ["tiny", "pronounce", "base"]
    return {name: _against_peers(workload(name)) for name in names}


def ours(model: Transformer) -> Decode:
    """`beam_search` in the peers' form."""
    return lambda source, length: [h.tokens for h in beam_search(model, source, BEAM, 0.6, length)]


def output_length(references: Tensor) -> int:
    """What every output of a batch is made to have: its references' mean length."""
    return round(float(lengths(references).float().mean()))


def _against_peers(work: Workload) -> dict[str, Any]:
    model = work.endless_model()
    outputs: dict[tuple[str, int], list[list[int]]] = {}

    def contender(name: str) -> Callable[[int], None]:
        def decode(number: int) -> None:
            source, references = work.prompts[number]
            outputs[name, number] = decoders[name](source, output_length(references))

        return decode

    rounds, count = len(work.prompts), len(work.prompts[0][0])
    with ctranslate2_apart(model) as ctranslate2:
        decoders = {"ours": ours(model), "marian": marian(model), "ctranslate2": ctranslate2}
        seconds = interleave({name: contender(name) for name in decoders}, rounds)
    for (name, number), found in outputs.items():
        if {len(ids) for ids in found} != {output_length(work.prompts[number][1])}:
            raise RuntimeError(f"{name} wrote outputs of another length, so the work is not equal")

    def agreement(name: str) -> float:
        same = [np.equal(outputs[name, n], outputs["ours", n]).all(axis=1) for n in range(rounds)]
        return rounded(float(np.mean(same)))

    peers = ("marian", "ctranslate2")
    return {
        "shape": work.describe() | {"sentences": count},
        "rounds": rounds,
        "output_lengths": [output_length(references) for _, references in work.prompts],
        "sentences_a_second": {name: spread(count / seconds[name]) for name in decoders},
        "times": {name: spread(seconds[name] / seconds["ours"]) for name in peers},
        "same_output": {name: agreement(name) for name in peers},
    }
