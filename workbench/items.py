"""Rows of an examples table, as solvers and selectors see them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from workbench.errors import SetupError

Item = Mapping[str, Any]
Row = dict[str, Any]


def gives_answer_away(column: str) -> bool:
    return column in ("target", "rationale") or column.startswith("gold_")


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
    return {str(name): value for name, value in row.items() if not gives_answer_away(str(name))}


def cell_text(value: Any) -> str:
    """A cell as a prompt shows it. A missing value is empty."""
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else str(value)


def listed(cell: Any) -> list[str]:
    """The texts in a cell that holds a list: as Python's or JSON's, or typed with bars or line breaks.

    >>> listed('["a | b", 2]'), listed("bank | shop"), listed(None)
    (['a | b', '2'], ['bank', 'shop'], [])
    """
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError):
            cell = json.loads(cell)
    parts = cell if pd.api.types.is_list_like(cell) else cell_text(cell).replace("\n", "|").split("|")
    return [text for part in parts if (text := cell_text(part).strip())]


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


def item_key(row: Item, fields: Iterable[str] | None = None) -> tuple[str, ...]:
    """Equal for rows that a prompt with these `fields` shows alike. Without them, all visible fields count.

    >>> item_key({"id": 1, "input": "Hi!"}, ["input"]) == item_key({"id": 2, "input": "hi"}, ["input"])
    True
    """
    return tuple(fingerprint(row.get(name)) for name in (as_item(row) if fields is None else fields))


def fingerprint(text: Any) -> str:
    """Equal for two inputs that differ only in letter case, spacing or their closing punctuation.

    >>> fingerprint("Who is  he ?") == fingerprint("who is he")
    True
    """
    return " ".join(cell_text(text).casefold().split()).rstrip(".?! ")
