"""Rows on `pronounce` whose gaps in short runs may be a head start, run five times as long.

Each keeps the rate that its own study chose. The long base model of `experiments.more_variations`
is the one to compare with. About three core-hours. Resumes if stopped.
"""

from typing import Any

from experiments.more_variations import LONG_STEPS
from experiments.other_parts import register_parts
from experiments.record import argument_parser, write_results
from experiments.richer_scores import register_scores
from experiments.variations import at_known_rate
from transformer.show import load_results

# For each row: what it changes, and the study that chose its rate.
ROWS: dict[str, tuple[dict[str, Any], str]] = {
    "learned positions": ({"positions": "learned", "max_positions": 32}, "variations"),
    "1 head": ({"n_heads": 1}, "variations"),
    "16 heads": ({"n_heads": 16}, "variations"),
    "d_k 4": ({"d_k": 4}, "variations"),
    "across heads": ({"d_k": 4, "score": "across heads"}, "richer_scores"),
    "shared projections": ({"share_projections": True}, "variations"),
    "untied embeddings": ({"tie_embeddings": False}, "variations"),
    "side by side": ({"positions": "side by side"}, "more_variations"),
    "side by side, projected": ({"positions": "projected"}, "more_variations"),
}


def long_run(changes: dict[str, Any], rate: float, quick: bool) -> dict[str, Any]:
    return at_known_rate("more_variations", changes | {"steps": LONG_STEPS}, rate, quick)


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    register_parts()
    register_scores()
    rows = {
        name: long_run(changes, load_results(study)["results"]["rows"][name]["rate"], quick)
        for name, (changes, study) in ROWS.items()
    }
    # Two rows chose a higher rate than the base did. This tells their gain from the rate's.
    rows["base, higher rate"] = long_run({}, rows["side by side"]["rate"], quick)
    results = {"long_steps": LONG_STEPS, "long_rows": rows}
    command = "python -m experiments.longer_variations"
    write_results("longer_variations", command, results, quick=quick)


if __name__ == "__main__":
    main()
