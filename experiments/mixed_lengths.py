"""LayerNorm against BatchNorm on `pronounce`, when each batch holds words of every length.

The treatment is that of `experiments.variations`, whose batches hold words of one length. Then each
runs five times as long at the same rate. About 45 minutes on one core. Resumes if stopped.
"""

from experiments.longer_variations import long_run
from experiments.record import argument_parser, write_results
from experiments.variations import study

ROWS = {
    "LayerNorm": {"norm": "layer", "mixed_lengths": True},
    "BatchNorm": {"norm": "batch", "mixed_lengths": True},
}


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    short = {name: study(name, changes, quick) for name, changes in ROWS.items()}
    long = {name: long_run(changes, short[name]["rate"], quick) for name, changes in ROWS.items()}
    results = {"short": short, "long": long}
    write_results("mixed_lengths", "python -m experiments.mixed_lengths", results, quick=quick)


if __name__ == "__main__":
    main()
