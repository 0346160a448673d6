"""Rows that Table 3 on `pronounce` leaves open: other parts, other starts and longer runs.

The treatment is that of `experiments.variations`, and the base model is run again beside them.
About three core-hours. Resumes if stopped.
"""

from typing import Any

from experiments.other_parts import BASES, PASSING, register_parts
from experiments.record import argument_parser, write_results
from experiments.variations import BASE, at_known_rate, study
from transformer.show import load_results

LONG_STEPS = 5 * BASE["steps"]
LONG_ROWS = ("base", "no dropout", "dropout 0.2", "no smoothing")

# A wider feed-forward block gives back the parameters that sharing saves.
ROWS: dict[str, dict[str, Any]] = {
    "base": {},
    "queries share with keys": {"attention": "q=k", "d_ff": 304},
    "keys share with values": {"attention": "k=v", "d_ff": 304},
    **{name: {"positions": name} for name in BASES},
    "side by side": {"positions": "side by side"},
    "side by side, projected": {"positions": "projected"},
}
NO_WARM_UP = {"norm_position": "pre", "warmup_share": 0.0}
STARTS: dict[str, dict[str, Any]] = {
    "usual start": {"dropout": 0.0},
    "passing start": PASSING,
    "passing, 6 layers": PASSING | {"n_layers": 6},
}


def rerun(name: str, changes: dict[str, Any], quick: bool) -> dict[str, Any]:
    """A row of the table with further changes, at the rate that the table chose for it."""
    row = load_results("variations")["results"]["rows"][name]
    return at_known_rate("more_variations", row["changes"] | changes, row["rate"], quick)


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    register_parts()
    results = {
        "rows": {name: {"changes": row} | study(name, row, quick) for name, row in ROWS.items()},
        "pre_norm_without_warm_up": study("pre-norm, no warm-up", NO_WARM_UP, quick),
        "no_residuals": {name: rerun("no residuals", row, quick) for name, row in STARTS.items()},
        "long_steps": LONG_STEPS,
        "long_rows": {name: rerun(name, {"steps": LONG_STEPS}, quick) for name in LONG_ROWS},
    }
    write_results("more_variations", "python -m experiments.more_variations", results, quick=quick)


if __name__ == "__main__":
    main()
