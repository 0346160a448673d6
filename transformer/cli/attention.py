"""`transformer attention`."""

from argparse import Namespace
from pathlib import Path

from transformer.cli.console import say
from transformer.cli.inputs import open_model, typed_text


def run(arguments: Namespace) -> None:
    """Save the view, and print the translation that it shows."""
    path, text = Path(arguments.out).expanduser(), typed_text(arguments.text, "the text")
    if path.suffix.lower() not in (".html", ".png"):
        raise ValueError(f"--out must end in .html or .png, not {path}")
    translator = open_model(arguments)
    translator.attention(text, arguments.beam).save(path)
    print(*translator.translate([text], arguments.beam))
    say(f"saved {path}")
