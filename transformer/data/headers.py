"""Which row of a table is its header, and what the names in it mean."""

import re
import warnings
from functools import cache

from transformer.data.lines import clean
from transformer.data.tables import Row

MAX_TITLE = 20  # rows in which a header is looked for
ROLES = {
    "source": "source src input original text sentence word question prompt from quelle".split(),
    "target": "target tgt trg output translation reference pronunciation answer response "
    "completion to ziel".split(),
}
# Nearly every short word is some language's code, so only these are trusted.
COMMON = """ar bg bn ca cs da de el en eo es et fa fi fr he hi hr hu it ja ko la nb nl no pl pt ro
ru sv sw ta th tr uk ur vi zh""".split()
TRIMMINGS = re.compile(r"([ _-](text|sentence)s?|[_-](?!id)[a-z]{2}|_latn|_han[st]| ?\(.*\))$")
ID_NAME = re.compile(r"(.*[ _-])?(u?u?id|idx|index|key|no\.?|nr\.?|number|#)|unnamed: 0|")
SERIAL = re.compile(r"(\D*)[01]\t\1[12](\t\1\d+)*")  # 0 1, or Column1 Column2


def fold(cell: str) -> str:
    """The form in which names are compared."""
    return clean(cell).casefold()


def meaning(cell: str) -> str | None:
    """A role, or a language's code, if the cell is a name that can be trusted to be one."""
    name = TRIMMINGS.sub("", fold(cell))  # en-US, src_text
    names, codes = _languages()
    if role := next((role for role in ROLES if name in ROLES[role]), None):
        return role
    return codes[name] if codes.get(name) in (*COMMON, "id") and name != "id" else names.get(name)


def is_code(cell: str) -> bool:
    """Is the cell the code of any language?"""
    return TRIMMINGS.sub("", fold(cell)) in _languages()[1]


def are_ids(cells: list[str]) -> bool:
    """Does each cell have a digit and no space, like 17 and R-1?"""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return bool(filled) and all(re.search(r"\d", cell) and " " not in cell for cell in filled)


def find_header(rows: list[Row], width: int, asked: set[str], name: str) -> int | None:
    """The index of the header, if there is one. A row that only may be one gets a warning."""
    full: list[int] = []  # the rows so far that could be pairs
    doubt = None
    for index, (number, cells) in enumerate(rows[:MAX_TITLE]):
        if asked and asked <= set(map(fold, cells)):
            return index
        below = [row for _, row in rows[index + 1 :] if len(row) == len(cells) and row != cells]
        first = not full and len(cells) == width
        set_apart = len(full) <= 3 and number - rows[0][0] > index  # by a blank line
        # Two languages are never a word and its translation, but "output" and "input" may be.
        spelt_out = len({_languages()[0].get(fold(cell)) for cell in cells} - {None}) > 1
        if _names_columns(cells, below, not full) and (not full or set_apart or spelt_out):
            return index
        if first and _labels_numbers(cells, below):
            return index
        if first and _may_name_columns(cells, below):
            doubt = number, cells
        if len(cells) == width and sum(map(bool, map(str.strip, cells))) > 1:
            full += [] if cells[0].startswith("#") else [index]
    if doubt:
        warnings.warn(
            f"{name}, line {doubt[0]:,} ({', '.join(doubt[1]):.60}) is read as a pair, but may be "
            "a header. If it is, name two of its columns with --columns",
            stacklevel=2,
        )
    return None


def _names_columns(cells: list[str], below: list[list[str]], first: bool) -> bool:
    # A name does not come again in its own column, as "eng" does in a column of codes.
    cells = [cell for i, cell in enumerate(cells) if not below or cell != below[0][i]]
    meanings = set(map(meaning, cells)) - {None}
    if first and {"en", "eng"} & set(map(fold, cells)) and sum(map(is_code, cells)) > 1:
        return True
    # Further down, a role beside a language is more likely a pair, such as ("de", "from").
    return set(ROLES) <= meanings or len(meanings if first else meanings - set(ROLES)) > 1


def _labels_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Is the row a count of the columns, or has it a label above a column of ids?"""
    if not below:
        return False
    if len(cells) > 2 and not any(re.search(r"\w \w+ \w", cell) for cell in cells):
        for cell, *column in zip(cells, *below, strict=True):
            if ID_NAME.fullmatch(fold(cell)) and are_ids(column):
                return True
    line, second = "\t".join(cells), "\t".join(below[0])
    has_words = any(map(str.isalpha, second))
    return bool(SERIAL.fullmatch(line)) and has_words and not are_ids(below[0])


def _may_name_columns(cells: list[str], below: list[list[str]]) -> bool:
    names = set(map(fold, cells))
    if len({meaning(cell) for cell in cells}) == 1 and meaning(cells[0]):  # English, Englisch
        return False
    if any(meaning(cell) and not is_code(cell) for cell in cells) or all(map(is_code, cells)):
        return True
    if len(below) < 4 or not all(re.fullmatch(r"[^\W\d]\w*|", name) for name in names):
        return False
    # Single words, above nothing but phrases or numbers.
    columns = zip(cells, *below, strict=True)
    return any(
        all(re.search(r"\d|\S \S", cell) for cell in column) and not re.search(r"\d", label)
        for label, *column in columns
    )


@cache
def _languages() -> tuple[dict[str, str], dict[str, str]]:
    """Each language's code by its names in the common languages, and by its codes."""
    from babel import Locale
    from babel.core import get_global

    names: dict[str, str] = {}
    for speakers in ["en", *COMMON]:
        for code, name in Locale(speakers).languages.items():
            if len(name) > 3 or not name.isascii():
                names.setdefault(fold(name), code.split("_")[0].replace("nb", "no"))
    aliases = {**get_global("language_aliases"), "jp": "ja"}  # deu and ger for de
    return names, {code: code for code in Locale("en").languages} | aliases
