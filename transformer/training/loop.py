"""The training loop (section 5)."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from transformer.common.special import PAD
from transformer.model.embedding import check_ids
from transformer.model.products import faster_linears
from transformer.model.transformer import Transformer, check_pairing
from transformer.training import processes
from transformer.training.chunked_loss import chunked_loss
from transformer.training.recipe import TrainConfig

Batch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Step:
    """One finished update.

    Attributes:
        step: Its number, from 1.
        loss: The training loss per target token, smoothing included.
        rate: The learning rate that it used.
        tokens: The target tokens that it learnt from, padding left out.
        progress: The share of the run that is done, up to 1.
    """

    step: int
    loss: float
    rate: float
    tokens: int
    progress: float


@dataclass
class TrainState:
    """What a run needs, besides the weights, to go on where it stopped."""

    optimizer: torch.optim.Optimizer
    step: int = 0
    seconds: float = 0.0


def adam(model: nn.Module, weight_decay: float = 0.0) -> torch.optim.Optimizer:
    """The paper's optimiser. Without weight decay, AdamW is Adam."""
    matrices = [p for p in model.parameters() if p.dim() > 1]
    vectors = [p for p in model.parameters() if p.dim() == 1]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    return torch.optim.AdamW(
        groups, betas=(0.9, 0.98), eps=1e-9, weight_decay=weight_decay, fused=True
    )


class Objective(nn.Module):
    """A batch's summed loss under teacher forcing."""

    def __init__(self, model: Transformer, smoothing: float) -> None:
        super().__init__()
        self.model, self.smoothing = model, smoothing

    def forward(self, source: Tensor, target: Tensor, consistency: float = 0.0) -> Tensor:
        given, wanted = target[:, :-1], target[:, 1:]  # the shift
        real, embeddings = wanted != PAD, self.model.embeddings
        passes = [
            self.model.decode_states(given, self.model.encode(source))[real]
            for _ in range(2 if consistency else 1)
        ]
        states = torch.stack(passes) * embeddings.output_scale
        return chunked_loss(states, embeddings.output, wanted[real], self.smoothing, consistency)


def train(
    model: Transformer,
    batches: Iterable[Batch],
    config: TrainConfig | None = None,
    *,
    state: TrainState | None = None,
) -> Iterator[Step]:
    """Train the model where it is, yielding after each update. Nothing happens until you loop.

    A batch is padded ids `(source, target)`. A source closes with the end token; a target
    has the start and the end token. A list of batches is gone through as often as needed;
    an iterator that runs out ends the training. `state` is for the package's own checkpoints.
    """
    config = config or TrainConfig()
    state = state or TrainState(adam(model, config.weight_decay))
    device = model.embeddings.output.device
    objective = processes.replicate(Objective(model, config.smoothing), device)
    bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    groups = _groups(batches, config.accumulate, model.config.vocab_size)
    started = time.monotonic() - state.seconds

    while state.step < (total := config.total_steps(state.step, state.seconds)):
        if (group := next(groups, None)) is None:
            return
        model.train()
        # Every token counts equally, however the update is split over batches and processes.
        tokens = int(processes.add_up(sum(int((t[:, 1:] != PAD).sum()) for _, t in group), device))
        consistency = config.consistency if state.step >= config.consistency_from * total else 0.0
        state.optimizer.zero_grad()
        loss = 0.0
        for number, (source, target) in enumerate(group, 1):
            sync = nullcontext() if number == len(group) else processes.without_sync(objective)
            with sync, faster_linears(model):
                with torch.autocast("cuda", torch.bfloat16) if bfloat16 else nullcontext():
                    part = objective(source.to(device), target.to(device), consistency)
                part = part / max(tokens, 1)
                (part * processes.count()).backward()  # the processes' gradients get averaged
            loss += part.item()

        rate = config.rate(state.step + 1, model.config.d_model, total)
        loss = processes.add_up(loss, device)
        norm = nn.utils.get_total_norm([p.grad for p in model.parameters() if p.grad is not None])
        for name, value in (("loss", loss), ("gradient's norm", norm.item())):
            if not math.isfinite(value):  # stop while the weights are still numbers
                raise FloatingPointError(
                    f"the {name} is {value} at step {state.step + 1}, at a learning rate of "
                    f"{rate:.3g}; try a lower peak rate or a longer warm-up"
                )
        if config.clip_norm is not None:
            nn.utils.clip_grads_with_norm_(model.parameters(), config.clip_norm, norm)
        for parameters in state.optimizer.param_groups:
            parameters["lr"] = rate
        state.optimizer.step()

        state.step += 1
        # One clock for all processes, or they would stop at different steps.
        state.seconds = processes.add_up(time.monotonic() - started, device) / processes.count()
        progress = min(state.step / config.total_steps(state.step, state.seconds), 1.0)
        yield Step(state.step, loss, rate, tokens, progress)


def _groups(batches: Iterable[Batch], size: int, vocab_size: int) -> Iterator[list[Batch]]:
    """Checked batches, `size` at a time, starting over at the end where that is possible."""
    group: list[Batch] = []
    seen = 0
    while True:
        before = seen
        for source, target in batches:
            check_ids(target, vocab_size)
            check_pairing(source, target)
            group.append((source, target))
            seen += 1
            if len(group) == size:
                yield group
                group = []
        if seen == before:
            break
    if not seen:
        raise ValueError("there are no batches to train on")
    if group:
        yield group
