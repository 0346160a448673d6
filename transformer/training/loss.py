"""The label-smoothed loss (section 5.4), written out."""

from torch import Tensor

from transformer.common.special import PAD


def smoothed_loss(logits: Tensor, target: Tensor, smoothing: float = 0.1) -> Tensor:
    """Cross-entropy per token of logits (..., V) against ids (...), ignoring padding.

    The right token gets `1 - smoothing` of the weight, and all V share the rest evenly.
    """
    log_probs = logits.log_softmax(dim=-1)
    right = log_probs.gather(-1, target.long().unsqueeze(-1)).squeeze(-1)
    losses = -(1 - smoothing) * right - smoothing * log_probs.mean(dim=-1)
    real = target != PAD
    return losses[real].sum() / real.sum().clamp(min=1)


def disagreement(first: Tensor, second: Tensor) -> Tensor:
    """The mean of the two KL divergences between two sets of logits (..., V), per token.

    Not in the paper: R-Drop (Liang et al. 2021) runs a batch twice, with different dropout,
    and adds this to the loss.
    """
    log_p, log_q = first.log_softmax(dim=-1), second.log_softmax(dim=-1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(dim=-1).mean() / 2
