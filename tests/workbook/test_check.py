"""`check` passes right answers in any style, and catches and names wrong ones."""

import ast
import json
import math
import random
import re
import runpy
from functools import cache
from pathlib import Path

import pytest
import torch
from torch import nn

from transformer import Translator, check_attention
from transformer.workbook import check, forms, load_weights, ours
from transformer.workbook.comparing import SEVERAL
from transformer.workbook.pieces import PIECES

HERE = Path(__file__).parent
BOOK = HERE.parents[1] / "book"
PLANTED = runpy.run_path(HERE / "planted.py")
BUGS, REWRITES = (
    [(piece, *edit) for piece, edits in PLANTED[name].items() for edit in edits]
    for name in ("BUGS", "REWRITES")
)
SOLUTIONS = re.sub(
    r"(?m)^(print|if check|example|    print).*",
    "",
    "\n".join(text for kind, text in forms.cells(solved=True) if kind == "code"),
)
# An encoder layer has one attention, so no output can tell where its mask was lost.
TWINS = {("encoder_layer", "not given its mask")}
# A process's first optimiser takes seconds to import, and the bundled model is large.
DEAR = {"train", "reverser", "pretrained"}


def marked(*values):
    return pytest.param(*values, marks=[pytest.mark.slow] * (values[0] in DEAR))


def planted(piece, old, new):
    assert old in SOLUTIONS
    names = {"__name__": "reader"}
    exec(SOLUTIONS.replace(old, new), names)
    return names[PIECES[piece].name]


@cache
def style(name):
    names = {"__name__": name}
    exec((HERE / f"styles/{name}.py").read_text(encoding="utf-8"), names)
    return names


def cells(chapter, kind="markdown"):
    [path] = BOOK.glob(f"{chapter:02}-*.ipynb")
    return [
        "".join(cell["source"])
        for cell in json.loads(path.read_bytes())["cells"]
        if cell["cell_type"] == kind
    ]


@pytest.mark.parametrize("name", ["builtin", "longhand"])  # the solutions are a third style
@pytest.mark.parametrize("piece", list(map(marked, PIECES)))
def test_a_right_answer_passes_in_another_style(piece, name):
    diagnosis = check(piece, style(name)[PIECES[piece].name])
    assert diagnosis, diagnosis


@pytest.mark.parametrize(("piece", "old", "new"), [marked(*edit) for edit in REWRITES])
def test_a_right_answer_passes_when_rewritten(piece, old, new):
    diagnosis = check(piece, planted(piece, old, new))
    assert diagnosis, diagnosis


@pytest.mark.parametrize(
    ("piece", "old", "new", "words"),
    [marked(*bug) for bug in BUGS],
    ids=[f"{piece}: {words}" for piece, *_, words in BUGS],
)
def test_a_planted_bug_is_caught_and_named(piece, old, new, words):
    diagnosis = check(piece, planted(piece, old, new))
    assert not diagnosis and words in repr(diagnosis), diagnosis
    assert f'Reread chapter {PIECES[piece].chapter}, "{PIECES[piece].section}"' in repr(diagnosis)
    assert (SEVERAL in repr(diagnosis)) == ((piece, words) in TWINS), diagnosis


def test_every_piece_has_a_planted_bug():
    assert {bug[0] for bug in BUGS} == set(PIECES) and len({bug[1:3] for bug in BUGS}) >= 60


@pytest.mark.parametrize("piece", PIECES)
def test_the_section_to_reread_exists(piece):
    _, chapter, section, _ = PIECES[piece]
    assert re.search(rf"(?m)^#+ {re.escape(section)}$", "\n".join(cells(chapter)))


@pytest.mark.parametrize("chapter", range(1, 13))
def test_a_chapters_turn_leads_to_a_step_that_exists(chapter):
    turn = "\n".join(cells(chapter)).partition("## Your turn")[2]
    steps = {title.replace(" ", "-") for title in re.findall(r"(?m)^## (.+)", forms.page())}
    linked = set(re.findall(r"workbook\.md#([^)]+)", turn))
    assert linked and linked <= steps


def test_the_steps_link_to_headings_that_exist():
    links = re.findall(r"\((\d\d)-[\w-]+\.ipynb#([^)]+)\)", forms.page())
    assert len(links) >= 16
    for chapter, anchor in links:
        titles = re.findall(r"(?m)^#+ (.+)", "\n".join(cells(int(chapter))))
        assert anchor in [title.replace(" ", "-") for title in titles]


def test_a_diagnosis_shows_the_smallest_input_and_both_outputs():
    diagnosis = check("causal_mask", lambda n: torch.ones(n, n, dtype=torch.bool).tril(-1))
    assert repr(diagnosis).splitlines()[2:] == [
        "The smallest input that shows it:",
        "  length = 2",
        "It gave:",
        "  [[False, False], [True, False]]",
        "It should give:",
        "  [[True, False], [True, True]]",
        'Reread chapter 5, "The causal mask".',
    ]


def stub(*arguments):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("yours", "words"),
    [
        (stub, "stub is not written yet"),
        (lambda *inputs: None, "None"),
        (lambda *inputs: 1 / 0, "ZeroDivisionError"),
        (lambda *inputs: exit(), "SystemExit"),
        (lambda *inputs: "a word", ""),
        (lambda *inputs: torch.zeros(2, 3, 1, 1, 2), ""),
        (lambda *inputs: [[torch.ones(2)], {}], ""),
        (lambda *inputs: math.nan, ""),
        (nn.Linear(1, 1), ""),
        (nn.Identity, ""),
    ],
)
@pytest.mark.parametrize("piece", [marked(piece) for piece in PIECES])
def test_nonsense_gets_a_sentence_and_never_a_traceback(piece, yours, words):
    diagnosis = check(piece, yours)
    assert not diagnosis and (words == "None" or words in repr(diagnosis))


def test_nan_is_said_in_words():
    assert "NaN" in check("positions", lambda *sizes: torch.full(sizes, math.nan)).problems[0]


@pytest.mark.slow
def test_the_readers_state_is_left_alone():
    def meddler(x, gain, bias):
        torch.manual_seed(1), random.seed(1), torch.set_grad_enabled(True)
        return ours("layer_norm")(x, gain, bias)

    model = ours("pretrained")()
    model.decoder.eval()
    before = torch.get_rng_state(), random.getstate(), [m.training for m in model.modules()]
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert check("layer_norm", meddler) and check("pretrained", model)
            assert check("residual", ours("residual")) and not torch.is_grad_enabled()
    assert torch.equal(torch.get_rng_state(), before[0]) and random.getstate() == before[1]
    assert [module.training for module in model.modules()] == before[2]
    assert all(weight.grad is None for weight in model.parameters())
    assert not any(module._forward_hooks for module in model.modules())


def test_a_piece_that_is_built_of_others_says_to_mend_those_first():
    assert "earlier step" in repr(check("encoder_layer", nn.Identity))
    assert "earlier step" not in repr(check("softmax", torch.relu))


def test_attention_as_chapter_10_writes_it_passes_with_a_remark():
    def attention(q, k, v, mask):
        scores = q @ k.mT / math.sqrt(q.shape[-1])
        return scores.masked_fill(~mask, -math.inf).softmax(-1) @ v

    diagnosis = check("attention", attention)
    assert diagnosis and any("no key gives NaN" in note for note in diagnosis.notes)
    assert "no key gives NaN" in check_attention(ours("attention")).problems[0]


@pytest.mark.slow
def test_the_attention_class_of_chapter_10_passes_as_printed():
    names = {"__name__": "chapter"}
    for cell in cells(10, "code"):
        for node in ast.parse(re.sub(r"(?m)^%.*", "", cell)).body:
            if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef):
                exec(ast.unparse(node), names)
    diagnosis = check("multi_head", names["Attention"])
    assert diagnosis, diagnosis


def test_the_solutions_translate_as_the_package_does():
    translator, text = Translator.pretrained("en-de"), "A girl is playing with a dog."
    assert [forms.solutions()["translate"](text)] == translator.translate([text], beam_size=1)


def test_a_wrong_name_gets_a_short_message_and_loads_nothing():
    model = planted("model", "self.w_2 = ", "self.narrow = ")(6000, 128, 4, 4, 256, 0.0)
    before = model.embeddings.table.clone()
    with pytest.raises(ValueError, match="no weight named encoder.0.feed_forward.w_2") as error:
        load_weights(model)
    assert len(str(error.value)) < 200 and torch.equal(model.embeddings.table, before)


def test_a_wrong_call_is_refused():
    with pytest.raises(ValueError, match="the known ones are softmax, attention"):
        check("layernorm", stub)
    with pytest.raises(ValueError, match="not its result"):
        check("causal_mask", torch.ones(2, 2))
    assert "the class itself" in repr(check("norm", nn.LayerNorm(4)))
