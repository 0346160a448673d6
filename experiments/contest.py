"""Give every contender in a study the same treatment: a search for its rate, then three seeds."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from experiments.record import by_score, cached

SEEDS = (0, 1, 2)
SEARCH_SEED = 100  # not one of SEEDS, so that no reported run had its rate chosen on itself

# (seed, learning rate, share of the full length) -> scores. A short run needs only "loss".
Trial = Callable[[int, float, float], dict[str, Any]]


def contest(
    study: str,
    key: Any,
    trial: Trial,
    rates: Sequence[float],
    *,
    search_share: float = 0.25,
    quick: bool = False,
) -> dict[str, Any]:
    """Try each rate in one short run, then run each seed in full at the rate of the lowest loss.

    A short run has `search_share` of the full length.
    Gives the `rate`, the `search`'s losses and a list for each score, with an entry per seed.
    Finished runs are kept under runs/STUDY/ by `key`, which must hold all of the trial's settings.
    """
    search = {
        rate: once(study, key, trial, SEARCH_SEED, rate, search_share, quick=quick)["loss"]
        for rate in rates[: 1 if quick else None]
    }
    rate = best_rate(search)
    scores = at_rate(study, key, trial, rate, quick=quick)
    return {"rate": rate, "search": list(search.values()), **scores}


def best_rate(losses: dict[float, float | None]) -> float:
    """The rate of the lowest loss, and the first of them in a tie. `None` is a failed run."""
    return min(losses, key=lambda rate: math.inf if (loss := losses[rate]) is None else loss)


def at_rate(
    study: str,
    key: Any,
    trial: Trial,
    rate: float,
    *,
    seeds: Sequence[int] = SEEDS,
    quick: bool = False,
) -> dict[str, list[Any]]:
    """Each seed's full run, as a list for each score."""
    seeds = seeds[: 1 if quick else None]
    return by_score([once(study, key, trial, seed, rate, 1.0, quick=quick) for seed in seeds])


def once(
    study: str, key: Any, trial: Trial, seed: int, rate: float, share: float, *, quick: bool = False
) -> dict[str, Any]:
    """One run's scores, from runs/STUDY/ if it has finished before."""
    return cached(study, [seed, rate, share, key], partial(trial, seed, rate, share), quick=quick)
