"""What a check tells the reader, and the conditions under which it runs their code."""

import random
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import torch
from torch import nn

from transformer.common.modes import evaluating


@dataclass(repr=False)
class Diagnosis:
    """What a check found. It is true if there are no problems."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    piece: str = ""
    example: str = ""  # an input that shows the problem, what came out, and what should have
    reread: str = ""
    written: bool = True

    def __bool__(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        if not self.written:
            return f"{self.piece}: {self.problems[0]}"
        lines = [f"Problem: {problem}" for problem in self.problems]
        if self.piece:
            lines.insert(0, f"{self.piece}: {'passes' if self else 'not right yet'}.")
        lines += [self.example, self.reread and f"Reread {self.reread}."]
        lines = [line for line in lines if line] or ["No problems found."]
        return "\n".join(lines + [f"Note: {note}" for note in self.notes])


class Failure(Exception):
    """Ends a check. Its arguments are the problems, a sentence or two each."""

    def __init__(self, *problems: str, example: str = "") -> None:
        super().__init__(*problems)
        self.example = example


class Unwritten(Failure):
    """The reader's code is still a stub."""


@contextmanager
def undisturbed(yours: object) -> Iterator[None]:
    """Make a check repeatable, and put back the reader's random state and modes afterwards."""
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(), ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        random.seed(0)
        torch.default_generator.manual_seed(0)
        warnings.simplefilter("ignore")  # some of the shapes tried are not meant for it
        if isinstance(yours, nn.Module):
            stack.enter_context(evaluating(yours))
        yield
