"""Train a translator of everyday English on Tatoeba's training split. Resumes if stopped.

Several hours. The model is left in runs/everyday/translator. The test split is not read.
"""

import json
import shutil
from functools import partial
from pathlib import Path

from experiments.everyday_pairs import vary
from experiments.record import ROOT, argument_parser, write_results
from transformer import Translator, cli, evaluate, load_task
from transformer.pipeline.folder import CHECKPOINT

RECIPE = Path(__file__).with_name("everyday.toml")
ALPHAS = (0.0, 0.6, 1.0, 1.4)
TIE = 0.2  # BLEU. The weakest penalty this near the best wins: strong ones let bad outputs run on.


def train(pairs: list[tuple[str, str]], folder: Path, options: list[str]) -> None:
    """Write the pairs to a file, and give it and the recipe to the package's command."""
    folder.mkdir(parents=True, exist_ok=True)
    file, out = folder / "pairs.jsonl", folder / "model"
    file.write_text("".join(f"{json.dumps(pair)}\n" for pair in pairs), encoding="utf-8")
    command = ["train", "--pairs", str(file), "--recipe", str(RECIPE), "--out", str(out), *options]
    if status := cli.main(command + ["--resume"] * (out / CHECKPOINT).exists()):
        raise SystemExit(status)


def main() -> None:
    quick = argument_parser(__doc__).parse_args().quick
    task = load_task("dates" if quick else "tatoeba")
    folder = ROOT / ("runs/quick/everyday" if quick else "runs/everyday")
    if quick:
        shutil.rmtree(folder, ignore_errors=True)
    pairs, validation = (
        (task.train[:20], task.validation[:1]) if quick else (task.train, task.validation)
    )
    pairs = vary(pairs)
    train(pairs, folder, ["--steps", "1", "--precision", "float32"] * quick)

    # Everything from here on is scored after rounding to float16, which halves the file.
    Translator.load(folder / "model").save(folder / "translator", float16=True)
    translator = Translator.load(folder / "translator")

    def bleu(alpha: float) -> float:
        scores = evaluate(partial(translator.translate, alpha=alpha), validation, "bleu")
        return round(float(scores["bleu"]), 2)

    by_alpha = {alpha: bleu(alpha) for alpha in ALPHAS}
    translator.alpha = min(a for a in ALPHAS if by_alpha[a] >= max(by_alpha.values()) - TIE)
    translator.save(folder / "translator", float16=True)
    results = {
        "pairs": len(pairs),
        "parameters": sum(p.numel() for p in translator.model.parameters()),
        "alpha": translator.alpha,
        "validation_bleu_by_alpha": by_alpha,
    }
    write_results("train_everyday", "python -m experiments.train_everyday", results, quick=quick)


if __name__ == "__main__":
    main()
