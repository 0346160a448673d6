"""`fit`: its choices, its folder, and what it refuses."""

import csv
from pathlib import Path

import numpy as np
import pytest
import torch

from transformer import Batches, Subwords, Translator, cross_entropy, fit
from transformer.pipeline.run import Run

PAIRS = [("ab", "ba"), ("abc", "cba"), ("c", "c")]
TINY = {"d_model": 8, "n_heads": 2, "n_layers": 1, "d_ff": 8, "progress": False}


def quick(pairs=PAIRS, **settings):
    return fit(pairs, **({"steps": 2} | TINY | settings))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_seed_decides_the_weights_and_the_callers_is_untouched():
    before = torch.get_rng_state()
    first, again, other = (quick(seed=s, dropout=0.3).model.embeddings.source for s in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_a_one_step_run_fills_its_folder(tmp_path, capsys):
    numbers = {"steps": np.int64(1), "dropout": np.float32(0.5)}
    translator = quick(iter(PAIRS), out=tmp_path, validation=PAIRS[:2], **numbers)
    assert capsys.readouterr() == ("", "") and not translator.model.training
    files = contents(tmp_path)
    assert len(files) == 5 and files["loss.png"].startswith(b"\x89PNG")
    [row] = csv.DictReader(files["log.csv"].decode().splitlines())
    loaded = Translator.load(tmp_path)
    held_out = cross_entropy(loaded.model, Batches(PAIRS[:2], loaded.vocabulary).epoch())
    assert (row["step"], row["tokens"]) == ("1", "9")
    assert float(row["validation_loss"]) == pytest.approx(held_out, rel=1e-5)


def test_none_asks_for_the_papers_rate(tmp_path):
    quick(steps=1, out=tmp_path, peak_rate=None, clip_norm=None, warmup=100)
    [row] = csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    assert float(row["rate"]) == pytest.approx(8**-0.5 * 100**-1.5)


def test_plenty_of_sentences_get_sub_words_and_the_rest_characters():
    sentences = [(f"there are {n} dogs in the park", f"{n} Hunde") for n in range(1000)]
    assert isinstance(quick(sentences).vocabulary, Subwords)
    assert quick(sentences[:20]).vocabulary.source == "chars"


def test_targets_far_longer_than_their_sources_are_not_cut_off():
    run = Run([("a", "b" * 80)], {}, torch.device("cpu"))
    assert run.translator.max_length > 80


def test_empty_pairs_are_counted():
    with pytest.warns(UserWarning, match="skipped 2 of 5 pairs as empty"):
        quick([*PAIRS, ("", "a"), ("a", "")])


@pytest.mark.parametrize(
    "pairs, settings, message",
    [
        ([], {}, "no pairs"),
        ([("", "")], {}, "no pairs with text on both sides"),
        ("pairs.tsv", {}, "read_pairs .* not 'pairs.tsv'"),
        (Path("pairs.tsv"), {}, "read_pairs"),
        (None, {}, "not None"),
        (["ab"], {}, "number 1 is 'ab'"),
        ([("a", "b"), ("a", 1)], {}, r"number 2 is \('a', 1\)"),
        (PAIRS, {"validation": [("a",)]}, "validation pairs must"),
        (PAIRS, {"tokens": "letters"}, "'letters'.* chars, words, bpe"),
        (PAIRS, {"tokens": Path("chars")}, "unknown tokens"),
        (PAIRS, {"layers": 2}, "'layers'.* n_layers"),
        (PAIRS, {"steps": "10"}, "steps .* not '10'"),
        (PAIRS, {"steps": np.array([1, 2])}, "steps must be a whole number"),
        (PAIRS, {"minutes": 1}, "not both"),
        (PAIRS, {"seed": -1}, "seed .* not -1"),
        (PAIRS, {"seed": 2**64}, "seed must be at most"),
        (PAIRS, {"average": 101}, "average .* not 101"),
        (PAIRS, {"n_heads": 3}, "d_model 8 .* n_heads 3"),
        (PAIRS, {"positions": "learned", "max_positions": 3}, "needs 4 positions; .* is 3"),
        (PAIRS, {"device": "gpu"}, "no device 'gpu'"),
        (PAIRS, {"resume": True, "overwrite": True}, "cannot go with overwrite"),
        (PAIRS, {"resume": True, "out": None}, "needs a folder"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, pairs, settings, message):
    with pytest.raises(ValueError, match=message):
        quick(pairs, **({"out": tmp_path / "run"} | settings))
    assert not (tmp_path / "run").exists()


def test_a_run_is_replaced_only_when_asked_and_by_one_that_has_started(tmp_path, monkeypatch):
    quick(tokens="bpe", out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="--resume.*--overwrite"):
        quick(out=tmp_path)
    with pytest.raises(FileExistsError, match="is a file"):
        quick(out=tmp_path / "notes.txt", overwrite=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("transformer.training.loop.Objective.forward", lambda *_: 1 / 0)
        quick(out=tmp_path, overwrite=True)
    assert contents(tmp_path) == before

    quick(tokens="words", out=tmp_path, overwrite=True)
    assert Translator.load(tmp_path).vocabulary.source == "words"
    assert set(before) - set(contents(tmp_path)) == {"subwords.model"}


def test_a_run_that_diverges_leaves_a_model_that_loads(tmp_path):
    with pytest.raises(FloatingPointError, match="at step 2"):
        quick(out=tmp_path, peak_rate=1e30)
    assert all(p.isfinite().all() for p in Translator.load(tmp_path).model.parameters())
