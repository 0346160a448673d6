"""A joint byte-pair vocabulary (section 5.1), through SentencePiece."""

import io
import random
from collections.abc import Sequence

from transformer.common.special import END, PAD, SPECIAL_TOKENS, START, UNKNOWN

LEARN_FROM = 200_000  # pairs; more hardly changes the merges


class Subwords:
    """Frequent words whole and rare ones in pieces. `▁` marks the start of a word."""

    def __init__(self, model: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self.model = model
        self._processor = SentencePieceProcessor(model_proto=model)
        self.tokens: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))

    @classmethod
    def learn(cls, pairs: Sequence[tuple[str, str]], size: int) -> "Subwords":
        """Merge the commonest neighbours until there are `size` pieces, or no more to merge."""
        from sentencepiece import SentencePieceTrainer

        if len(pairs) > LEARN_FROM:
            pairs = random.Random(0).sample(pairs, LEARN_FROM)
        texts = [text for pair in pairs for text in pair]
        model = io.BytesIO()
        try:
            SentencePieceTrainer.train(
                sentence_iterator=iter(texts),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                character_coverage=1.0,
                max_sentence_length=2**16,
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
                f"cannot learn {size} sub-words from a text of {len(set(''.join(texts)))} "
                "different characters; raise the vocabulary size or use chars as tokens"
            ) from error
        return cls(model.getvalue())

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        """A text's ids, without start or end."""
        return self._processor.encode(text)

    encode_target = encode

    def decode(self, ids: Sequence[int]) -> str:
        """The text that these ids spell."""
        return self._processor.decode(list(ids))
