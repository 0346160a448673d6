"""Beam search: against Marian's `generate`, CTranslate2 and the plain forms."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
from torch import Tensor

from experiments.benchmark import plain
from experiments.benchmark.apart import ctranslate2_apart
from experiments.benchmark.decoding_peers import BEAM, Decode, marian
from experiments.benchmark.measuring import interleave, rounded, spread
from experiments.benchmark.workloads import Workload, lengths, workload
from transformer import Transformer, beam_search
from transformer.model import decoding


def against_peers(quick: bool) -> dict[str, Any]:
    """Sentences a second, and the share of outputs that equal ours token for token."""
    names = ["quick"] if quick else ["tiny", "pronounce", "base"]
    return {name: _against_peers(workload(name)) for name in names}


def tricks(quick: bool) -> dict[str, Any]:
    """How many times longer a search takes with one trick replaced by its plain form."""
    return {
        name: _tricks(workload(name)) for name in (["quick"] if quick else ["tiny", "pronounce"])
    }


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


def _tricks(work: Workload) -> dict[str, Any]:
    decode = ours(work.endless_model())

    def tuned(number: int) -> object:
        source, references = work.prompts[number]
        return decode(source, output_length(references))

    # Here each output is as long as its own reference; or else all wait for the longest.
    def leaving(number: int) -> object:
        source, references = work.prompts[number]
        with patch.object(decoding, "length_caps", lambda *_: lengths(references)):
            return decode(source, references.shape[1])

    def waiting(number: int) -> object:
        source, references = work.prompts[number]
        return decode(source, references.shape[1])

    forms = {name: plain.under(form, tuned) for name, form in plain.DECODING.items()}
    others = {"tuned": tuned, "leaving": leaving, "waiting": waiting}
    seconds = interleave(others | forms, len(work.prompts))
    gains = {name: spread(seconds[name] / seconds["tuned"]) for name in forms}
    return gains | {"finished_leave": spread(seconds["waiting"] / seconds["leaving"])}
