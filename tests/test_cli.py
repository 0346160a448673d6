"""The command, as a user meets it. Signals and torchrun are in test_run.py."""

import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from transformer import Translator
from transformer.cli import main, parser
from transformer.cli.train import hold_out
from transformer.data.tasks import Task

MODEL = Path(__file__).parent / "format_1" / "chars"  # knows these pairs by heart
KNOWN = "a cat\teine Katze\na dog\tein Hund\ntwo dogs\tzwei Hunde\nbig\tgroß\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line beside `model` and `pairs.tsv`: its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(MODEL, "model")
    Path("pairs.tsv").write_text(KNOWN, encoding="utf-8")

    def run(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return main(shlex.split(line)), *capsys.readouterr()

    return run


@pytest.mark.parametrize("command", ["", "train", "translate", "evaluate", "attention"])
def test_the_help_has_examples_that_parse(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    lines = capsys.readouterr().out.replace("\\\n", "").splitlines()
    examples = [line for line in lines if line.startswith(("  transformer ", "  torchrun "))]
    assert len(examples) >= 2
    for example in examples:
        words = shlex.split(example.partition("transformer ")[2].partition("<")[0])
        assert parser.make_parser().parse_args(words).command == (command or words[0])


@pytest.mark.parametrize(
    "line, message",
    [
        ("", "required: command"),
        ("fly", "invalid choice: 'fly'"),
        ("train --task copy", "required: --out"),
        ("train --out x", "--task, --pairs, or --source and --target"),
        ("train --out x --task copy --pairs pairs.tsv", "in one way"),
        ("train --out x --task juggle", "pronounce"),
        ("train --out x --source pairs.tsv", "--source needs --target"),
        ("train --out x --task copy --columns 1,2", "--columns needs --pairs"),
        ("train --out x --task multi30k --data-dir model", "train.en.gz is missing"),
        ("train --out x --pairs gone.tsv", "gone.tsv: No such file"),
        ("train --out x --pairs pairs.tsv --steps 0", "steps must be"),
        ("train --out x --pairs pairs.tsv --steps 1 --minutes 1", "not allowed with"),
        ("train --out x --pairs pairs.tsv --minutes inf", "minutes must be"),
        ("train --out x --pairs pairs.tsv --hold-out 4", "leaves none"),
        ("train --out x --pairs pairs.tsv --resume", "no checkpoint"),
        ("train --out model --pairs pairs.tsv", "--overwrite"),
        ("train --out pairs.tsv/x --pairs pairs.tsv", "cannot write"),
        ("translate --model gone a", "no folder gone, and the pretrained models are en-de"),
        ("translate --model . a", "no config.json"),
        ("translate --model model --beam 0", "--beam: must be"),
        ("translate --model model --device tpu a", "no device 'tpu'"),
        ("translate --model model --encoding klingon", "unknown encoding"),
        ("evaluate --model model --pairs pairs.tsv --split test", "--split needs --task"),
        ("attention --model model big --out x.pdf", ".html or .png"),
        ("attention --model model ' ' --out x.html", "empty"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("transformer: error: ") and message in err
    assert sorted(os.listdir()) == ["model", "pairs.tsv"]


def test_each_argument_gives_a_line(run):
    found = run("translate --model model 'two\ndogs' '' ' big'")
    assert found == (0, "zwei Hunde\n\ngroß\n", "")


@pytest.mark.skipif(os.name != "posix", reason="only there are arguments bytes")
def test_an_argument_may_start_with_a_dash_or_be_beyond_the_locale(run, monkeypatch):
    monkeypatch.setattr(Translator, "translate", lambda self, texts, beam_size: texts)
    undecoded = "groß".encode().decode("ascii", "surrogateescape")
    assert run(f"translate --model model -- -x {undecoded}")[:2] == (0, "-x\ngroß\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_each_line_gives_a_line(run, encoding, end):
    text = end.join(["two\u2028dogs", "", " \t", "a\x0ccat ", "big"])
    found = run("translate --model model", text.encode(encoding))
    assert found == (0, "zwei Hunde\n\n\neine Katze\ngroß\n", "")


def test_a_line_break_in_an_output_shifts_nothing(run, monkeypatch):
    monkeypatch.setattr("transformer.Vocabulary.decode", lambda *_: "a\nb\u2028c")
    assert run("translate --model model big big")[1] == "a b c\n" * 2


def test_a_file_is_translated_in_batches_with_one_warning(run, monkeypatch):
    sizes = []

    def echo(self, texts, beam_size):
        sizes.append(len(texts))
        return texts

    monkeypatch.setattr(Translator, "translate", echo)
    text = "big\n" + "".join(f"{n:099}\n" for n in range(2000))
    status, out, err = run("translate --model model", text.encode())
    assert (status, out) == (0, text)
    assert 500 < max(sizes) < 1000
    assert err.count("\n") == 1 and err.startswith("warning: standard input, line 2 ")


@pytest.mark.parametrize(
    "line, message",
    [
        (b"a" * 1025, "line 3 has 1,025 tokens"),
        (b"a" * 200_000, "line 3 has more than 10,000 characters"),
        ("собака".encode("cp1251"), "line 3 is neither UTF-8"),
    ],
    ids=["tokens", "characters", "encoding"],
)
def test_a_line_is_refused_after_the_earlier_lines_output(run, line, message):
    status, out, err = run("translate --model model", b"big\na dog\n" + line + b"\nbig\n")
    assert (status, out) == (2, "groß\nein Hund\n") and message in err


def test_a_real_pipe_is_answered_at_once_in_utf_8_and_may_close():
    with subprocess.Popen(
        [sys.executable, "-m", "transformer", "translate", "--model", str(MODEL)],
        env=os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONUNBUFFERED": ""},
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    ) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.daemon = True
        watchdog.start()
        for question, answer in [("", ""), ("big", "groß"), ("a dog", "ein Hund")]:
            os.write(process.stdin.fileno(), f"{question}\n".encode())
            assert process.stdout.readline().decode() == answer + os.linesep
        process.stdout.close()
        os.write(process.stdin.fileno(), b"big\n")
        assert (process.stderr.read(), process.wait()) == (b"", 141)
        watchdog.cancel()


def test_the_default_model_is_bundled_and_a_folder_outranks_its_name(run):
    status, out, err = run("translate 'A dog runs through the snow.'")
    assert (status, err) == (0, "") and "Hund" in out and "Schnee" in out
    assert run("translate --model en-de 'A dog runs through the snow.'")[1] == out
    os.rename("model", "en-de")
    assert run("translate --model en-de big")[1] == "groß\n"
    assert run("translate 'A dog runs through the snow.'")[1] == out


def test_files_get_bleu_and_chrf_with_signatures_and_exact_match(run):
    Path("en").write_text("a cat\nbig\n\n", encoding="cp1252")
    Path("de").write_text("ein Tier\ngroß\nx\n", encoding="cp1252")
    line = "evaluate --model model --source en --target de --encoding cp1252 --beam 2"
    status, out, err = run(f"{line} --json")
    scores = json.loads(out)
    assert status == 0 and err.startswith("warning: en and de: kept 2") and err.count("\n") == 1
    assert [scores[key] for key in ("pairs", "beam", "exact_match", "bleu")] == [2, 2, 50, 0]
    assert 0 < scores["chrf"] < 100
    rows = [row.split() for row in run(line)[1].splitlines()]
    assert ["bleu", "0.00", scores["bleu_signature"]] in rows and ["exact_match", "50.00"] in rows


def test_a_source_too_long_to_score_is_named(run):
    Path("long.tsv").write_text(f"big\tx\n{'a' * 1025}\tx\n")
    status, out, err = run("evaluate --model model --pairs long.tsv")
    assert (status, out) == (2, "") and "pair 2" in err and "1,025 tokens" in err


@pytest.fixture
def small_task(monkeypatch):
    splits = [("big", "B IH G"), ("dig", "D IH G")], [("bid", "B IH D")], [("gig", "G IH G")] * 2
    task = Task("pronounce", *splits, target_tokens="words", measure="pronunciation")
    monkeypatch.setattr("transformer.cli.inputs.load_task", lambda *_, **__: task)


def test_a_task_is_trained_with_its_tokens_and_scored_on_validation(run, small_task):
    status, out, err = run("train --task pronounce --out run --steps 2")
    assert status == 0 and "word_error" in out and "\r" not in err and "100%, step 2" in err
    assert Translator.load("run").vocabulary.target == "words"
    assert run("evaluate --model run --task pronounce")[1] == out
    scores = json.loads(run("evaluate --model run --task pronounce --split test --json")[1])
    assert (scores["split"], scores["pairs"]) == ("test", 2)


def test_resuming_a_task_keeps_the_tokens_that_were_chosen(run, small_task):
    status, out, _ = run("train --task pronounce --out run --steps 1 --tokens bpe")
    again = run("train --task pronounce --out run --resume")
    assert again[:2] == (0, out) and again[2].startswith("resuming from step 1\n")


def test_training_on_files_says_what_it_held_out(run):
    status, out, err = run("train --pairs pairs.tsv --out run --steps 1")
    assert (status, out) == (0, "") and "4 pairs; none were held out" in err
    status, out, err = run("train --pairs pairs.tsv --out run --steps 1 --overwrite --hold-out 1")
    assert status == 0 and "chrf" in out and "3 pairs; 1 more were held out" in err


@pytest.mark.parametrize("sources, held", [(999, 0), (1000, 50), (30_000, 1000)])
def test_a_held_out_source_is_never_trained_on(sources, held):
    pairs = [(str(n), target) for n in range(sources) for target in "ab"]
    training, validation = hold_out(pairs, None)
    assert len(validation) == 2 * held and sorted(training + validation) == sorted(pairs)
    assert not dict(training).keys() & dict(validation).keys()
    assert sorted(hold_out(pairs[::-1], None)[1]) == sorted(validation)


def test_ctrl_c_before_the_first_checkpoint_does_not_offer_an_older_runs(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copytree(MODEL.parent / "run", "run")
    monkeypatch.setattr("transformer.training.loop.Objective.forward", interrupt)
    found = run("train --pairs pairs.tsv --out run --overwrite")
    assert found == (130, "", "stopped; nothing was written yet\n")


@pytest.mark.parametrize("name, start", [("a.html", b"<!doctype"), ("new/a.PNG", b"\x89PNG")])
def test_attention_saves_a_page_or_a_picture(run, name, start):
    assert run(f"attention --model model big --out {name}")[:2] == (0, "groß\n")
    assert Path(name).read_bytes().startswith(start)
