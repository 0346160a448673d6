"""The workbook: checks of a reader's own code, from the softmax to beam search."""

from transformer.workbook.pieces import check, ours
from transformer.workbook.weights import load_weights

__all__ = ["check", "load_weights", "ours"]
