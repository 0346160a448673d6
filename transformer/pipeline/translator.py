"""Text in, text out."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from transformer.common.checks import check_choice, check_count, check_number
from transformer.common.devices import choose_device
from transformer.common.modes import evaluating
from transformer.common.special import END, START, UNKNOWN
from transformer.common.writing import write_atomically
from transformer.data.batching import MAX_TOKENS, fill_batches, pad
from transformer.data.lines import MAX_LINE
from transformer.data.vocabulary import Tokenizer
from transformer.decoding.generate import beam_search
from transformer.model.transformer import Transformer
from transformer.pipeline.saving import load_model, model_files
from transformer.pipeline.t5 import load_t5
from transformer.probes.hooks import record_attention

if TYPE_CHECKING:
    from transformer.show.viewer import AttentionView

BUNDLED = Path(__file__).parents[1] / "pretrained" / "en-de"
PRETRAINED = ("en-de", "t5-small")
BATCH_TOKENS = 2048  # source tokens decoded together

Device = str | torch.device | None


class Translator:
    """A model with its vocabulary. Get one from `fit`, `load` or `pretrained`.

    Attributes:
        model: The `Transformer`.
        vocabulary: Turns text into ids (`encode`, `encode_target`) and back (`decode`).
        alpha: The length penalty's exponent that `translate` uses by default.
        max_length: The most tokens in an output; `None` means the source's length plus 50.
        history: After `fit`, the losses and validation scores by step; otherwise `None`.
    """

    def __init__(
        self,
        model: Transformer,
        vocabulary: Tokenizer,
        *,
        alpha: float = 0.6,
        max_length: int | None = None,
        one_sentence: bool = False,
    ) -> None:
        if len(vocabulary.tokens) != model.config.vocab_size:
            raise ValueError(
                f"the vocabulary has {len(vocabulary.tokens)} tokens, "
                f"but the model has {model.config.vocab_size}"
            )
        check_number("alpha", alpha)
        if max_length is not None:
            check_count("max_length", max_length)
        self.model, self.vocabulary = model, vocabulary
        self.alpha, self.max_length = alpha, max_length
        self.one_sentence = bool(one_sentence)
        self.history: Any = None

    def translate(
        self, texts: Iterable[str], beam_size: int = 4, *, alpha: float | None = None
    ) -> list[str]:
        """One output for each text, in order. An empty text gives an empty output."""
        if isinstance(texts, str):
            raise ValueError("translate takes a list of texts; put a single text in brackets")
        sources = [self.source_ids(text, f"text {n}") for n, text in enumerate(texts, 1)]
        if unknown := sum(UNKNOWN in ids for ids in sources):
            warnings.warn(
                f"{unknown} of {len(sources)} texts hold tokens that the model has never seen",
                stacklevel=2,
            )
        return [self.vocabulary.decode(ids) for ids in self._generate(sources, beam_size, alpha)]

    def source_ids(self, text: str, name: str = "the text") -> list[int]:
        """What the encoder is given for a text: its ids and the end token. Errors use `name`."""
        if not isinstance(text, str):
            raise ValueError(f"{name} must be a string, not {type(text).__name__}")
        if len(text) > MAX_LINE:
            raise ValueError(f"{name} has {len(text):,} characters; the limit is {MAX_LINE:,}")
        ids = self.vocabulary.encode(text)
        positions = self.model.encoder.positions.limit
        limit = min(MAX_TOKENS, positions - 1) if positions else MAX_TOKENS
        if len(ids) > limit:
            raise ValueError(f"{name} has {len(ids):,} tokens; the limit is {limit:,}")
        return [*ids, END]

    def attention(self, text: str, beam_size: int = 4) -> "AttentionView":
        """Translate a text, and return every head's weights as a view to show or save.

        A target position is labelled with the token that it predicts.
        """
        from transformer.show.viewer import AttentionView

        if (source := self.source_ids(text)) == [END]:
            raise ValueError("the text is empty, so there is no attention to show")
        [output] = self._generate([source], beam_size, None)
        given = [START, *output][: self.model.decoder.positions.limit]
        with evaluating(self.model), record_attention(self.model) as maps:
            self.model(self._tensor([source]), self._tensor([given]))
        tokens, predicted = self.vocabulary.tokens, [*output, END][: len(given)]
        return AttentionView(maps, [tokens[i] for i in source], [tokens[i] for i in predicted])

    def save(self, folder: str | Path, *, float16: bool = False) -> None:
        """Write the model and its vocabulary to a folder. `float16` halves the size."""
        files = model_files(
            self.model, self.vocabulary, self.alpha, self.max_length, float16, self.one_sentence
        )
        write_atomically({Path(folder).expanduser() / name: data for name, data in files.items()})

    @classmethod
    def load(cls, folder: str | Path, *, device: Device = "cpu") -> "Translator":
        """Open a folder that `save` or `transformer train` wrote. `device=None` finds a GPU."""
        model, vocabulary, decoding = load_model(Path(folder).expanduser())
        return cls(model.to(choose_device(device)), vocabulary, **decoding)

    @classmethod
    def pretrained(cls, name: str = "en-de", *, device: Device = "cpu") -> "Translator":
        """An English-German translator.

        `en-de` comes with the package and knows picture captions. `t5-small` knows general text;
        it needs the `t5` extra, and downloads 243 MB the first time.
        """
        check_choice("pretrained model", name, PRETRAINED)
        if name == "t5-small":
            model, vocabulary = load_t5()
            return cls(model.to(choose_device(device)), vocabulary)
        return cls.load(BUNDLED, device=device)

    def _generate(
        self, sources: list[list[int]], beam_size: int, alpha: float | None
    ) -> list[list[int]]:
        check_count("beam_size", beam_size)
        alpha = self.alpha if alpha is None else alpha
        lengths = [len(ids) for ids in sources]
        order = sorted((i for i, n in enumerate(lengths) if n > 1), key=lengths.__getitem__)
        outputs: list[list[int]] = [[] for _ in sources]
        for rows in fill_batches(order, lengths, BATCH_TOKENS * 4 // max(beam_size, 4)):
            source = self._tensor([sources[i] for i in rows])
            found = beam_search(self.model, source, beam_size, alpha, self.max_length)
            for i, hypothesis in zip(rows, found, strict=True):
                outputs[i] = hypothesis.tokens
        return outputs

    def _tensor(self, rows: list[list[int]]) -> torch.Tensor:
        return pad(rows).to(self.model.embeddings.output.device)
