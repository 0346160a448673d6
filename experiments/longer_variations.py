"""Rows A and E of Table 3 on `pronounce`, in runs as long as `experiments.more_variations` has.

Their gaps in the short runs are small enough to be a head start and no more. That study's long
base model is the one to compare with. About 70 minutes on one core. Resumes if stopped.
"""

from experiments.more_variations import LONG_STEPS, rerun
from experiments.record import argument_parser, write_results

ROWS = ("learned positions", "1 head", "16 heads")


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    rows = {name: rerun(name, {"steps": LONG_STEPS}, quick) for name in ROWS}
    results = {"long_steps": LONG_STEPS, "long_rows": rows}
    command = "python -m experiments.longer_variations"
    write_results("longer_variations", command, results, quick=quick)


if __name__ == "__main__":
    main()
