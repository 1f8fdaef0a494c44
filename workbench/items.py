"""Rows of an examples table, as solvers and selectors see them."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.errors import SetupError
from workbench.normalizing import folded

Item = Mapping[str, Any]
Row = dict[str, Any]


def gives_answer_away(column: str) -> bool:
    name = column.strip().casefold()
    return name in ("target", "rationale") or name.startswith("gold_")


class Watched(dict[str, Any]):
    """An item that adds to `read` the name of each field that is looked up in it."""

    def __init__(self, fields: Item, read: set[str]) -> None:
        super().__init__(fields)
        self.read = read

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        self.read.add(name)
        return super().get(name, default)


def as_item(row: "str | Item | pd.Series[Any]") -> Row:
    """The fields that a solver may see. A bare string is the `input`.

    >>> as_item({"input": "2 + 2", "target": "4", "gold_steps": "1"})
    {'input': '2 + 2'}
    """
    if isinstance(row, str):
        return {"input": row}
    if not isinstance(row, Mapping | pd.Series):
        raise SetupError(
            f"An item is text or one row of a table, not {type(row).__name__}. For many, use evaluate."
        )
    fields = {str(name): value for name, value in row.items() if not gives_answer_away(str(name))}
    return Watched(fields, row.read) if isinstance(row, Watched) else fields


def cell_text(value: Any) -> str:
    """A cell as a prompt shows it. A missing value is empty."""
    if type(value) is str:
        return value
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else str(value)


def value_text(value: Any) -> str:
    """An answer as it is shown. A record or a list is JSON."""
    if isinstance(value, dict | list):
        with suppress(TypeError, ValueError):
            return json.dumps(value, ensure_ascii=False, default=str)
    return cell_text(value)


def input_of(item: Item) -> Any:
    """An item's input or, where it has none, its fields as one text.

    >>> print(input_of({"premise": "It rains.", "claim": "It is wet.", "target": "yes"}))
    premise: It rains.
    claim: It is wet.
    """
    if "input" in item:
        return item["input"]
    return "\n".join(f"{name}: {cell_text(cell)}" for name, cell in as_item(item).items())


def with_input(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """`table`, with an `input` to show and search its rows by, which its other columns may stand in for."""
    require_columns(table, what)
    if "input" in table or all(gives_answer_away(str(name)) for name in table.columns):
        require_columns(table, what, "input")
        return table
    return table.assign(input=[input_of(row) for row in rows_of(table)])


def listed(cell: Any) -> list[str]:
    """The texts in a cell that holds a list: as Python's or JSON's, or typed with bars or line breaks.

    >>> listed('["a | b", 2]'), listed("bank | shop"), listed(None)
    (['a | b', '2'], ['bank', 'shop'], [])
    """
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError):
            cell = json.loads(cell)
    parts = cell if pd.api.types.is_list_like(cell) else cell_text(cell).replace("\n", "|").split("|")
    texts = (json.dumps(part, default=str) if isinstance(part, dict) else cell_text(part) for part in parts)
    return [text.strip() for text in texts if text.strip()]


def rows_of(table: pd.DataFrame) -> list[Row]:
    names = [str(name) for name in table.columns]
    return [dict(zip(names, values, strict=True)) for values in table.to_numpy(dtype=object).tolist()]


def require_columns(table: pd.DataFrame, what: str, *columns: str) -> None:
    """Refuse a `table` that is no DataFrame or lacks a column. `what` names it in the message."""
    if not isinstance(table, pd.DataFrame):
        raise SetupError(f"The {what} must be a DataFrame, not {type(table).__name__}. Use wb.read_examples.")
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise SetupError(f"Two columns of the {what} are called {twice!r}. Rename or drop one.")
    for column in columns:
        if column not in table.columns:
            raise SetupError(
                f"No column {column!r} in the {what}. "
                f"It has: {', '.join(map(str, table.columns)) or 'none'}. "
                f'Name it with wb.read_examples(table, {column}="…").'
            )


def check_rows(table: pd.DataFrame, check: Callable[[Row], object], what: str) -> None:
    """Name the first row that `check` refuses, by its place and its input."""
    for place, row in enumerate(rows_of(table), 1):
        try:
            check(row)
        except SetupError as error:
            raise SetupError(f"Row {place:,} of {what} ({cell_text(input_of(row))!r:.40}): {error}") from None


def item_key(row: Item, fields: Iterable[str] | None = None) -> tuple[str, ...]:
    """Equal for rows that a prompt with these `fields` shows alike. Without them, all visible fields count.

    >>> item_key({"id": 1, "input": "Hi!"}, ["input"]) == item_key({"id": 2, "input": "hi"}, ["input"])
    True
    """
    return tuple(fingerprint(row.get(name)) for name in (as_item(row) if fields is None else fields))


def item_keys(table: pd.DataFrame, fields: Iterable[str]) -> list[tuple[str, ...]]:
    """The `item_key` of each row, by those of `fields` that the table has, or else by `input`."""
    names = [name for name in fields if name in table.columns] or ["input"]
    return list(zip(*(map(fingerprint, table[name].tolist()) for name in names), strict=True))


def item_numbers(table: pd.DataFrame, fields: Iterable[str]) -> NDArray[np.int_]:
    """For each row, the position of the first row that a prompt with these `fields` shows alike."""
    first: dict[tuple[str, ...], int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(item_keys(table, fields))], int)


def columns_that_vary(table: pd.DataFrame) -> list[str]:
    """The columns that a solver can see, and that differ between two rows with the same input."""
    others = [name for name in table.columns if name != "input" and not gives_answer_away(str(name))]
    firsts = item_numbers(table, ["input"]).tolist() if others else []
    repeats = [(first, position) for position, first in enumerate(firsts) if first != position]

    def varies(cells: list[Any]) -> bool:
        return any(fingerprint(cells[first]) != fingerprint(cells[copy]) for first, copy in repeats)

    return [name for name in others if repeats and varies(table[name].tolist())]


def fingerprint(text: Any) -> str:
    """Equal for two inputs that differ only in letter case, spacing or their closing punctuation.

    >>> fingerprint("Who is  he ?") == fingerprint("who is he")
    True
    """
    return folded(cell_text(text)).rstrip(".?! ")
