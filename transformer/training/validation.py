"""The loss on pairs that are not trained on."""

from collections.abc import Iterable

from transformer.common.modes import evaluating
from transformer.common.special import PAD
from transformer.data.batching import Batches
from transformer.model.transformer import Transformer
from transformer.training.loop import Batch, Objective


def cross_entropy(model: Transformer, batches: Iterable[Batch]) -> float:
    """The loss per target token, without dropout or smoothing. Its `exp` is the perplexity.

    `batches` must come to an end, as those of `Batches.epoch` do.
    """
    if isinstance(batches, Batches):
        raise ValueError("Batches never come to an end; pass one epoch, as in batches.epoch()")
    objective, device = Objective(model, smoothing=0.0), model.embeddings.output.device
    total, tokens = 0.0, 0
    with evaluating(model):
        for source, target in batches:
            total += objective(source.to(device), target.to(device)).item()
            tokens += int((target[:, 1:] != PAD).sum())
    if not tokens:
        raise ValueError("there are no target tokens to measure the loss on")
    return total / tokens
