"""JSON and JSON Lines text."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from workbench.datasets.readers.cells import as_typed
from workbench.datasets.readers.grids import table_of_cells
from workbench.datasets.readers.layouts import CHAT_NAMES, is_conversation
from workbench.datasets.readers.limits import check_cells

EXAMPLE = '[{"input": "...", "target": "..."}, ...]'


def read_records(text: str, name: str) -> pd.DataFrame:
    """One row for each record. A missing key or a null is an empty cell, and a nested value is JSON text."""
    values = _values(text, name)
    return table_of_records(_records(values[0]) if len(values) == 1 else values, name)


def table_of_records(values: Iterable[object], name: str) -> pd.DataFrame:
    """A record may also be a bare text, or a bare list of messages."""
    records = [_record(value) for value in values]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ValueError(
                f"Record {number} of {name} is {as_typed(record)[:40]}, not an object with named fields or "
                f"a text. Write the file as {EXAMPLE}, or one such object on each line."
            )
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_cells(len(records), len(keys), name)
    cells = [[_text(record.get(key)) for key in keys] for record in records]
    return table_of_cells([as_typed(key) for key in keys], cells, name)


def _record(value: object) -> Any:
    if isinstance(value, dict):
        return value["item"] if list(value) == ["item"] and isinstance(value["item"], dict) else value
    if is_conversation(value):
        return {"messages": value}
    return {"input": value} if isinstance(value, str) or not as_typed(value) else value


def _values(text: str, name: str) -> list[Any]:
    """The JSON values in `text`, one after another, so that a file's ending need not tell which it is."""
    decoder, start = json.JSONDecoder(object_pairs_hook=_object), re.compile(r"\S")
    values, position = [], 0
    try:
        while found := start.search(text, position):
            value, position = decoder.raw_decode(text, found.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{name} is not valid JSON at line {error.lineno}, column {error.colno}, near "
            f"{text[error.pos : error.pos + 20]!r} ({error.msg}). Correct it there: JSON allows no "
            "comments, code fences, single quotes or trailing commas."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} cannot be read as JSON: {error}. Write it as {EXAMPLE}.") from error
    return values


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError(
            f"a record has the key {Counter(key for key, _ in pairs).most_common()[0][0]!r} twice"
        )
    return record


def _records(value: Any) -> list[Any]:
    """The records of a list, of an object around one list, or of an object of columns as pandas writes it."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if any(is_conversation(value.get(key)) for key in CHAT_NAMES):
        return [value]
    if len(lists) == 1 and not value.keys() & {"input", "target"}:
        return lists[0]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts) and not lists:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if all(isinstance(part, dict) for part in parts):
        if not all(part.keys() == parts[0].keys() and "".join(part).isdigit() for part in parts):
            return parts
        return [{key: column[row] for key, column in value.items()} for row in parts[0]]
    return [value]


def _text(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else as_typed(value)
