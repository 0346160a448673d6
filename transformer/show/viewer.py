"""An attention viewer: one page with no outside request, for a notebook, a site or a file."""

import base64
import html
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from transformer.common.writing import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each kind of attention: its title, then whose tokens are its queries and its keys.
_KINDS = {
    "encoder.self": ("Encoder self-attention", "source", "source"),
    "decoder.self": ("Decoder self-attention", "target", "target"),
    "decoder.cross": ("Cross-attention", "target", "source"),
}

# Runs in the page around the frame, because a sandboxed frame can neither resize itself nor see
# that page's theme switch. Without it, the frame scrolls and follows the system's theme.
_ON_LOAD = """
const tell = () => this.contentWindow?.postMessage(getComputedStyle(this).colorScheme, '*');
const watcher = new MutationObserver(tell);
for (const root of [document.documentElement, document.body])
  watcher.observe(root, { attributes: true });
window.addEventListener('message', (event) => {
  if (event.source === this.contentWindow) this.height = Number(event.data);
});
tell();
"""


@dataclass(frozen=True)
class Kind:
    """Every layer of one kind of attention, checked and ready to draw."""

    name: str
    title: str
    query_side: str
    key_side: str
    queries: list[str]
    keys: list[str]
    layers: dict[int, np.ndarray]  # (heads, queries, keys), in order of layer


class AttentionView:
    """Every layer and head of one sentence's attention, to explore in a notebook or to save.

    `maps` holds tensors or arrays of weights under any of the names "encoder.N.self" (H, S, S),
    "decoder.N.self" (H, T, T) and "decoder.N.cross" (H, T, S), each with or without a batch axis
    of 1. The tokens label the S source and T target positions. Layers and heads count from 0.

    Attributes:
        maps: The weights by name, as arrays (H, queries, keys).
        source_tokens: The source's labels.
        target_tokens: The target's labels.
    """

    def __init__(
        self,
        maps: Mapping[str, Any],
        source_tokens: Sequence[str],
        target_tokens: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(maps, Mapping) or not maps:
            found = "an empty one" if isinstance(maps, Mapping) else f"a {type(maps).__name__}"
            raise ValueError(f"maps must be a dict like {{'encoder.0.self': weights}}, not {found}")
        tokens = {
            "source": _labels(source_tokens, "source_tokens"),
            "target": _labels([] if target_tokens is None else target_tokens, "target_tokens"),
        }
        layers: dict[str, dict[int, np.ndarray]] = {kind: {} for kind in _KINDS}
        self.source_tokens, self.target_tokens = tokens["source"], tokens["target"]
        self.maps: dict[str, np.ndarray] = {}
        for name, weights in maps.items():
            kind, layer = _parse(name)
            sides = [(side, len(tokens[side])) for side in _KINDS[kind][1:]]
            layers[kind][layer] = self.maps[name] = _checked(name, weights, sides)
        self._kinds = [
            Kind(kind, title, q, k, tokens[q], tokens[k], dict(sorted(layers[kind].items())))
            for kind, (title, q, k) in _KINDS.items()
            if layers[kind]
        ]

    def html(self) -> str:
        """The viewer as a page that stands alone."""
        data = [
            {**vars(kind), "layers": [(n, _packed(heads)) for n, heads in kind.layers.items()]}
            for kind in self._kinds
        ]
        # With no "<" in the data, no token can close its script element.
        text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
        style, script = (
            files("transformer.show").joinpath(name).read_text(encoding="utf-8")
            for name in ("viewer.css", "viewer.js")
        )
        return (
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            '<title>Attention viewer</title>\n<link rel="icon" href="data:,">\n'
            f"<style>\n{style}</style>\n"
            "<main><noscript>The attention viewer needs JavaScript.</noscript></main>\n"
            f'<script type="application/json" id="data">{text}</script>\n'
            f"<script>\n{script}</script>\n</html>\n"
        )

    def figure(self) -> "Figure":
        """A static picture of every layer and head."""
        from transformer.show.overview import draw_overview

        return draw_overview(self._kinds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the viewer to an .html file, or the static picture to a .png file."""
        path = Path(path).expanduser()
        suffix = path.suffix.lower()
        if suffix == ".html":
            write_atomically({path: self.html().encode()})
        elif suffix == ".png":
            from transformer.show.overview import png_bytes

            write_atomically({path: png_bytes(self.figure())})
        else:
            raise ValueError(f"cannot save attention as {path}: the name must end in .html or .png")

    def _repr_html_(self) -> str:
        # A browser ignores text inside a frame's tags. An untrusted notebook drops the tags and
        # keeps the text, so the hint shows only when it is needed.
        return (
            '<iframe class="attention-view" title="Attention viewer" sandbox="allow-scripts" '
            'height="640" style="display: block; width: 100%; border: 0; border-radius: 6px" '
            f'onload="{_ON_LOAD}" srcdoc="{html.escape(self.html())}">'
            "The attention viewer is hidden because this notebook is not trusted. "
            "Run this cell, or choose Trust Notebook in the command palette.</iframe>"
        )

    def __repr__(self) -> str:
        heads = [f"{sum(map(len, k.layers.values()))} {k.name}" for k in self._kinds]
        return f"<AttentionView of heads: {', '.join(heads)}>"


def _parse(name: str) -> tuple[str, int]:
    """Split "decoder.2.cross" into its kind and its layer."""
    match = re.fullmatch(r"(\w+)\.(0|[1-9][0-9]*)\.(\w+)", str(name))
    if not match or f"{match[1]}.{match[3]}" not in _KINDS:
        raise ValueError(
            f"unknown attention name {name!r}: expected encoder.N.self, decoder.N.self or "
            "decoder.N.cross, where N is the layer's number"
        )
    return f"{match[1]}.{match[3]}", int(match[2])


def _labels(tokens: Sequence[str], argument: str) -> list[str]:
    """The tokens as they are shown: spaces and control characters are made visible."""
    if isinstance(tokens, str) or not isinstance(tokens, Iterable):
        raise ValueError(f"{argument} must be a list of tokens, not {tokens!r}")
    labels = []
    for token in tokens:
        if not isinstance(token, str):
            raise ValueError(f"{argument} must hold strings, but holds {token!r}")
        shown = (ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in token)
        labels.append("".join(shown).replace(" ", "␣"))
    return labels


def _checked(name: str, weights: Any, sides: list[tuple[str, int]]) -> np.ndarray:
    """A copy of one layer's weights as (heads, queries, keys), or an error that says why not."""
    if isinstance(weights, torch.Tensor):
        weights = weights.detach().cpu().float().numpy()
    try:
        array = np.asarray(weights).astype(np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} is not an array of numbers: {error}") from error
    shape = array.shape
    if array.ndim == 4:
        if len(array) != 1:
            raise ValueError(f"{name} holds a batch of {len(array)}; pick one sentence from it")
        array = array[0]
    if array.ndim != 3 or array.size == 0:
        raise ValueError(f"{name} has shape {shape}; expected (heads, queries, keys), none empty")
    for axis, length, (side, count) in zip(("queries", "keys"), shape[-2:], sides, strict=True):
        if length != count:
            raise ValueError(
                f"{name} has shape {shape}, so {length} {axis}, but {side}_tokens has {count}"
            )
    low, high = array.min(), array.max()
    if not (low >= 0 and high <= 1.001):  # NaN fails both
        raise ValueError(
            f"{name} has values from {low:.3g} to {high:.3g}; attention weights lie between 0 and "
            "1 (take them after the softmax and before dropout)"
        )
    return array.clip(max=1)


def _packed(heads: np.ndarray) -> list[str]:
    """One byte a weight, in steps of 1/200 rounded up.

    That is enough to recover two decimals exactly, and to tell a masked 0 from a small weight.
    """
    steps = np.ceil(heads.astype(np.float64) * 200).astype(np.uint8)
    return [base64.b64encode(head.tobytes()).decode("ascii") for head in steps]
