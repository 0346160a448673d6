"""A run's log, with one row for each update, as a table and as a picture."""

import contextlib
import io
import math
from pathlib import Path

from transformer.common.writing import write_atomically

LOG, PLOT = "log.csv", "loss.png"
COLUMNS = ("step", "seconds", "tokens", "rate", "loss", "validation_loss")


def log_text(rows: list[list[float]]) -> str:
    """The log as CSV. A validation loss that was not measured is left empty."""
    lines = [",".join("" if math.isnan(x) else f"{x:.7g}" for x in row) for row in rows]
    return "\n".join([",".join(COLUMNS), *lines, ""])


def plot_log(folder: Path, rows: list[list[float]]) -> None:
    """Write `loss.png`, without touching pyplot's figures or needing a screen."""
    from matplotlib.figure import Figure

    from transformer.show.plots import plot_loss
    from transformer.show.style import COLORS

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    plot_loss([row[4] for row in rows], ax=axes, label="training, with label smoothing")
    if measured := [(row[0], row[5]) for row in rows if not math.isnan(row[5])]:
        steps, losses = zip(*measured, strict=True)
        axes.plot(steps, losses, "o-", color=COLORS["red"], label="validation, without smoothing")
    axes.legend()
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    with contextlib.suppress(OSError):  # on a full disk, the error about the checkpoint matters
        write_atomically({folder / PLOT: image.getvalue()})
