"""Scores for finished outputs, all as percentages."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from transformer.common.checks import check_choice

MEASURES = ("exact", "pronunciation", "bleu", "multi30k")


class Score(NamedTuple):
    """A score, and the sacreBLEU signature that says which scores it can be compared with."""

    score: float
    signature: str


class ErrorRates(NamedTuple):
    """What `error_rates` gives, under the keys that `evaluate` uses."""

    word_error: float
    phoneme_error: float


def exact_match(outputs: Sequence[str], references: Sequence[str]) -> float:
    """The share of outputs that equal their reference."""
    _check_counts(outputs, references)
    return 100 * sum(a == b for a, b in zip(outputs, references, strict=True)) / len(outputs)


def error_rates(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> ErrorRates:
    """Wrong words per word, and edits per phoneme, against each word's nearest pronunciation."""
    _check_counts(outputs, references)
    wrong = edits = phonemes = 0
    for output, accepted in zip(outputs, references, strict=True):
        if isinstance(accepted, str) or not accepted or not all(map(str.strip, accepted)):
            raise ValueError(f"each word needs a list of pronunciations, got {accepted!r}")
        distance, length = min(
            (edit_distance(output.split(), sounds), len(sounds))
            for sounds in map(str.split, accepted)
        )
        wrong += distance > 0
        edits += distance
        phonemes += length
    return ErrorRates(100 * wrong / len(outputs), 100 * edits / phonemes)


def edit_distance(a: Sequence[str], b: Sequence[str]) -> int:
    """The fewest insertions, deletions and substitutions that turn `a` into `b`."""
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (x != y)))
    return row[-1]


def bleu(outputs: Sequence[str], references: Sequence[str]) -> Score:
    """Cased corpus BLEU on ordinary text. It is 0 when no output has four words."""
    from sacrebleu.metrics import BLEU

    return _corpus_score(BLEU(), outputs, references)


def chrf(outputs: Sequence[str], references: Sequence[str]) -> Score:
    """The F-score of character n-grams, which gives credit for a nearly right word."""
    from sacrebleu.metrics import CHRF

    return _corpus_score(CHRF(), outputs, references)


def tokenized_bleu(
    outputs: Sequence[str], references: Sequence[str], language: str = "de"
) -> float:
    """BLEU on lower-cased Moses tokens, as in papers on Multi30k. Not comparable with `bleu`."""
    from sacrebleu.metrics import BLEU

    _check_counts(outputs, references)
    metric = BLEU(tokenize="none", force=True)  # force: the text is tokenised on purpose
    tokenized = moses_tokenize(outputs, language), moses_tokenize(references, language)
    return _corpus_score(metric, *tokenized).score


def moses_tokenize(lines: Sequence[str], language: str = "de") -> list[str]:
    """Lower-case each line, normalise its punctuation, and put spaces between its tokens."""
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    normalizer, tokenizer = MosesPunctNormalizer(language), MosesTokenizer(language)
    return [" ".join(tokenizer.tokenize(normalizer.normalize(line.lower()))) for line in lines]


def evaluate(
    translate: Callable[[list[str]], list[str]], pairs: Sequence[tuple[str, str]], measure: str
) -> dict[str, float | str]:
    """Translate the sources of `pairs`, and give every score that belongs to `measure`, in percent.

    Args:
        translate: Turns a list of texts into a list of outputs, as `Translator.translate` does.
        pairs: Sources and their references.
        measure: `exact` gives `exact_match`. `bleu` adds `bleu` and `chrf` with their signatures,
            and `multi30k` adds `tokenized_bleu` to those. `pronunciation` gives `word_error` and
            `phoneme_error`. A built-in task has its own in `Task.measure`.
    """
    check_choice("measure", measure, MEASURES)
    if not pairs:
        raise ValueError("no pairs to evaluate")
    if measure == "pronunciation":
        accepted: dict[str, list[str]] = {}
        for word, sounds in pairs:
            accepted.setdefault(word, []).append(sounds)
        return error_rates(translate(list(accepted)), list(accepted.values()))._asdict()

    outputs = translate([source for source, _ in pairs])
    references = [target for _, target in pairs]
    scores: dict[str, float | str] = {}
    if measure == "multi30k":
        scores["tokenized_bleu"] = tokenized_bleu(outputs, references)
    if measure != "exact":
        scores["bleu"], scores["bleu_signature"] = bleu(outputs, references)
        scores["chrf"], scores["chrf_signature"] = chrf(outputs, references)
    scores["exact_match"] = exact_match(outputs, references)
    return scores


def _corpus_score(metric: Any, outputs: Sequence[str], references: Sequence[str]) -> Score:
    _check_counts(outputs, references)
    # sacreBLEU takes one list per set of references, not one per sentence.
    result = metric.corpus_score(list(outputs), [list(references)])
    return Score(result.score, str(metric.get_signature()))


def _check_counts(outputs: Sequence[object], references: Sequence[object]) -> None:
    if isinstance(outputs, str) or isinstance(references, str):
        raise ValueError("outputs and references must be lists of strings, not one string")
    if len(outputs) != len(references):
        raise ValueError(f"got {len(outputs):,} outputs but {len(references):,} references")
    if not outputs:
        raise ValueError("no outputs to score")
