"""Importing matplotlib where the environment names a backend that is not installed."""

import os
import sys
from contextlib import suppress


def import_matplotlib() -> None:
    """A notebook hands its own MPLBACKEND to the commands that it starts, and the import fails."""
    if "matplotlib" in sys.modules or not (backend := os.environ.get("MPLBACKEND")):
        return
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend  # as the import would have done
