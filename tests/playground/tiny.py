"""A second model, unlike the caption model in every size and in its kind of vocabulary."""

from pathlib import Path
from typing import Any

import torch

from transformer import Config, Transformer, Translator
from transformer.data.subwords import Subwords

TINY_WORDS = {"title": "Tiny", "about": "It has learnt nothing.", "examples": ["the cat sat"]}
PAIRS = [("the cat sat on the mat", "die Katze saß"), ("café\t² <b>x</b> \\(", "ein Hund 九")]


def save_tiny(folder: Path, float16: bool = True, **changes: Any) -> None:
    vocabulary = Subwords.learn(PAIRS, 60)
    sizes = {"d_model": 18, "n_heads": 3, "n_layers": 1, "n_decoder_layers": 2, "d_ff": 22}
    torch.manual_seed(0)
    model = Transformer(Config(len(vocabulary), d_k=5, **sizes, **changes))
    Translator(model, vocabulary, alpha=0.8, max_length=7).save(folder, float16=float16)
