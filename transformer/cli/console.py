"""Results on standard output, and messages on standard error."""

import errno
import os
import sys
from typing import TextIO

WINDOWS = sys.platform == "win32"


def is_leader() -> bool:
    """Whether this is the only process or, under `torchrun`, number 0.

    Unlike `processes.rank`, this knows before the processes have joined and after they have parted.
    """
    return os.environ.get("WORLD_SIZE", "1") == "1" or os.environ.get("RANK", "0") == "0"


def say(message: str) -> None:
    """Tell the user once, however many processes run."""
    if is_leader():
        _write(sys.stderr, f"{message}\n")


def put(*lines: str) -> None:
    """Write these lines of results now, since their reader may be waiting."""
    _write(sys.stdout, "".join(f"{line}\n" for line in lines))


def _write(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        if WINDOWS and error.errno == errno.EINVAL:  # its word for a pipe that was closed
            raise BrokenPipeError(errno.EPIPE, "Broken pipe") from error
        raise
