"""New seeds for the rows on `pronounce` that three seeds leave near the margin.

Each row keeps the rate that its own study chose. About 90 minutes on one core. Resumes if stopped.
"""

from functools import partial
from typing import Any

from experiments import more_variations, richer_scores
from experiments.other_parts import register_parts
from experiments.record import argument_parser, write_results
from experiments.variations import at_known_rate
from transformer.show import load_results

SEEDS = (3, 4, 5, 6, 7)
LONG_SEEDS = SEEDS[:3]
again = partial(at_known_rate, "close_calls", seeds=SEEDS)


def positions(quick: bool) -> dict[str, Any]:
    """Adding against concatenating. One more row tells the design's gain from its rate's."""
    earlier = load_results("more_variations")["results"]["rows"]
    names = ("base", "side by side", "side by side, projected")
    rows = {n: again(more_variations.ROWS[n], earlier[n]["rate"], quick) for n in names}
    return rows | {"base, at the same rate": again({}, earlier["side by side"]["rate"], quick)}


def scores(quick: bool) -> dict[str, Any]:
    """The dot product against two scores that read several heads, on narrow keys."""
    earlier = load_results("richer_scores")["results"]["rows"]
    names = ("dot product", "across heads", "mixed scores")
    return {n: again(richer_scores.ROWS[n], earlier[n]["rate"], quick) for n in names}


def long_rows(quick: bool) -> dict[str, Any]:
    """One head, narrow keys and mixed scores, with the base model, in runs five times as long."""
    table = load_results("variations")["results"]["rows"]
    table |= load_results("richer_scores")["results"]["rows"]
    long = {"steps": more_variations.LONG_STEPS}
    return {
        name: again(table[name]["changes"] | long, table[name]["rate"], quick, seeds=LONG_SEEDS)
        for name in ("base", "1 head", "d_k 4", "mixed scores")
    }


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    register_parts()
    richer_scores.register_scores()
    results = {"seeds": SEEDS, "positions": positions(quick), "scores": scores(quick)}
    results["long_rows"] = long_rows(quick)
    write_results("close_calls", "python -m experiments.close_calls", results, quick=quick)


if __name__ == "__main__":
    main()
