"""What only the Chinese build loads: its search, and the English edition's ids for headings."""

import json
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish
from sphinx.transforms import SphinxTransform

HAN = re.compile(r"[\u3400-\u9fff]+")


class SearchByPairs(SearchEnglish):
    """Index characters and their pairs: a segmenter's dictionary lacks the book's terms."""

    lang = "zh"
    js_splitter_code = Path(__file__).with_name("pairs.js").read_text(encoding="utf-8")

    def split(self, input: str) -> list[str]:
        words = super().split(HAN.sub(" ", input))
        for run in HAN.findall(input):
            words += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
        return words


class EnglishIds(SphinxTransform):
    """Docutils would number Chinese headings, so that an address changed with every new one."""

    default_priority = 200  # before links are resolved

    def apply(self, **options: Any) -> None:
        english = json.loads(Path(self.env.srcdir, "headings.json").read_bytes())
        slugs = self.env.metadata[self.env.docname].get("myst_slugs", {})
        sections = self.document.findall(nodes.section)
        for section, heading in zip(sections, english[Path(self.env.docname).name], strict=False):
            name = nodes.make_id(heading)
            if not name or name in self.document.ids:
                continue
            section["ids"][0] = name
            self.document.ids[name] = section
            if slug := section.get("slug"):
                line, _, title = slugs[slug]
                slugs[slug] = line, name, title


def setup(app: Sphinx) -> None:
    app.add_search_language(SearchByPairs)
    app.add_transform(EnglishIds)
