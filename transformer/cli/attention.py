"""`transformer attention`."""

from argparse import Namespace
from pathlib import Path

from transformer.cli.console import put, say
from transformer.cli.inputs import open_model, typed_text


def run(arguments: Namespace) -> None:
    """Save the view, and print the translation that it shows."""
    path = Path(arguments.out).expanduser()
    if path.suffix.lower() not in (".html", ".png"):
        raise ValueError(f"--out must end in .html or .png, not {path}")
    translator = open_model(arguments)
    verbatim, target = translator.vocabulary.verbatim, arguments.target
    text = typed_text(arguments.text, "the text", verbatim)
    if target is not None:
        target = typed_text(target, "the target", verbatim)
    view = translator.attention(text, arguments.beam, target=target)
    view.save(path)
    put(str(view.translation))
    say(f"saved {path}")
