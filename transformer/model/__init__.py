"""Section 3 of the paper, with a file for each part."""

# Each of these registers the paper's choice of its kind, which `Config` names by default.
from transformer.model import feed_forward, multi_head, norms, positions, scores  # noqa: F401
