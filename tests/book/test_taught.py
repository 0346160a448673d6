"""No main path uses a PyTorch call before the book has taught it."""

import nbformat
import pytest
import torch
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tools.taught import BOOK, calls, main_pages, named, untaught, uses

text, code = new_markdown_cell, new_code_cell


def printed(source, **settings):
    output = new_output("display_data", {"text/markdown": f"````python\n{source}\n````"})
    return code("show_source(f)", outputs=[output], **settings)


def missing(folder, *pages):
    for number, cells in enumerate(pages):
        nbformat.write(new_notebook(cells=cells), folder / f"{number:02}-page.ipynb")
    return [use.call for use in untaught(main_pages(folder))]


def test_the_book_teaches_each_call_before_it_uses_it():
    pages = main_pages()
    assert [int(page.name[:2]) for page in pages] == list(range(14))
    assert [f"{u.page.name}, cell {u.cell}: {u.call}" for u in untaught(pages)] == []


def test_the_notation_page_lists_every_call():
    listed = set(named((BOOK / "notation.md").read_text(encoding="utf-8")))
    used = {use.call for use in uses(main_pages())}
    assert sorted(call for call in used if call.rpartition(".")[2] not in listed) == []


@pytest.mark.parametrize(
    "pages",
    [
        [[code("x.tril()")]],
        [[printed("def f(x):\n    return x.tril()")]],
        [[printed("x.tril()", metadata={"tags": ["hide-input"]})]],
        [[text("The word tril, `x.triu()` and `tril + 1`."), code("x.tril()")]],
        [[text("<details>\n\n`.tril`\n\n</details>"), code("x.tril()")]],
        [[code("x.tril()"), text("So.\n\n## Next\n\n`.tril`")]],
        [[code("x.tril()"), text("So."), code("1"), text("`.tril`")]],
        [[code("x.tril()")], [text("`.tril`")]],
        [[text("## Going deeper"), text("### More\n\n`.tril`")], [code("x.tril()")]],
    ],
)
def test_a_call_without_a_lesson_in_time_is_found(tmp_path, pages):
    assert missing(tmp_path, *pages) == [".tril"]


@pytest.mark.parametrize(
    "pages",
    [
        [[text("`tril`")], [code("x.tril()")]],
        [[text("`x.tril(1)`"), code("torch.tril(x)")]],
        [[code("x.tril()"), text("Here `.tril` keeps a triangle.\n\n## Next")]],
        [[code("x.tril()", metadata={"tags": ["hide-input"]})]],
        [[printed("x.tril()", metadata={"tags": ["hide-cell"]})]],
        [[text("So.\n\n## Going deeper"), code("x.tril()")]],
    ],
)
def test_a_call_that_is_taught_folded_or_deeper_passes(tmp_path, pages):
    assert missing(tmp_path, *pages) == []


def test_imports_in_a_folded_cell_say_what_is_pytorch(tmp_path):
    imports = "import numpy as np\nfrom torch.optim import Adam"
    cells = [code(imports, metadata={"tags": ["hide-input"]}), code("Adam(np.exp(1))")]
    assert missing(tmp_path, cells) == ["Adam"]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("torch.linalg.pinv(x).mT", ["torch.linalg.pinv", ".mT"]),
        ("class A(nn.Module): pass", ["nn.Module"]),
        ("f'{x.gather(0, i)}'", [".gather"]),
        ("model.eval(); optimiser.zero_grad()", [".eval", ".zero_grad"]),
        ("x.split(2); x.topk(2).values", [".split", ".topk", ".values"]),
        ("text.split(); table.values(); math.log(2); vocabulary.encode(task.train)", []),
        ("self.norm(x).norm(); model.train()", [".norm", ".train"]),
        ("def f(x: torch.Tensor) -> nn.Module: pass", []),
    ],
)
def test_what_counts_as_pytorch(source, found):
    assert list(calls(source)) == found


def test_reading_pytorchs_files_finds_the_members_that_importing_it_does():
    kinds = torch.Tensor, torch.nn.Module, torch.optim.Optimizer
    names = {name for kind in kinds for name in dir(kind) if callable(getattr(kind, name))}
    public = [name for name in names if not name.startswith("_")]
    unknown = [name for name in public if not list(calls(f"x.{name}(dim=0)"))]
    assert len(unknown) < len(public) / 50, unknown  # its stubs leave out a few, such as `cdouble`
