"""The book's diagrams. Each is a short function that draws on a `Canvas`."""

from collections.abc import Callable

from transformer.show.diagrams import attention, layers, learning, mixing, whole
from transformer.show.diagrams.canvas import Canvas
from transformer.show.diagrams.movable import figures as movable

DRAWINGS: dict[str, Callable[[], Canvas]] = {
    "model": whole.model,
    "map": whole.small_map,
    "encoder_decoder": whole.encoder_decoder,
    "one_stack": whole.one_stack,
    "attention": attention.attention,
    "split_heads": attention.split_heads,
    "multi_head": attention.multi_head,
    "padding_mask": attention.padding,
    "causal_mask": attention.causal,
    "cross_attention": attention.cross_attention,
    "cache": attention.cache,
    "feed_forward": layers.feed_forward,
    "residual": layers.residual,
    "tying": layers.tying,
    "rotation": layers.rotation,
    "broadcasting": learning.broadcasting,
    "chain_rule": learning.chain_rule,
    "shift": learning.shift,
    "training_loop": learning.training_loop,
    "mixing": mixing.mixing,
    "dilation": mixing.dilation,
    "moving_query": movable.query,
    "moving_width": movable.width,
    "moving_position": movable.position,
    "moving_beam": movable.beam,
}


def diagram(name: str, lit: str | None = None) -> Canvas:
    """One of the book's diagrams, such as "model" or "attention", for a notebook to show.

    `diagram("map", lit="feed_forward")` is a small map of the model with one part lit. The
    result's `svg()` is the text of an .svg file. An unknown name's error lists the known ones.
    Some, such as "moving_query", have sliders. They stand still in print or an untrusted notebook.
    """
    if name not in DRAWINGS:
        raise ValueError(f"unknown diagram {name!r}: choose from {', '.join(DRAWINGS)}")
    if lit is None:
        return DRAWINGS[name]()
    if name != "map":
        raise ValueError(f"only the diagram 'map' takes lit, and this is {name!r}")
    if lit not in whole.PARTS:
        raise ValueError(f"unknown part {lit!r} to light: choose from {', '.join(whole.PARTS)}")
    return whole.small_map(lit)
