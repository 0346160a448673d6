"""Write book/workbook.md from the workbook's source: `python -m tools.workbook_page`."""

from pathlib import Path

from transformer.workbook.forms import page

PAGE = Path(__file__).parents[1] / "book/workbook.md"

if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
