import base64
import io

import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image

from tools.store_outputs import main, shrink


def chapter(folder, *sources):
    cells = [new_code_cell(source, id=f"cell-{i}") for i, source in enumerate(sources)]
    nbformat.write(new_notebook(cells=cells), folder / "chapter.ipynb")
    return folder / "chapter.ipynb"


@pytest.mark.slow
def test_a_chapter_runs_in_its_folder_and_a_second_run_changes_no_byte(tmp_path):
    path = chapter(tmp_path, "import os", "print(os.listdir(), flush=True); print('é')")
    main([str(path)])
    first = path.read_bytes()
    cell = nbformat.read(path, 4).cells[1]
    assert (cell.id, cell.execution_count, cell.metadata) == ("cell-1", 2, {})
    assert [output.text for output in cell.outputs] == ["['chapter.ipynb']\né\n"]
    main([str(path)])
    assert path.read_bytes() == first


@pytest.mark.slow
def test_a_failing_cell_leaves_the_chapter_as_it_was(tmp_path):
    path = chapter(tmp_path, "1 / 0")
    before = path.read_bytes()
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        main([str(path)])
    assert path.read_bytes() == before


def test_shrinking_a_figure_keeps_flat_colours_exact_and_the_rest_close():
    figure, buffer = Figure(), io.BytesIO()
    ax = figure.subplots()
    figure.colorbar(ax.imshow(np.random.default_rng(0).random((6, 6)), cmap="RdBu"))
    figure.savefig(buffer, format="png")
    png = base64.b64encode(buffer.getvalue()).decode()
    small = shrink(png)
    before, after = (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(text))).convert("RGBA"), dtype=int)
        for text in (png, small)
    )
    assert len(small) < len(png) and shrink(small) == small
    assert (before == after).all(axis=-1).mean() > 0.97
    assert np.abs(before - after).max() <= 24
