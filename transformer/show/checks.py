"""Hold a chapter's prose to its cells, without stopping a reader who has changed something."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def holds(sentence: str) -> Iterator[None]:
    """Check a sentence by the assertions in the `with` block.

    If one fails, say so on standard error and go on. The rest of a notebook then still runs,
    while nbval and the book's build, which allow nothing on standard error, fail.
    """
    try:
        yield
    except Exception as error:
        failed = isinstance(error, AssertionError)
        verdict = "no longer holds" if failed else "can no longer be checked"
        frames = traceback.extract_tb(error.__traceback__)  # this function's, then the block's
        cause = traceback.format_exception_only(error)[-1].strip()
        lines = [f'This sentence {verdict}: "{sentence}"', frames[1].line, str(error) and cause]
        print(*filter(None, lines), sep="\n    ", file=sys.stderr)
