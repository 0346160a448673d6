"""`transformer translate`."""

import io
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable
from typing import BinaryIO

from transformer.cli.console import say
from transformer.cli.inputs import open_model, typed_text
from transformer.common.special import UNKNOWN
from transformer.data.lines import clean, read_lines
from transformer.pipeline.translator import Translator

STDIN = "standard input"


def run(arguments: Namespace) -> None:
    """Answer whatever has arrived before waiting for more: one typed line, or a file's block."""
    translator = open_model(arguments)
    waiting: list[str] = []

    def answer() -> None:
        texts, waiting[:] = list(waiting), []
        for output in translate_quietly(translator, texts, arguments.beam):
            print(" ".join(output.splitlines()))  # a model may have learnt to write line breaks
        sys.stdout.flush()

    if arguments.texts:
        place = "text"
        texts = (typed_text(text, f"text {n}") for n, text in enumerate(arguments.texts, 1))
    else:
        place = f"{STDIN}, line"
        if sys.stdin.isatty():
            say(f"type a line, then Enter; Ctrl-{'Z' if sys.platform == 'win32' else 'D'} ends")
        lines = read_lines(_Watched(sys.stdin.buffer, answer), STDIN, arguments.encoding)
        texts = (clean(line) for line in lines)

    warned = False
    try:
        for number, text in enumerate(texts, 1):
            if UNKNOWN in translator.source_ids(text, f"{place} {number:,}") and not warned:
                warned = True
                say(f"warning: {place} {number:,} is the first with tokens the model never saw")
            waiting.append(text)
    except ValueError:
        answer()  # the lines before a refused one
        raise
    answer()


def translate_quietly(translator: Translator, texts: list[str], beam_size: int) -> list[str]:
    """One of many batches: the caller warns of unknown tokens, once for all of them."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* tokens that the model has never seen")
        return translator.translate(texts, beam_size)


class _Watched(io.BufferedIOBase):
    """A stream that calls `before` ahead of each read, since a read may wait."""

    def __init__(self, stream: BinaryIO, before: Callable[[], None]) -> None:
        self._read, self._before = getattr(stream, "read1", stream.read), before

    def read1(self, size: int = -1) -> bytes:
        self._before()
        return self._read(size)
