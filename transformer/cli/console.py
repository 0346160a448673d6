"""Messages on standard error."""

import os
import sys


def is_leader() -> bool:
    """Whether this is the only process or, under `torchrun`, number 0.

    Unlike `processes.rank`, this knows before the processes have joined and after they have parted.
    """
    return os.environ.get("WORLD_SIZE", "1") == "1" or os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    """Tell the user once, however many processes run."""
    if is_leader():
        print(message, file=sys.stderr, flush=True)
