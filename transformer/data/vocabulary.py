"""Text to ids and back, with one vocabulary for both sides (section 5.1)."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from transformer.common.checks import check_choice
from transformer.common.special import SPECIAL_TOKENS, UNKNOWN

SEPARATORS = {"chars": "", "words": " "}


class Tokenizer(Protocol):
    """What a `Translator` needs of a vocabulary. Neither direction adds start or end tokens."""

    tokens: list[str]  # the text of each id

    def encode(self, text: str) -> list[int]: ...
    def encode_target(self, text: str) -> list[int]: ...
    def decode(self, ids: Sequence[int]) -> str: ...


class Vocabulary:
    """A numbered list of characters, or of words between spaces. The two sides may differ.

    Attributes:
        tokens: The text of each id, starting with the four special tokens.
    """

    def __init__(
        self, tokens: Iterable[str], source: str = "chars", target: str | None = None
    ) -> None:
        self.source, self.target = source, target or source
        for kind in (self.source, self.target):
            check_choice("kind of token", kind, SEPARATORS)
        self.tokens = [*SPECIAL_TOKENS, *tokens]
        # The word "<pad>" in a user's text is a word like any other.
        self._ids = {token: i for i, token in enumerate(self.tokens) if i >= len(SPECIAL_TOKENS)}

    @classmethod
    def learn(
        cls,
        pairs: Iterable[tuple[str, str]],
        source: str = "chars",
        target: str | None = None,
        size: int | None = None,
    ) -> "Vocabulary":
        """Number the tokens of these pairs in sorted order: all, or the commonest `size`."""
        counts: Counter[str] = Counter()
        for first, second in pairs:
            counts.update(_split(first, source))
            counts.update(_split(second, target or source))
        room = None if size is None else size - len(SPECIAL_TOKENS)
        return cls(sorted(token for token, _ in counts.most_common(room)), source, target)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """A source text's ids, without start or end."""
        return [self._ids.get(token, UNKNOWN) for token in _split(text, self.source)]

    def encode_target(self, text: str) -> list[int]:
        """A target text's ids, without start or end."""
        return [self._ids.get(token, UNKNOWN) for token in _split(text, self.target)]

    def decode(self, ids: Sequence[int]) -> str:
        """The target text that these ids spell."""
        return SEPARATORS[self.target].join(self.tokens[i] for i in ids)


def _split(text: str, kind: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)  # an accent is one character, however it was typed
    return list(text) if kind == "chars" else text.split()
