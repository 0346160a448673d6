"""Training: against `torch.nn.Transformer`, the matrix-product rate and the plain forms."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from experiments.benchmark import plain
from experiments.benchmark.measuring import interleave, peak_megabytes, rounded, spread
from experiments.benchmark.torch_peer import TorchPeer
from experiments.benchmark.workloads import Workload, lengths, workload
from transformer import Config, TrainConfig, Transformer, pad, train
from transformer.model.products import linear
from transformer.training.loop import Batch, TrainState, adam


def against_peer(quick: bool) -> dict[str, Any]:
    """Tokens a second, the share of the matrix-product rate, and a step's peak memory."""
    names = ["quick"] if quick else ["tiny", "pronounce", "base"]
    return {name: _against_peer(workload(name), 64 if quick else 1024) for name in names}


def tricks(quick: bool) -> dict[str, Any]:
    """How many times longer a step takes with one trick replaced by its plain form."""
    names = ["quick"] if quick else ["tiny", "pronounce", "base"]
    return {name: _tricks(workload(name)) for name in names}


def updater(
    model: Transformer, batches: Sequence[Batch], fused: bool = True, warmup: int = 4000
) -> Callable[[int], float]:
    """A function that has `train` make its next update on the batch with a given number."""
    queue: list[Batch] = []
    state = TrainState(adam(model))
    for group in state.optimizer.param_groups:
        group["fused"] = fused
    steps = train(model, iter(queue.pop, None), TrainConfig(warmup=warmup), state=state)

    def update(number: int) -> float:
        queue.append(batches[number])
        return next(steps).loss

    return update


def operations(config: Config, batch: Batch) -> int:
    """The floating-point operations in a step's matrix products. Padding earns no credit."""
    s, t, d = lengths(batch[0]), lengths(batch[1]) - 1, config.d_model
    feed_forward = 2 * d * config.d_ff
    projections = s * (6 * d * d + feed_forward) + t * (6 * d * d + feed_forward)
    attention = 2 * d * (s * s + t * t + s * t)
    multiply_adds = config.n_layers * (projections + attention) + t * d * config.vocab_size
    return 2 * 3 * int(multiply_adds.sum())  # the backward pass has two products for each one


def _against_peer(work: Workload, side: int) -> dict[str, Any]:
    model = work.model()
    peer = TorchPeer(model)
    a, b, product = torch.randn(3, side, side)
    steps = {"ours": updater(model, work.batches), "torch": lambda n: peer.update(*work.batches[n])}
    products = {
        "torch_mm": lambda n: [torch.mm(a, b, out=product) for _ in range(4)],
        "our_linear": lambda n: [linear(a, b).shape for _ in range(4)],
    }
    seconds = interleave(steps | products, len(work.batches))
    tokens = np.array([int(lengths(target[:, 1:]).sum()) for _, target in work.batches])
    useful = np.array([operations(work.config, batch) for batch in work.batches])
    rates = {name: 4 * 2 * side**3 / seconds[name] for name in products}
    rate = max(rates.values(), key=np.median)  # the machine's rate is the best that we know of

    model.zero_grad()
    peer.zero_grad()
    held = 3 * sum(p.nbytes for p in model.parameters()) / 1e6  # weights, and Adam's two moments
    peak = {name: rounded(held + peak_megabytes(partial(s, 0))) for name, s in steps.items()}
    return {
        "shape": work.describe() | {"batch_tokens": work.batch_tokens},
        "rounds": len(work.batches),
        "tokens_a_second": {name: spread(tokens / seconds[name]) for name in steps},
        "times_torch": spread(seconds["torch"] / seconds["ours"]),
        "product_gflops": {name: spread(rates[name] / 1e9) for name in products},
        "share_of_product_rate": {name: spread(useful / seconds[name] / rate) for name in steps},
        "share_of_torch_mm_rate": spread(useful / seconds["ours"] / rates["torch_mm"]),
        "peak_mb": peak,
        "memory_over_torch": rounded(peak["ours"] / peak["torch"]),
    }


def _tricks(work: Workload) -> dict[str, Any]:
    tuned = updater(work.model(), work.batches)
    forms = {name: plain.under(patch, tuned) for name, patch in plain.TRAINING.items()}
    forms["fused_adam"] = updater(work.model(), work.batches, fused=False)
    mixed = _mixed(work.batches)
    forms["equal_lengths"] = updater(work.model(), mixed)
    seconds = interleave({"tuned": tuned} | forms, len(work.batches))
    for name, batches in (("tuned", work.batches), ("equal_lengths", mixed)):
        seconds[f"{name}_a_token"] = seconds[name] / [int(lengths(t).sum()) for _, t in batches]
    gains = {name: seconds[name] / seconds["tuned"] for name in forms}
    gains["equal_lengths"] = seconds["equal_lengths_a_token"] / seconds["tuned_a_token"]
    return {name: spread(gain) for name, gain in gains.items()}


def _mixed(batches: Sequence[Batch]) -> list[Batch]:
    """The same pairs in as many batches, dealt without regard to length."""
    sources, targets = (
        [row[row != 0].tolist() for batch in batches for row in batch[side]] for side in (0, 1)
    )
    hands = np.array_split(np.random.default_rng(0).permutation(len(sources)), len(batches))
    return [(pad([sources[i] for i in hand]), pad([targets[i] for i in hand])) for hand in hands]
