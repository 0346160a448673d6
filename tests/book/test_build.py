"""The build cannot pass falsely. Each test builds a tiny book."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WARN = "import warnings; warnings.warn({!r})"


def test_a_cell_that_raises_fails_even_the_plain_command(book):
    book.write("1 / 0")
    result = book.build()
    assert result.returncode != 0
    assert "ZeroDivisionError" in result.stderr


def test_a_cell_may_take_as_long_as_our_setting_says(book):
    path = book.folder / "_config.yml"
    config = yaml.safe_load(path.read_bytes())
    assert config["execute"]["timeout"] >= 1800
    # The default is 30 seconds. If a shorter limit takes effect, so does our longer one.
    config["execute"]["timeout"] = 1
    path.write_text(yaml.safe_dump(config), encoding="utf-8")
    book.write("import time; time.sleep(20)")
    assert "timed out while it was being executed, after 1 seconds" in book.build().stderr


def test_a_change_to_imported_code_reaches_the_page_without_a_clean_build(book):
    book.write("import package; print(package.CONSTANT)")
    for constant in "the first value", "the value after a change":
        (book.folder / "book/package.py").write_text(f"CONSTANT = {constant!r}", encoding="utf-8")
        result = book.build("-W")
        assert result.returncode == 0, result.stderr
        assert constant in book.page() and "stale output" not in book.page()


def test_a_broken_link_or_a_cells_warning_fails_the_strict_command(book):
    book.write(WARN.format("mind the gap"), "[here](#A-page) and [gone](#No-such-heading)")
    result = book.build("-W", "--keep-going")
    assert result.returncode != 0
    assert "No-such-heading" in result.stderr and "A-page" not in result.stderr
    assert "stderr was found" in result.stderr


@pytest.mark.skipif(not shutil.which("make"), reason="this test needs make")
def test_make_book_executes_and_offers_the_downloads_in_spite_of_an_old_driver(book):
    book.write(WARN.format("CUDA initialization: the driver is too old") + "; print(6 * 7070)")
    shutil.copy(ROOT / "Makefile", book.folder)
    # With the environment that is running this test, in place of a new one.
    result = book.run("make", "book", "--assume-old=venv", f"BIN={Path(sys.executable).parent}")
    assert result.returncode == 0, result.stderr
    assert "42420" in book.page() and "stale output" not in book.page()
    assert {path.suffix for path in book.site.glob("downloads/*")} == {
        ".whl",
        ".zip",
        ".ipynb",
        ".py",
    }


def test_the_chinese_edition_shows_the_outputs_of_the_one_run(book):
    shutil.copytree(ROOT / "tools", book.folder / "tools")
    (book.folder / "book/zh").mkdir()
    for name in "workbook", "playground":
        (book.folder / f"book/{name}.md").write_text("# A title", encoding="utf-8")
    runs = book.folder / "runs.txt"
    book.write(f"with open({str(runs)!r}, 'a') as file: file.write('ran')\nprint(6 * 7070)")
    result = book.build("-W")
    assert result.returncode == 0, result.stderr
    page = (book.site / "zh/book/index.html").read_text(encoding="utf-8")
    assert "42420" in page and "stale output" not in page and 'class="untranslated"' in page
    assert runs.read_text() == "ran"
