"""Showing how far a run has come, on standard error."""

import math
import sys
from collections.abc import Iterable, Iterator

from transformer.training.loop import Step

BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def with_progress(steps: Iterable[Step], start: float = 0.0) -> Iterator[Step]:
    """Pass the steps on, with a bar from the share `start` up, or a line at every twentieth."""
    # tqdm's text bar, since it works in a terminal and in Jupyter with no widgets installed.
    from tqdm import tqdm

    # A file or a pipe cannot redraw a bar, and would keep every state of it.
    redraws = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    loss, before = math.nan, start
    with tqdm(
        total=1.0, initial=start, disable=not redraws, mininterval=0.5, miniters=0, bar_format=BAR
    ) as bar:
        for step in steps:
            loss = step.loss if math.isnan(loss) else 0.95 * loss + 0.05 * step.loss
            state = f"step {step.step}, loss {loss:.3f}"
            bar.set_postfix_str(state, refresh=False)
            bar.update(max(step.progress - bar.n, 0))
            if not redraws and passes(before, step.progress, 20):
                print(f"{step.progress:4.0%}, {state}", file=sys.stderr, flush=True)
            before = step.progress
            yield step


def passes(before: float, after: float, parts: int) -> bool:
    """Whether the progress has just reached a multiple of 1 / `parts`."""
    return int(before * parts + 1e-9) < int(after * parts + 1e-9)
