"""A vocabulary as JSON and bytes, which is how saved models and checkpoints hold it."""

from typing import Any

from transformer.common.special import SPECIAL_TOKENS
from transformer.data.subwords import Subwords
from transformer.data.t5_subwords import T5Subwords
from transformer.data.vocabulary import Tokenizer, Vocabulary

SUBWORD_KINDS = {"subwords": Subwords, "t5": T5Subwords}


def describe_vocabulary(vocabulary: Tokenizer) -> tuple[dict[str, Any], bytes]:
    """A vocabulary as JSON, and its SentencePiece model if it has one."""
    if isinstance(vocabulary, Subwords):
        kind = "t5" if isinstance(vocabulary, T5Subwords) else "subwords"
        return {"kind": kind}, vocabulary.model
    if isinstance(vocabulary, Vocabulary):
        sides = {"source": vocabulary.source, "target": vocabulary.target}
        return {"kind": "list", **sides, "tokens": vocabulary.tokens[len(SPECIAL_TOKENS) :]}, b""
    raise ValueError(f"cannot save a vocabulary of type {type(vocabulary).__name__}")


def restore_vocabulary(description: dict[str, Any], subwords: bytes) -> Tokenizer:
    """The vocabulary that `describe_vocabulary` was given."""
    options = dict(description)
    kind = options.pop("kind")
    return Vocabulary(**options) if kind == "list" else SUBWORD_KINDS[kind](subwords)
