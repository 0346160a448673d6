"""The learning rate (section 5.3)."""

from collections.abc import Callable

from transformer.common.checks import check_count


def warmup_rate(step: int, d_model: int, warmup: int = 4000) -> float:
    """Equation 3: rise in a line for `warmup` updates, then fall with the step's root.

    Steps count from 1.
    """
    check_count("step", step)
    check_count("warmup", warmup)
    return d_model**-0.5 * min(step**-0.5, step * warmup**-1.5)


# The share of the peak rate after the warm-up, from the step, the warm-up and the run's length.
DECAYS: dict[str, Callable[[int, int, float], float]] = {
    "inverse_sqrt": lambda step, warmup, total: (warmup / step) ** 0.5,
    "linear": lambda step, warmup, total: (total + 1 - step) / (total + 1 - warmup),
    "none": lambda step, warmup, total: 1.0,
}
