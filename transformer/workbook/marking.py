"""Run a reader's workbook file, and check each piece that it defines."""

import ast
import io
import json
import multiprocessing
import re
import signal
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from transformer.workbook.comparing import guarded
from transformer.workbook.diagnosis import Failure, Unwritten
from transformer.workbook.pieces import PIECES, check

PASSES, FAILS, UNWRITTEN, TAKEN = "passes", "fails", "not written", "taken from ours"


class Mark(NamedTuple):
    piece: str  # empty for the file itself, whose mark comes first
    verdict: str
    details: str = ""


def code_of(path: Path) -> list[str]:
    """A file's cells, so that a syntax error costs one of them only."""
    if path.suffix.lower() == ".ipynb":
        cells = json.loads(path.read_bytes())["cells"]
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        return [re.sub(r"(?m)^[%!].*", "", text) for text in code]  # Jupyter's own commands
    text = decode_source(path.read_bytes())
    starts = [0, *(match.start() for match in re.finditer(r"(?m)^# %%", text)), len(text)]
    # The empty lines in front keep the file's line numbers.
    return [
        "\n" * text.count("\n", 0, a) + text[a:b] for a, b in zip(starts, starts[1:], strict=False)
    ]


def statements(code: str, file: str) -> Iterator[CodeType]:
    """Each top-level statement, except those that only call `check` or wait for it to pass."""
    for node in ast.parse(code, file).body:
        asks = any(getattr(part, "id", "") == "check" for part in ast.walk(node))
        if not (asks and isinstance(node, ast.Expr | ast.If | ast.Assert)):
            yield compile(ast.Module([node], []), file, "exec")


def define(path: Path, names: dict[str, Any]) -> list[str]:
    """Run the file past any errors, and return them."""
    errors = []
    for cell in code_of(path):
        try:
            compiled = list(statements(cell, path.name))
        except SyntaxError as error:
            errors.append(f"A cell was left out. Line {error.lineno}: {error.msg}.")
            continue
        for statement in compiled:
            try:
                with guarded():
                    exec(statement, names)
            except Failure as failure:
                errors += [] if isinstance(failure, Unwritten) else failure.args[:1]
    return errors


def marks(path: Path, pieces: list[str]) -> Iterator[Mark]:
    """Mark a file in this process. Its own calls of `check` count for nothing."""
    reader = sys.modules["your_workbook"] = ModuleType("your_workbook")
    reader.__file__ = str(path)
    try:
        yield Mark("", PASSES, "\n".join(define(path, vars(reader))))
    except (OSError, ValueError, SyntaxError, KeyError, TypeError) as error:
        yield Mark("", FAILS, f"It cannot be read as a workbook: {error}")
        return
    for piece in pieces:
        yours = getattr(reader, name := PIECES[piece].name, None)
        if not callable(yours):
            yield Mark(piece, UNWRITTEN, f"{piece}: the file defines no {name}.")
        elif str(getattr(yours, "__module__", "")).startswith("transformer."):
            yield Mark(piece, TAKEN)
        else:
            found = check(piece, yours)
            verdict = PASSES if found else FAILS if found.written else UNWRITTEN
            yield Mark(piece, verdict, repr(found))


def _work(path: Path, pieces: list[str], pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    sys.path.append(str(path.parent))  # for the reader's own modules
    pipe.send(None)  # PyTorch is imported, and the clock may start
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        for mark in marks(path, pieces):
            pipe.send(mark)


def _one_process(path: Path, pieces: list[str], seconds: float) -> Generator[Mark, None, None]:
    """`marks` in another process, up to and including any that hangs or ends it."""
    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(path, pieces, theirs))
    process.start()
    theirs.close()
    piece = ""
    try:
        pipe.recv()
        for piece in ["", *pieces]:
            if not pipe.poll(seconds):
                yield Mark(piece, FAILS, f"It did not finish in {seconds:g} seconds.")
                return
            yield pipe.recv()
    except (EOFError, OSError):
        yield Mark(piece, FAILS, "It ended Python itself.")
    finally:
        process.kill()
        process.join()
        pipe.close()


def marks_apart(path: Path, seconds: float) -> Iterator[Mark]:
    """Mark a file apart from all others. After a piece that hangs, a new process goes on."""
    left = list(PIECES)
    while left:
        with closing(_one_process(path, left.copy(), seconds)) as found:
            whole = next(found)
            if whole.verdict == FAILS or len(left) == len(PIECES):
                yield whole
            if whole.verdict == FAILS:
                return
            for mark in found:
                left.remove(mark.piece)
                yield mark
