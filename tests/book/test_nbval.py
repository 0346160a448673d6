"""nbval can fail: a chapter notices when the package is broken on purpose."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tools.store_outputs import METADATA

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]

# The chapter that must notice, then a file of transformer/model, its text, and the broken text.
BREAKAGES = {
    "no scale": ("02-attention", "scores.py", " / math.sqrt(d_k)", ""),
    "inverted mask": ("05-masks", "masks.py", ".tril(past)", ".triu(past + 1)"),
    "unbiased variance": (
        "07-residuals-and-norms",
        "norms.py",
        "keepdim=True, correction=0",
        "keepdim=True",
    ),
    "wrong exponent": (
        "09-positions",
        "positions.py",
        "(two_i / d_model)",
        "(2 * two_i / d_model)",
    ),
}


@pytest.mark.parametrize(("chapter", "file", "right", "wrong"), BREAKAGES.values(), ids=BREAKAGES)
def test_a_chapter_fails_on_a_broken_package(tmp_path, chapter, file, right, wrong):
    path = shutil.copytree(ROOT / "transformer", tmp_path / "transformer") / "model" / file
    source = path.read_text(encoding="utf-8")
    assert source.count(right) == 1
    path.write_text(source.replace(right, wrong), encoding="utf-8")

    result = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "-x", f"book/{chapter}.ipynb"]
        + ["-p", "no:cacheprovider"],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED, result.stdout
    assert "Cell outputs differ" in result.stdout or "no longer holds" in result.stdout


def test_a_failed_check_fails_its_cell_and_the_next_still_runs(book):
    cells = [
        new_code_cell(source, execution_count=1)
        for source in (
            "from transformer.show import holds\nwith holds('Two is odd'): assert 2 % 2\nx = 1",
            "with holds('The rest ran'): assert x == 1",
        )
    ]
    nbformat.write(new_notebook(cells=cells, metadata=METADATA), book.folder / "book/index.ipynb")
    result = book.run(sys.executable, "-m", "pytest", "--nbval", "book", PYTHONPATH=str(ROOT))
    assert "1 failed, 1 passed" in result.stdout  # even without this book's conftest.py


def test_a_warning_fails_a_cell_whose_output_is_ignored_unless_it_is_of_an_old_driver(book):
    cells = [
        new_code_cell(
            f"import warnings; warnings.warn({text!r})",
            execution_count=1,
            metadata={"tags": ["nbval-ignore-output"]},
        )
        for text in ("CUDA initialization: the driver is too old", "mind the gap")
    ]
    nbformat.write(new_notebook(cells=cells, metadata=METADATA), book.folder / "book/index.ipynb")
    shutil.copy(ROOT / "book/conftest.py", book.folder / "book")
    result = book.run(sys.executable, "-m", "pytest", "--nbval", "book", PYTHONPATH=str(ROOT))
    assert "1 failed, 1 passed" in result.stdout and "mind the gap" in result.stdout
