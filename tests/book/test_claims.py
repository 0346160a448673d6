"""Each row of the table of claims has a verdict, and a section that shows its figures."""

import re
from pathlib import Path

import nbformat
import pytest

from tools.check_pages import anchor

BOOK = Path(__file__).parents[2] / "book"
VERDICTS = {"holds", "holds in part", "does not hold", "not tested", "not testable at this size"}
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
LINES = (BOOK / "claims.md").read_text(encoding="utf-8").splitlines()
ROWS = [
    line.strip("| ").split(" | ")
    for line, following in zip(LINES, [*LINES[1:], ""], strict=True)
    if line.startswith("| ") and not following.startswith("|-")
]


def section(page, name):
    """The prose and the printed outputs from a heading to the next one of its rank or above."""
    text = ""
    for cell in nbformat.read(BOOK / page, as_version=4).cells:
        if cell.cell_type == "markdown":
            text += f"\n{cell.source}\n"
        text += "".join(output.get("text", "") for output in cell.get("outputs", []))
    headings = re.finditer(r"^(#+) (.+)$", text, re.MULTILINE)
    [start] = [heading for heading in headings if anchor(heading[2]) == name]
    return re.split(rf"\n#{{1,{len(start[1])}}} ", text[start.end() :])[0]


def test_the_table_was_read():
    assert len(ROWS) > 33


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0][:40])
def test_a_claim_has_a_verdict_and_every_number_of_its_answer_is_in_its_sections(row):
    _, verdict, answer, links = row
    assert verdict in VERDICTS
    shown = "\n".join(section(*link) for link in re.findall(r"\]\((\S+\.ipynb)#(\S+?)\)", links))
    assert shown
    assert set(NUMBER.findall(answer)) <= set(NUMBER.findall(shown))
