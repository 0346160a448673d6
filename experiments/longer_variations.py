"""Rows on `pronounce` whose gaps in short runs may be a head start, run five times as long.

Each keeps the rate that its own study chose. The long base model of `experiments.more_variations`
is the one to compare with. About five core-hours. Resumes if stopped.
"""

from typing import Any

from experiments import richer_scores
from experiments.more_variations import LONG_STEPS
from experiments.other_parts import register_parts
from experiments.record import argument_parser, write_results
from experiments.variations import at_known_rate
from transformer.show import load_results

# Under the study that gives each row its changes and its rate.
ROWS = {
    "variations": (
        "learned positions",
        "1 head",
        "16 heads",
        "d_k 4",
        "shared projections",
        "untied embeddings",
        "no scale",
        "additive score",
    ),
    "richer_scores": (
        "across heads",
        "mixed scores",
        "dot product, d_k 2",
        "mixed scores, d_k 2",
        "no bend, d_k 2",
    ),
    "more_variations": ("side by side", "side by side, projected"),
}


def long_run(changes: dict[str, Any], rate: float, quick: bool) -> dict[str, Any]:
    return at_known_rate("more_variations", changes | {"steps": LONG_STEPS}, rate, quick)


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    register_parts()
    richer_scores.register_scores()
    rows = {}
    for study, names in ROWS.items():
        earlier = load_results(study)["results"]["rows"]
        for name in names:
            rows[name] = long_run(earlier[name]["changes"], earlier[name]["rate"], quick)
    # Two rows chose a higher rate than the base did. This tells their gain from the rate's.
    rows["base, higher rate"] = long_run({}, rows["side by side"]["rate"], quick)
    # So did the dot product on the narrowest keys, against the mixed scores.
    narrowest = richer_scores.ROWS["dot product, d_k 2"]
    rate = rows["mixed scores, d_k 2"]["rate"]
    rows["dot product, d_k 2, lower rate"] = long_run(narrowest, rate, quick)
    results = {"long_steps": LONG_STEPS, "long_rows": rows}
    command = "python -m experiments.longer_variations"
    write_results("longer_variations", command, results, quick=quick)


if __name__ == "__main__":
    main()
