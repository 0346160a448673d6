"""The book's diagrams, drawn as SVG."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Diagram:
    """A drawing that a notebook shows, and its description in words."""

    description: str
    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"Diagram: {self.description}"


def diagram(name: str, lit: str | None = None) -> Diagram:
    """One of the book's diagrams."""
    words = name if lit is None else f"{name}, {lit}"
    return Diagram(
        words,
        '<svg xmlns="http://www.w3.org/2000/svg" width="360" height="40">'
        f'<desc>{words}</desc><text x="10" y="24">{words}</text></svg>',
    )
