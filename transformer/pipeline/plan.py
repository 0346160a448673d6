"""Choosing a vocabulary, a model size and a recipe that suit some pairs and a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from transformer.common.checks import check_choice, check_count
from transformer.data.batching import Batches
from transformer.data.subwords import Subwords
from transformer.data.vocabulary import Tokenizer, Vocabulary
from transformer.model.config import Config
from transformer.training import processes
from transformer.training.recipe import TrainConfig

Pairs = Sequence[tuple[str, str]]

TOKENS = ("chars", "words", "bpe")
MODEL_SETTINGS = [field.name for field in fields(Config) if field.name != "vocab_size"]
RECIPE_SETTINGS = [field.name for field in fields(TrainConfig)]
OTHER_SETTINGS = ["tokens", "target_tokens", "vocab_size", "batch_tokens", "average", "seed"]

# What two laptop cores manage, roughly. It only sizes a timed run, and is not measured so that
# the same call plans the same model on every machine.
MULTIPLY_ADDS_A_MINUTE = 3e12

SIZES = [  # each with the least budget, in training tokens, at which it is chosen
    (0, {"d_model": 64, "n_layers": 2, "d_ff": 128}),
    (1.5e6, {"d_model": 96, "n_layers": 2, "d_ff": 256}),
    (12e6, {"d_model": 128, "n_layers": 3, "d_ff": 384}),
]
SENTENCE_SIZE = {"d_model": 128, "n_layers": 4, "d_ff": 256}


@dataclass(frozen=True)
class Plan:
    """All that a run depends on besides its pairs."""

    config: Config
    recipe: TrainConfig
    batch_tokens: int
    average: int  # the final weights are the mean of this many snapshots, 1% of the run apart
    seed: int


def check_settings(settings: dict[str, Any]) -> None:
    """Refuse unknown names and a bad recipe before any slow work."""
    for name in settings:
        check_choice("setting", name, OTHER_SETTINGS + MODEL_SETTINGS + RECIPE_SETTINGS)
    TrainConfig(**_among(settings, RECIPE_SETTINGS))
    for name, least in (("vocab_size", 5), ("batch_tokens", 1), ("average", 1), ("seed", 0)):
        check_count(name, settings.get(name, least), least)
    for name, most in (("average", 100), ("seed", 2**64 - 1)):
        if settings.get(name, 0) > most:
            raise ValueError(f"{name} must be at most {most}, not {settings[name]}")


def learn_vocabulary(pairs: Pairs, settings: dict[str, Any]) -> Tokenizer:
    """Sub-words for plenty of sentences and characters for the rest, unless `tokens` says."""
    words = sum(len(source.split()) for source, _ in pairs)
    sentences = len(pairs) >= 1000 and words >= 6 * len(pairs)
    tokens = settings.get("tokens", "bpe" if sentences else "chars")
    target = settings.get("target_tokens", tokens)
    check_choice("tokens", tokens, TOKENS)
    check_choice("target_tokens", target, ["bpe"] if tokens == "bpe" else TOKENS[:2])
    if tokens != "bpe":
        return Vocabulary.learn(pairs, tokens, target, settings.get("vocab_size", 32_000))
    characters = len({c for pair in pairs for text in pair for c in text})
    size = max(min(words // 80, 8000), 300, 2 * characters)  # so that each piece is seen often
    return Subwords.learn(pairs, settings.get("vocab_size", size))


def make_plan(batches: Batches, vocab_size: int, settings: dict[str, Any]) -> Plan:
    """Fill in whatever `settings` leaves open."""
    recipe, model = _among(settings, RECIPE_SETTINGS), _among(settings, MODEL_SETTINGS)
    epoch = int(batches.target_lengths.sum())
    sentences = vocab_size > 500 and epoch > 100_000
    large = sentences or epoch > 300_000
    batch_tokens = settings.get("batch_tokens", 1024 if large else 512)
    step_tokens = min(batch_tokens, epoch) * recipe.get("accumulate", 1) * processes.count()
    if "steps" not in recipe and "minutes" not in recipe:
        epochs = 20 if sentences else 4 if large else 0
        recipe["steps"] = min(max(epochs * epoch // step_tokens, 1000), 100_000)

    def budget(size: dict[str, int]) -> float:
        if "steps" in recipe:
            return recipe["steps"] * step_tokens
        d, layers, d_ff = size["d_model"], size["n_layers"], size["d_ff"]
        per_token = 3 * d * (layers * (12 * d + 4 * d_ff) + vocab_size)
        return recipe["minutes"] * MULTIPLY_ADDS_A_MINUTE / (per_token + 1e6)

    affordable = [size for least, size in SIZES if budget(size) >= least]
    size = SENTENCE_SIZE if sentences else affordable[-1]
    # Dropout slows learning, so it pays only once the pairs are seen many times.
    epochs_seen = budget(size) / epoch
    dropout = 0.0 if epochs_seen < 8 else 0.1 if epochs_seen < 25 or not sentences else 0.2
    config = Config(vocab_size, **{"n_heads": 4, "dropout": dropout, **size, **model})

    defaults: dict[str, Any] = {
        "peak_rate": 0.3 / config.d_model,
        "decay": "linear",
        "clip_norm": 1.0,
    }
    if "warmup" not in recipe:
        defaults["warmup_share"] = 0.12
    return Plan(
        config,
        TrainConfig(**(defaults | recipe)),
        batch_tokens,
        settings.get("average", 1),
        settings.get("seed", 0),
    )


def _among(settings: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}
