"""Each experiment still runs, and each stored result names the experiment that repeats it."""

import json
import os
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from experiments import record

KEYS = ["command", "hardware", "versions", "results"]
SHARED_CODE = {"__init__", "contest", "pronouncing", "record", "small_tasks", "toy_runs"}
SHARED_CODE |= {"bootstrap", "captions", "everyday_pairs", "other_parts", "published_peer"}
LEFT_OUT = {
    "bert_heads": "it downloads 700 MB",
    "gpt": "it needs a download; tests/pipeline/test_published.py makes its quick run",
    "playground": "it needs Chromium; tests/playground/test_page.py makes its quick run",
    "t5": "it needs a download; tests/test_t5.py makes its quick run",
}
NEED_MULTI30K = {"aligners", "averaging", "heads", "score_en_de", "train_en_de"}
EXPERIMENTS = {path.stem for path in Path(record.__file__).parent.glob("*.py")} - SHARED_CODE
PACKAGES = {"layer_types"}  # the benchmark has tests of its own
RESULTS = sorted((record.ROOT / "book" / "results").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(EXPERIMENTS | PACKAGES))
def test_a_quick_run_writes_a_result_and_nothing_for_the_book(name, tmp_path, monkeypatch):
    if name in LEFT_OUT:
        pytest.skip(LEFT_OUT[name])
    if name in NEED_MULTI30K and not os.environ.get("TRANSFORMER_DATA_DIR"):
        pytest.skip("it needs Multi30k in the folder that TRANSFORMER_DATA_DIR names")
    experiment = import_module(f"experiments.{name}" + ".__main__" * (name in PACKAGES))
    for module in (record, experiment):
        monkeypatch.setattr(module, "ROOT", tmp_path, raising=False)
    monkeypatch.setattr(sys, "argv", [name, "--quick"])
    experiment.main()

    written = json.loads((tmp_path / "runs" / "quick" / f"{name}.json").read_bytes())
    assert list(written) == KEYS and all(written.values())
    assert written["command"] == f"python -m experiments.{name}"
    assert (os.listdir(tmp_path), os.listdir(tmp_path / "runs")) == (["runs"], ["quick"])


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.name)
def test_a_stored_result_names_the_full_run_that_wrote_it(path):
    stored = json.loads(path.read_bytes())
    assert list(stored) == KEYS and all(stored.values())
    command = re.fullmatch(r"python -m experiments\.(\w+)( .*)?", stored["command"])
    assert command and find_spec(f"experiments.{command[1]}")
    assert path.stem.startswith(command[1]) and "--quick" not in stored["command"]
