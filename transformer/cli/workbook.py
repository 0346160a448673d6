"""`transformer workbook`."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from transformer.cli.console import put, say
from transformer.workbook import forms
from transformer.workbook.marking import FAILS, PASSES, Mark, marks_apart
from transformer.workbook.pieces import PIECES

HELP = """\
Write the workbook, in which you build the Transformer yourself, or show which of its pieces
pass. Files that are already there are kept. --check runs the files with your rights.

examples:
  transformer workbook my-work
  transformer workbook --check my-work/workbook.ipynb
  transformer workbook --check class/"""


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="FOLDER", help="where to write the notebook and plain file")
    add("--solutions", action="store_true", help="write the solutions, not the blank")
    add("--check", nargs="+", metavar="PATH", help="mark these files, or all in these folders")
    add(
        "--timeout",
        type=float,
        default=120,
        metavar="S",
        help="the seconds that one piece may take (default: 120)",
    )


def run(arguments: Namespace) -> None:
    """Write the workbook, or show which of its pieces pass."""
    if (arguments.folder is None) == (arguments.check is None):
        raise ValueError("give either a FOLDER to write the workbook to, or --check and your files")
    if arguments.folder is not None:
        write(Path(arguments.folder).expanduser(), arguments.solutions)
        return
    if arguments.solutions:
        raise ValueError("--solutions goes with a FOLDER to write them to, not with --check")
    if not 0 < arguments.timeout <= 86400:
        raise ValueError(f"--timeout must be above 0 and at most 86400, not {arguments.timeout:g}")
    paths = [path for name in arguments.check for path in workbooks(Path(name).expanduser())]
    for path in paths:
        if len(paths) == 1:
            show_each(path, arguments.timeout)
        else:
            put(f"{path}: {summary(list(marks_apart(path, arguments.timeout)))}")


def write(folder: Path, solved: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in forms.files(solved).items():
        try:
            with open(folder / name, "x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            say(f"kept {folder / name}, which is already there")
        else:
            say(f"wrote {folder / name}")
    say(f"to see which steps pass: transformer workbook --check {folder / name}")


def workbooks(path: Path) -> list[Path]:
    """The file itself, or those in a folder and below it, outside hidden folders."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".py", ".ipynb")
        and not any(
            folder.name.startswith(".") or (path / folder / "pyvenv.cfg").exists()
            for folder in (file.relative_to(path), *file.relative_to(path).parents)
        )
    ]
    if not found:
        raise ValueError(f"{path} holds no .py or .ipynb file")
    return found


def show_each(path: Path, seconds: float) -> None:
    """A line for each piece, and then the diagnosis of the first that fails."""
    marks = []
    for mark in marks_apart(path, seconds):
        marks.append(mark)
        if mark.piece:
            put(f"{mark.piece:15}{mark.verdict}")
        elif mark.verdict == FAILS:
            raise ValueError(f"{path}: {mark.details}")
        elif mark.details:
            put(mark.details, "")
    put("", f"{sum(m.verdict == PASSES for m in marks[1:])} of {len(PIECES)} pass")
    if failed := next((mark for mark in marks if mark.verdict == FAILS), None):
        put("", f"{failed.piece}: {failed.details.removeprefix(f'{failed.piece}: ')}")


def summary(marks: list[Mark]) -> str:
    """A file's score, and the pieces behind each other verdict."""
    pieces: dict[str, list[str]] = defaultdict(list)
    for mark in marks:
        pieces[mark.verdict] += [mark.piece] * bool(mark.piece)
    lines = [f"{len(pieces.pop(PASSES, []))} of {len(PIECES)} pass"]
    lines += [line for mark in marks if not mark.piece for line in mark.details.splitlines()]
    lines += [f"{verdict}: {', '.join(names)}" for verdict, names in pieces.items() if names]
    return "\n  ".join(lines)
