"""The pieces that a reader can have checked, in the workbook's order."""

from functools import partial
from typing import Any, NamedTuple

import torch

from transformer.common.checks import check_choice
from transformer.workbook import functions as f
from transformer.workbook import loops, modules
from transformer.workbook.comparing import Code
from transformer.workbook.diagnosis import Diagnosis, Failure, Unwritten, undisturbed
from transformer.workbook.forms import solutions


class Piece(NamedTuple):
    name: str  # of the function or class in the workbook
    chapter: int
    section: str  # a heading of that chapter
    examine: Code | None = None  # raises a Failure, or returns notes; by default `check_module`


PIECES = {
    "softmax": Piece("softmax", 2, "One output by hand", f.check_softmax),
    "attention": Piece("attention", 2, "All four at once", f.check_attention_step),
    "split_heads": Piece("split_heads", 4, "All heads in one product", f.check_split_heads),
    "join_heads": Piece("join_heads", 4, "All heads in one product", f.check_join_heads),
    "multi_head": Piece("MultiHeadAttention", 4, "All heads in one product"),
    "padding_mask": Piece(
        "padding_mask", 5, "A mask is a score of minus infinity", f.check_padding_mask
    ),
    "causal_mask": Piece("causal_mask", 5, "The causal mask", f.check_causal_mask),
    "feed_forward": Piece("FeedForward", 6, "One bend is enough"),
    "layer_norm": Piece("layer_norm", 7, "LayerNorm", f.check_layer_norm),
    "norm": Piece("LayerNorm", 7, "LayerNorm"),
    "residual": Piece("Residual", 7, "Add & Norm"),
    "embeddings": Piece("Embeddings", 8, "Both ways in code", modules.check_embeddings),
    "positions": Piece("positional_encoding", 9, "A row of clocks", f.check_positions),
    "encoder_layer": Piece("EncoderLayer", 10, "The two layers"),
    "decoder_layer": Piece("DecoderLayer", 10, "The two layers"),
    "model": Piece("Transformer", 10, "The two stacks"),
    "shift": Piece("shift", 1, "The shift", f.check_shift),
    "loss": Piece("smoothed_loss", 11, "The loss, and why it never reaches zero", f.check_loss),
    "rate": Piece("warmup_rate", 11, "The warm-up", f.check_rate),
    "train": Piece("train", 11, "The run", loops.check_train),
    "greedy": Piece("greedy_decode", 12, "Greedy decoding", loops.check_greedy),
    "pretrained": Piece("pretrained", 10, "From scratch", modules.check_pretrained),
    "reverser": Piece("reverser", 20, "The patient", loops.check_reverser),
    "cache": Piece("decode_step", 12, "The cache", loops.check_cache),
    "beam_search": Piece("beam_search", 12, "Beam search", loops.check_beam_search),
}
BUILT_OF_OTHERS = "multi_head norm residual encoder_layer decoder_layer model train cache".split()
EARLIER_FIRST = "A mistake in an earlier step that this one calls shows here too. Mend those first."
ENDLESS = (
    "It was stopped, because it went on calling the model. A loop must end at max_length even "
    "if the end token never comes, and training goes through its batches once."
)


def check(piece: str, yours: Any) -> Diagnosis:
    """Run your own version of a piece on small inputs, and say in words what is wrong with it.

    Only behaviour counts, never how the code is written. Your random state, gradient mode and
    objects are left as they were. One fault can hide another, so check again after each repair.

    Args:
        piece: Its name in the workbook, such as `"layer_norm"`. A wrong name lists them all.
        yours: Your function or class, in the form of the workbook's stub.

    Returns:
        A diagnosis to print or to assert. It is true if nothing is wrong. Its `problems` and
        `notes` are lists of sentences.
    """
    check_choice("piece", piece, PIECES)
    if not callable(yours):
        raise ValueError(f"pass your function or class itself, not its result: got {yours!r:.60}")
    _, chapter, section, examine = PIECES[piece]
    try:
        with undisturbed(yours), torch.inference_mode(False), torch.enable_grad():
            return Diagnosis([], (examine or partial(modules.check_module, piece))(yours), piece)
    except loops.Runaway:
        failure = Failure(ENDLESS)
    except Failure as raised:
        failure = raised
    example, reread = failure.example.strip(), f'chapter {chapter}, "{section}"'
    written = not isinstance(failure, Unwritten)
    notes = [EARLIER_FIRST] if written and piece in BUILT_OF_OTHERS else []
    return Diagnosis(list(failure.args), notes, piece, example, reread, written)


def ours(piece: str) -> Any:
    """The workbook's own solution to a piece, to skip a step with: `softmax = ours("softmax")`."""
    check_choice("piece", piece, PIECES)
    return solutions()[PIECES[piece].name]
