"""A joint byte-pair vocabulary (section 5.1), through SentencePiece."""

import io
import random
import re
from collections.abc import Mapping, Sequence

from transformer.common.checks import check_choice
from transformer.common.special import END, PAD, SPECIAL_TOKENS, START, UNKNOWN
from transformer.data.vocabulary import normalize

LEARN_FROM = 200_000  # pairs; more hardly changes the merges
LONGEST = 10_000  # characters in a text that merges are learnt from
RULES = ("nfc", "verbatim", "sentencepiece")
# What SentencePiece drops or uses as a mark of its own, and what UTF-8 cannot hold.
RESERVED = re.compile("[\0\t\n\r▁▅\ud800-\udfff]")
PRIVATE_USE = range(0xF0000, 0x110000)


class Subwords:
    """Frequent words whole and rare ones in pieces. `▁` marks the start of a word.

    Attributes:
        model: The bytes of a SentencePiece model.
        rule: What is done to a text first: `nfc`, nothing (`verbatim`), or only what the model
            itself does (`sentencepiece`), which for most models is NFKC.
        stand_ins: For each character that SentencePiece would lose, the one it is shown instead.
    """

    def __init__(
        self, model: bytes, rule: str = "sentencepiece", stand_ins: Mapping[str, str] | None = None
    ) -> None:
        from sentencepiece import SentencePieceProcessor

        check_choice("rule", rule, RULES)
        self.model, self.rule, self.verbatim = model, rule, rule == "verbatim"
        self.stand_ins = dict(stand_ins or {})
        self._hide = str.maketrans(self.stand_ins)
        self._restore = str.maketrans({shown: real for real, shown in self.stand_ins.items()})
        self._processor = SentencePieceProcessor(model_proto=model)
        pieces = self._processor.id_to_piece(list(range(len(self._processor))))
        self.tokens: list[str] = [piece.translate(self._restore) for piece in pieces]

    @classmethod
    def learn(
        cls, pairs: Sequence[tuple[str, str]], size: int, verbatim: bool = False
    ) -> "Subwords":
        """Merge the commonest neighbours until there are `size` pieces, or no more to merge.

        Each text of `pairs` comes back as it was written, in NFC unless `verbatim`.
        """
        alphabet: set[str] = set()
        extra_spaces = False
        for text in (text for pair in pairs for text in pair):
            alphabet.update(text := normalize(text, verbatim))
            extra_spaces = extra_spaces or "  " in text or text != text.strip(" ")
        unused = (c for c in map(chr, PRIVATE_USE) if c not in alphabet)
        stand_ins = dict(zip(filter(RESERVED.match, sorted(alphabet)), unused, strict=False))
        hide = str.maketrans(stand_ins)

        if len(pairs) > LEARN_FROM:
            pairs = random.Random(0).sample(pairs, LEARN_FROM)
        texts = [normalize(text, verbatim).translate(hide) for pair in pairs for text in pair]
        model = _train(texts, {c.translate(hide) for c in alphabet}, size, extra_spaces)
        return cls(model, "verbatim" if verbatim else "nfc", stand_ins)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """A text's ids, without start or end."""
        text = normalize(text, self.rule != "nfc").translate(self._hide)
        return self._processor.encode(text.encode(errors="surrogatepass"))

    encode_target = encode

    def decode(self, ids: Sequence[int]) -> str:
        """The text that these ids spell."""
        return self._processor.decode(list(ids)).translate(self._restore)

    def unknown(self, text: str, target: bool = False) -> list[str]:
        """The characters of a text that have no id."""
        characters = dict.fromkeys(normalize(text, self.verbatim))
        return [c for c in characters if UNKNOWN in self.encode_target(c)]


def _train(texts: list[str], alphabet: set[str], size: int, extra_spaces: bool) -> bytes:
    """A model that changes no character, and has a piece for each one in `alphabet`."""
    from sentencepiece import SentencePieceTrainer

    texts = [text for text in texts if len(text) <= LONGEST]
    # The trainer must meet every required character, and it reads past "<s>" and the like.
    met = set(re.sub("|".join(SPECIAL_TOKENS), "", "".join(texts)))
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts + sorted(alphabet - met)),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            normalization_rule_name="identity",
            remove_extra_whitespaces=not extra_spaces,  # harmless where the texts have none
            allow_whitespace_only_pieces=True,
            character_coverage=1.0,  # rounded, so in a large text it would miss the rarest
            required_chars="".join(sorted(alphabet - {" "})),
            max_sentence_length=4 * LONGEST,  # bytes
            pad_id=PAD,
            bos_id=START,
            eos_id=END,
            unk_id=UNKNOWN,
            unk_surface=SPECIAL_TOKENS[UNKNOWN],
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise ValueError(
            f"cannot learn {size} sub-words from a text of {len(alphabet)} different characters; "
            "raise the vocabulary size or use chars as tokens"
        ) from error
    return model.getvalue()
