"""JSON and JSON Lines to rows of cells."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from transformer.data.tables import SAMPLE, Row

MAX_RECORD = 100_000  # characters on a line of JSON Lines, which may hold more than the pair
MAX_DOCUMENT = 300_000_000  # characters of JSON that is parsed at once
MAX_VALUES = 10_000_000  # and its commas and opening brackets, since each value costs memory

FENCE = r"[\s\ufeff]*(```\w*\s*)?"  # as round text that was copied from a chat
LOOKS_LIKE_JSON = re.compile(FENCE + r'[\[{][\s\[{]*"[^\t\r\n]*" *[:,][^\t\r\n]*([\r\n]|\Z)')
LOOKS_LIKE_LINES = re.compile(FENCE + r"(\{[^\r\n]*\}|\[[^\r\n]*\]) *[\r\n]\s*[^\s`\],]")

Numbered = Iterator[tuple[int, Any]]

_decode = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).decode


def line_records(lines: list[str], name: str) -> Numbered:
    """The value on each line of JSON Lines."""
    return ((n, _parse(line, name, n)) for n, line in enumerate(lines, 1) if line.strip())


def document_records(texts: Iterable[str], name: str) -> Numbered:
    """The records of a file that is one JSON value, however it is laid out."""
    parts, size, values = [], 0, 0
    for text in texts:
        parts.append(text)
        size, values = size + len(text), values + sum(map(text.count, ",[{"))
        if size > MAX_DOCUMENT or values > MAX_VALUES:
            raise ValueError(
                f"{name} is over the limit of {MAX_DOCUMENT:,} characters or {MAX_VALUES:,} values "
                "in one JSON document; save it as JSON Lines, with one pair on each line"
            )
    whole = re.sub(r"\A\ufeff?(\s*```\w*)?", "", "".join(parts), count=1)
    whole = whole.rstrip().removesuffix("```")
    return enumerate(_unfold(_parse(whole, name, 1)) if whole else [], 1)


def json_rows(records: Numbered, where: str) -> tuple[list[str] | None, Iterator[Row]]:
    """The keys (None if the records are arrays) and the rows."""
    records = ((number, _flat(record, f"{where} {number:,}")) for number, record in records)
    top = list(islice(records, SAMPLE))
    keys = list({key: None for _, record in top if isinstance(record, dict) for key in record})

    def cells(record: dict[str, Any] | list[Any]) -> list[str]:
        values = map(record.get, keys) if isinstance(record, dict) else record
        return [value if isinstance(value, str) else "" for value in values]

    return keys or None, ((number, cells(record)) for number, record in chain(top, records))


def _parse(text: str, name: str, first_line: int) -> Any:
    try:
        return _decode(text)
    except RecursionError:
        raise ValueError(f"{name}, line {first_line:,} is nested too deeply") from None
    except json.JSONDecodeError as error:
        near = text[max(0, error.pos - 20) : error.pos + 20]
        raise ValueError(
            f"{name}, line {first_line + error.lineno - 1:,}: {error.msg} in {near!r}. Expected "
            'records such as {"source": "...", "target": "..."}, in one array or one on each line'
        ) from None


def _unfold(value: Any) -> list[Any]:
    """The list of records in a document. pandas alone writes five layouts."""
    if not isinstance(value, dict):
        return value if _holds_records(value) else [value]
    parts = list(value.values())
    if len(lists := list(filter(_holds_records, parts))) == 1:  # {"data": [...], ...}
        if isinstance(names := value.get("columns"), list) and isinstance(lists[0][0], list):
            return [dict(zip(map(str, names), row or (), strict=False)) for row in lists[0]]
        return lists[0]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) for part in parts):
        return [value]
    if all(map(str.isdecimal, parts[0])) and not all(map(str.isdecimal, value)):
        return [{key: value[key].get(row) for key in value} for row in parts[0]]  # by column
    return parts


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value[:1])


def _flat(record: Any, where: str) -> dict[str, Any] | list[Any]:
    if isinstance(record, dict):
        inner = record.get("translation")  # as Hugging Face exports pairs
        return inner if isinstance(inner, dict) else record
    if isinstance(record, list) and not {dict, list} & set(map(type, record)):
        return record
    raise ValueError(f'{where}: Expecting one pair, such as {{"source": "...", "target": "..."}}')
