"""Text to ids and back, with one vocabulary for both sides (section 5.1)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from transformer.common.checks import check_choice
from transformer.common.special import SPECIAL_TOKENS, UNKNOWN

SEPARATORS = {"chars": "", "words": " "}
# A word, or any white space other than the one space that joins two words.
WORD_OR_GAP = re.compile(r"\S+|(?!(?<=\S) \S)\s+")


class Tokenizer(Protocol):
    """What a `Translator` needs of a vocabulary. Neither direction adds start or end tokens."""

    tokens: list[str]  # the text of each id
    verbatim: bool  # whether text is taken exactly as given, without NFC

    def encode(self, text: str) -> list[int]: ...
    def encode_target(self, text: str) -> list[int]: ...
    def decode(self, ids: Sequence[int]) -> str: ...
    def unknown(self, text: str, target: bool = False) -> list[str]: ...


class Vocabulary:
    """A numbered list of characters, or of words between spaces. The two sides may differ.

    Attributes:
        tokens: The text of each id, starting with the four special tokens.
        verbatim: Whether text is taken exactly as given. Otherwise it is put in NFC, so that an
            accented letter is one character however it was typed.
        gaps: Whether a tab, a run of spaces or the like among words has a token of its own.
    """

    def __init__(
        self,
        tokens: Iterable[str],
        source: str = "chars",
        target: str | None = None,
        *,
        verbatim: bool = False,
        gaps: bool = False,
    ) -> None:
        self.source, self.target = source, target or source
        for kind in (self.source, self.target):
            check_choice("kind of token", kind, SEPARATORS)
        self.verbatim, self.gaps = bool(verbatim), gaps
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
        verbatim: bool = False,
    ) -> "Vocabulary":
        """Number the tokens of these pairs in sorted order: all, or the commonest `size`.

        With all of them, each text comes back as it was written, in NFC unless `verbatim`.
        """
        counts: Counter[str] = Counter()
        gaps = False
        for pair in pairs:
            for text, kind in zip(pair, (source, target or source), strict=True):
                pieces = _split(normalize(text, verbatim), kind)
                counts.update(pieces)
                gaps = gaps or (kind == "words" and any(map(str.isspace, pieces)))
        room = None if size is None else size - len(SPECIAL_TOKENS)
        tokens = sorted(token for token, _ in counts.most_common(room))
        return cls(tokens, source, target, verbatim=verbatim, gaps=gaps)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """A source text's ids, without start or end."""
        return [self._ids.get(piece, UNKNOWN) for piece in self._pieces(text, self.source)]

    def encode_target(self, text: str) -> list[int]:
        """A target text's ids, without start or end."""
        return [self._ids.get(piece, UNKNOWN) for piece in self._pieces(text, self.target)]

    def decode(self, ids: Sequence[int]) -> str:
        """The target text that these ids spell."""
        pieces = [self.tokens[i] for i in ids]
        if self.target == "words" and self.gaps:
            return "".join(
                f" {piece}" if before.strip() and piece.strip() else piece
                for before, piece in zip(["", *pieces], pieces, strict=False)
            )
        return SEPARATORS[self.target].join(pieces)

    def unknown(self, text: str, target: bool = False) -> list[str]:
        """The characters or words of a source, or of a target, that have no id."""
        pieces = self._pieces(text, self.target if target else self.source)
        return [piece for piece in dict.fromkeys(pieces) if piece not in self._ids]

    def _pieces(self, text: str, kind: str) -> list[str]:
        pieces = _split(normalize(text, self.verbatim), kind)
        if kind == "chars":
            return pieces
        # A gap that has no token only parts two words.
        return [p for p in pieces if not p.isspace() or (self.gaps and p in self._ids)]


def normalize(text: str, verbatim: bool) -> str:
    """The text in NFC, which gives one spelling to what Unicode counts as the same text."""
    return text if verbatim else unicodedata.normalize("NFC", text)


def name_unknown(vocabulary: Tokenizer, sources: Iterable[str], targets: Iterable[str] = ()) -> str:
    """For a message: what the vocabulary lacks of these texts, the commonest first."""
    if not hasattr(vocabulary, "unknown"):  # a user's own tokenizer need not say
        return SPECIAL_TOKENS[UNKNOWN]
    counts = Counter(piece for text in sources for piece in vocabulary.unknown(text))
    counts.update(piece for text in targets for piece in vocabulary.unknown(text, target=True))
    names = ", ".join(repr(piece[:30]) for piece, _ in counts.most_common(10))
    return f"{names} and {len(counts) - 10:,} more" if len(counts) > 10 else names


def _split(text: str, kind: str) -> list[str]:
    return list(text) if kind == "chars" else WORD_OR_GAP.findall(text)
