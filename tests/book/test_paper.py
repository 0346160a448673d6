"""A reader with the paper open finds each of its parts under a heading of the annotated paper."""

import re
from pathlib import Path

import nbformat

CELLS = nbformat.read(Path(__file__).parents[2] / "book/paper.ipynb", as_version=4).cells
PROSE = "\n".join(cell.source for cell in CELLS if cell.cell_type == "markdown")
HEADINGS = re.findall(r"^#+ ([^:\n]+)", PROSE, re.MULTILINE)  # each up to its colon
SECTIONS = "1 2 3 3.1 3.2 3.2.1 3.2.2 3.2.3 3.3 3.4 3.5 4 5 5.1 5.2 5.3 5.4 6 6.1 6.2 6.3 7"


def headings(*kinds):
    return [heading for heading in HEADINGS if heading.split()[0] in kinds]


def test_the_sections_run_from_the_abstract_to_the_appendix():
    numbered = [f"Section {number}" for number in SECTIONS.split()]
    assert headings("Abstract", "Section", "Appendix") == ["Abstract", *numbered, "Appendix"]


def test_every_figure_table_and_numbered_equation_has_a_heading():
    for kind, count in ("Figure", 5), ("Table", 4), ("Equation", 3):
        assert headings(kind) == [f"{kind} {number}" for number in range(1, count + 1)]


def test_it_links_to_the_paper():
    assert "](https://arxiv.org/abs/1706.03762)" in PROSE
