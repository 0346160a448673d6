"""Each rule for pages catches the fault that it is there for, and nothing else."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.check_pages import problems

FIGURE = new_output("display_data", data={"image/png": ""})
IGNORED = {"tags": ["nbval-ignore-output"]}
FOLDED = {"jupyter": {"source_hidden": True}}
SOLUTION = {
    "tags": ["hide-cell"],
    "jupyter": {"source_hidden": True, "outputs_hidden": True},
    "mystnb": {"code_prompt_show": "Show solution"},
}


def code(source="x = 1", count=1, **fields):
    return new_code_cell(source, execution_count=count, **fields)


def check(folder, cells, name="index.ipynb"):
    (folder / "other.md").write_text("# Why `d_k`, then?\n", encoding="utf-8")
    nbformat.write(new_notebook(cells=cells), folder / name)
    return problems(folder / name)


def test_a_sound_page_has_no_problems(tmp_path):
    text = (
        "# A title\n\n[a](#A-title) [b](other.md#Why-d_k,-then?) [c](https://x.org/home/) $[0](1)$"
    )
    cells = [
        new_markdown_cell(text),
        code(outputs=[FIGURE], metadata={"mystnb": {"image": {"alt": "A dot."}}, **IGNORED}),
        code("with holds('a Title: a, b'):\n    assert x", 2, metadata=SOLUTION),
        code(count=3, metadata=SOLUTION),
        code(count=4, outputs=[new_output("display_data", data={"image/svg+xml": "<desc>A box"})]),
    ]
    assert check(tmp_path, cells, "01-sound.ipynb") == []


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (code(count=None), "not run in order"),
        (code(count=7), "not run in order"),
        (code(outputs=[new_output("stream", name="stderr", text="!")]), "stderr"),
        (code(outputs=[new_output("stream", text="saved /home/me/x")]), "path from one machine"),
        (code(r"open(r'C:\Users\me')"), "path from one machine"),
        (code(outputs=[FIGURE]), "without alt text"),
        (code(metadata=IGNORED), "no assertion follows"),
        (code(metadata={"tags": ["nbval-skip"]}), "skipped by nbval"),
        (code("assert x", metadata=FOLDED), "outside `with holds"),
        (code("torch.testing.assert_close(x, y)", metadata=FOLDED), "outside `with holds"),
        (code("with holds('Gone'): assert x", metadata=FOLDED), "that the page does not have"),
        (code("with holds(''): x == 1", metadata=FOLDED), "without an assertion"),
        (code("with holds(''): assert x"), "not folded"),
        (code(outputs=[new_output("stream", text="42")], metadata=SOLUTION), "Run All would show"),
        (code("torch.set_grad_enabled(False)"), "whole kernel"),
        (new_markdown_cell("see {eq}`one`"), "MyST"),
        (new_markdown_cell("```{note}\nx\n```"), "MyST"),
        (new_markdown_cell("[x](gone.ipynb)"), "no such file"),
        (new_markdown_cell("# A title\n[x](#a-title)"), "no such heading, only A-title"),
        (new_markdown_cell("![](other.md)"), "without alt text"),
    ],
)
def test_a_fault_is_found(tmp_path, cell, message):
    (found,) = check(tmp_path, [cell])
    assert message in found


@pytest.mark.parametrize("count", [0, 1, 4])
def test_a_chapter_needs_two_or_three_solutions(tmp_path, count):
    cells = [code(count=i + 1, metadata=SOLUTION) for i in range(count)]
    (found,) = check(tmp_path, cells, "01-chapter.ipynb")
    assert found.startswith(f"{count} folded solutions")
