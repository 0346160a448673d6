"""The workbook as a reader gets it, and the command that writes and marks it."""

import json
import runpy
from pathlib import Path

import nbformat
import pytest

from transformer.cli import main
from transformer.workbook import forms
from transformer.workbook.marking import FAILS, PASSES, TAKEN, UNWRITTEN, marks, marks_apart
from transformer.workbook.pieces import PIECES

SOFTMAX = "def softmax(x):\n    return x.softmax(-1)\n"
RATE = "def warmup_rate(step, d_model, warmup):\n    return 0.1\n"


def verdicts(found):
    return {mark.piece: mark.verdict for mark in found if mark.piece}


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding=encoding)
    return path


def test_the_books_page_is_made_from_the_source():
    page = Path(__file__).parents[2] / "book/workbook.md"
    assert page.read_text(encoding="utf-8") == forms.page(), "run python -m tools.workbook_page"


@pytest.mark.parametrize("solved", [False, True])
def test_both_forms_hold_the_same_code(solved):
    notebook = nbformat.reads(forms.notebook(solved), as_version=4)
    nbformat.validate(notebook)
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert code and all(cell in forms.script(solved) for cell in code)
    assert ("raise NotImplementedError" in "".join(code)) != solved


@pytest.mark.slow
def test_the_solutions_all_pass(tmp_path):
    path = written(tmp_path / "solutions.ipynb", forms.notebook(solved=True))
    assert verdicts(marks(path, list(PIECES))) == dict.fromkeys(PIECES, PASSES)


@pytest.mark.slow
def test_the_blank_runs_to_its_end_and_passes_nothing(tmp_path, capsys):
    path = written(tmp_path / "workbook.py", forms.script(solved=False))
    runpy.run_path(path, run_name="__main__")
    out, err = capsys.readouterr()
    assert out.count("not written yet") == len(PIECES) and not err
    assert verdicts(marks(path, list(PIECES))) == dict.fromkeys(PIECES, UNWRITTEN)


def test_work_is_never_overwritten(tmp_path, capsys):
    mine = written(tmp_path / "workbook.py", "my work")
    assert main(["workbook", str(tmp_path)]) == 0
    assert mine.read_text() == "my work" and "kept" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"workbook.py", "workbook.ipynb"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_error_costs_only_its_own_piece(tmp_path, encoding):
    taken = 'from transformer.workbook import ours\nshift = ours("shift")\n'
    text = f"1 / 0\n{SOFTMAX}# %%\ndef attention(:\n# %%\n{RATE}{taken}"
    whole, *rest = marks(written(tmp_path / "a.py", text, encoding), list(PIECES))
    assert "ZeroDivisionError" in whole.details and "Line 5" in whole.details
    wanted = {"softmax": PASSES, "rate": FAILS, "shift": TAKEN}
    assert verdicts(rest) == dict.fromkeys(PIECES, UNWRITTEN) | wanted


@pytest.mark.slow
def test_a_piece_that_ends_python_leaves_the_rest_to_be_marked(tmp_path):
    path = written(tmp_path / "a.py", f"import os\ndef softmax(x):\n    os._exit(1)\n{RATE}")
    found = {mark.piece: mark for mark in marks_apart(path, 120)}
    assert "ended Python" in found["softmax"].details and found["rate"].verdict == FAILS
    assert set(found) == {"", *PIECES}


@pytest.mark.slow
def test_a_piece_that_hangs_is_stopped_and_shown(tmp_path, capsys):
    path = written(tmp_path / "a.py", f"import time\ndef softmax(x):\n    time.sleep(99)\n{RATE}")
    assert main(["workbook", "--check", str(path), "--timeout", "2"]) == 0
    out = capsys.readouterr().out
    assert "softmax: It did not finish in 2 seconds." in out and f"{'rate':15}fails" in out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "give either"),
        (["--check", "a.py", "--solutions"], "goes with a FOLDER"),
        (["--check", "a.py", "--timeout", "nan"], "above 0"),
    ],
)
def test_wrong_options_are_refused(options, words, capsys):
    assert main(["workbook", *options]) == 2 and words in capsys.readouterr().err


@pytest.mark.slow
def test_a_class_gets_a_score_for_each_file(tmp_path, capsys):
    cell = {"cell_type": "code", "source": ["%time 1\n", SOFTMAX]}
    written(tmp_path / "one/work.ipynb", json.dumps({"cells": [cell]}))
    written(tmp_path / "two/work.ipynb", "not a notebook")
    written(tmp_path / ".ipynb_checkpoints/work.py", SOFTMAX)
    assert main(["workbook", "--check", str(tmp_path)]) == 0
    out = capsys.readouterr().out
    assert [line.split(": ")[-1] for line in out.splitlines() if line.endswith(" pass")] == [
        f"1 of {len(PIECES)} pass",
        f"0 of {len(PIECES)} pass",
    ]
    assert "cannot be read as a workbook" in out
