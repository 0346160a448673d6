"""The playground without the book around it: the bundled models, and a tiny one made here."""

import shutil
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.playground.tiny import TINY_WORDS, save_tiny
from tools import playground
from transformer import Translator


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("bundle") / "pretrained"
    shutil.copytree(playground.PRETRAINED, folder)
    save_tiny(folder / "tiny")
    return folder


@pytest.fixture(scope="session")
def captions() -> Translator:
    return Translator.pretrained("en-de")


@pytest.fixture(scope="session")
def shell(tmp_path_factory: pytest.TempPathFactory, pretrained: Path) -> Path:
    """The page's file. The caption model is its default."""
    words = playground.read_words()
    words["models"] = {"en-de": {}} | words["models"] | {"tiny": TINY_WORDS}
    return playground.write_page(tmp_path_factory.mktemp("shell"), pretrained, words)


@pytest.fixture(scope="session")
def served_shell(shell: Path) -> Iterator[str]:
    """The page's address on a loopback server, under a sub-path."""
    handler = partial(SimpleHTTPRequestHandler, directory=shell.parents[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{shell.parent.name}/{shell.name}"
        server.shutdown()
