import hashlib
import random
import re
import zipfile

import pytest

from transformer import load_task
from transformer.data import tatoeba
from transformer.data.tatoeba import split_by_sentence


def made_up_pairs():
    """Sentences that repeat on both sides, in varying case and punctuation."""
    dice = random.Random(0)

    def sentence(word):
        text = f"{word} {dice.randrange(6000)}{dice.choice(['', '.', '!', ' ?'])}"
        return dice.choice([str.lower, str.upper, str.title])(text)

    return [(sentence("English"), sentence("Deutsch")) for _ in range(4000)]


def test_no_sentence_is_in_two_splits_whatever_its_case_and_punctuation():
    pairs = made_up_pairs()
    splits = split_by_sentence(pairs)
    assert sorted(pair for split in splits.values() for pair in split) == sorted(set(pairs))
    train, validation, test = (
        {re.sub(r"\W", "", text).lower() for pair in split for text in pair}
        for split in splits.values()
    )
    assert validation and test and len(train) + len(validation) + len(test) < 1.6 * len(pairs)
    assert not (train & validation or train & test or validation & test)


def test_the_order_of_the_pairs_does_not_move_the_split():
    forwards, backwards = (split_by_sentence(made_up_pairs()[::way]) for way in (1, -1))
    assert all(set(forwards[name]) == set(backwards[name]) for name in forwards)


def test_the_task_reads_a_checked_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "deu-eng.zip", "w") as archive:
        archive.writestr("deu.txt", "Go  on.\tWeiter\u00admachen!\r\nHi.\tHallo.\r\n")
    with pytest.raises(OSError, match="is damaged"):
        load_task("tatoeba", data_dir=tmp_path)
    digest = hashlib.sha256((tmp_path / "deu-eng.zip").read_bytes()).hexdigest()
    monkeypatch.setattr(tatoeba, "SHA256", digest)
    task = load_task("tatoeba", data_dir=tmp_path)
    pairs = sorted(task.train + task.validation + task.test)
    assert pairs == [("Go on.", "Weitermachen!"), ("Hi.", "Hallo.")]
