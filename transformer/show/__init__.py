"""Plots, the attention viewer, and the helpers that the book's chapters share.

A name is imported when it is first used, so recording attention loads no plotting library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transformer.show.checks import holds
    from transformer.show.diagrams import diagram
    from transformer.show.plots import heatmap, plot_loss, plot_seeds
    from transformer.show.results import load_results
    from transformer.show.source import show_source
    from transformer.show.style import COLORS, use_style
    from transformer.show.viewer import AttentionView

__all__ = [
    "COLORS",
    "AttentionView",
    "diagram",
    "heatmap",
    "holds",
    "load_results",
    "plot_loss",
    "plot_seeds",
    "show_source",
    "use_style",
]

_MODULES = {
    "COLORS": "style",
    "AttentionView": "viewer",
    "diagram": "diagrams",
    "heatmap": "plots",
    "holds": "checks",
    "load_results": "results",
    "plot_loss": "plots",
    "plot_seeds": "plots",
    "show_source": "source",
    "use_style": "style",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
