"""Cut English into passages, which are the unit of translation."""

import hashlib
import re
from collections.abc import Callable
from typing import NamedTuple

from markdown_it.token import Token

from tools.check_pages import MARKDOWN

MARK = '<p class="untranslated">以下内容尚未翻译，或译文有待更新，暂以英文显示。</p>'
NOT_PROSE = ("fence", "code_block", "math_block", "math_block_label", "hr")


class Passage(NamedTuple):
    """`place` is the id of a cell, or a heading in a Markdown page. Plain text has no markup."""

    place: str
    text: str
    plain: bool = False

    @property
    def key(self) -> str:
        """Wrapping the lines afresh, or moving the passage within its page, keeps the key."""
        return hashlib.sha256(" ".join(self.text.split()).encode()).hexdigest()[:6]


Translate = Callable[[Passage], str | None]


def translate_plain(text: str, place: str, translate: Translate) -> str:
    return translate(Passage(place, text, plain=True)) or text


def translate_markdown(text: str, cell: str | None, translate: Translate) -> str:
    """Replace each heading, paragraph, list, table and quote. A run of English gets one mark."""
    lines, made = text.split("\n"), list[str]()
    done, marked, section = 0, False, "top"
    for token in MARKDOWN.parse(text):
        if token.level or not token.map or token.type in NOT_PROSE:
            continue
        start = token.map[0]
        english = "\n".join(lines[start : token.map[1]]).rstrip()
        if not re.search(r"[A-Za-z]", re.sub(r"<!--.*?-->|<[^>]*>", "", english, flags=re.DOTALL)):
            continue
        if heading := token.type == "heading_open":
            section = "-".join(re.findall(r"\w+", english))
        made += lines[done:start]
        done = start + english.count("\n") + 1
        chinese = translate(Passage(cell or section, english))
        if chinese or marked:
            made.append(chinese or english)
        else:  # a page has to open with its title
            made += [english, "", MARK, ""] if heading else ["", MARK, "", english]
        marked = not chinese
    return "\n".join(made + lines[done:])


def headings(text: str) -> list[str]:
    tokens = MARKDOWN.parse(text)
    opened = [i for i, t in enumerate(tokens) if t.type == "heading_open" and not t.level]
    return ["".join(part.content for part in inline([tokens[i + 1]])) for i in opened]


def inline(tokens: list[Token]) -> list[Token]:
    return [child for token in tokens for child in token.children or []]
