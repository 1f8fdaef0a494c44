"""Demonstrations: the examples shown before an item, which never include the item itself."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import pandas as pd

from workbench.conversations import HISTORY, has_history
from workbench.datasets.provenance import under_own_name
from workbench.items import (
    Item,
    Row,
    cell_text,
    columns_that_vary,
    item_key,
    item_keys,
    rows_of,
    with_input,
)
from workbench.models import scope

Selector = Callable[[Item], pd.DataFrame]
Demos = Selector | pd.DataFrame | None

LEFT_OUT = "The item itself was among the demonstrations, and was left out."

_PROSE = re.compile(r"[^\W\d]{2}\W* [^\W\d]|[^\W\d\x00-\u0dff]{4}")
_shown: ContextVar[tuple[str, ...]] = ContextVar("workbench_fields", default=())
_blank_is_an_answer: ContextVar[bool] = ContextVar("workbench_blanks", default=False)


@contextmanager
def showing(fields: Sequence[str]) -> Iterator[None]:
    """Tell the selectors that are called in this block which fields their examples will show."""
    token = _shown.set(tuple(fields))
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def showing_blanks() -> Iterator[None]:
    """In this block, an example with a blank target is shown: it has no tags."""
    token = _blank_is_an_answer.set(True)
    try:
        yield
    finally:
        _blank_is_an_answer.reset(token)


def shows_blanks() -> bool:
    return _blank_is_an_answer.get()


def fields_in_use(table: pd.DataFrame) -> tuple[str, ...]:
    """The columns of `table` that the prompt in use shows. Outside a solver there are none."""
    shown = tuple(name for name in _shown.get() if name in table.columns)
    return (*shown, HISTORY) if shown and HISTORY not in shown and has_history(table) else shown


def likely_fields(table: pd.DataFrame) -> tuple[str, ...]:
    """Where no prompt says, an example is its input and any prose that parts rows with one input."""
    prose = (n for n in columns_that_vary(table) if any(_PROSE.search(cell_text(cell)) for cell in table[n]))
    return "input", *prose


def unanswered(table: pd.DataFrame) -> set[int]:
    """The rows that have no answer to show, in a table where others have a target."""
    cells = (table[name].tolist() for name in ("target", "rationale", "program", "trace") if name in table)
    blank = {
        at for at, row in enumerate(zip(*cells, strict=True)) if not "".join(map(cell_text, row)).strip()
    }
    return blank if "target" in table and len(blank) < len(table) else set()


def is_itself(key: tuple[str, ...], own: tuple[str, ...]) -> bool:
    """Whether an example agrees with an item in each field that the item fills."""
    return any(own) and all(text == mine for text, mine in zip(key, own, strict=True) if mine)


def demonstrations(demos: Demos, item: Item) -> list[Row]:
    """The rows to show before `item`, from a selector or a plain table."""
    if demos is None:
        return []
    table = under_own_name(
        with_input(demos(item) if callable(demos) else demos, "demonstrations"), _shown.get()
    )
    if not shows_blanks() and (blank := unanswered(table)):
        table = table.iloc[[position for position in range(len(table)) if position not in blank]]
    rows, fields = rows_of(table), fields_in_use(table) or likely_fields(table)
    own = item_key(item, fields)
    others = [row for row, key in zip(rows, item_keys(table, fields), strict=True) if not is_itself(key, own)]
    if len(others) < len(rows):
        scope.note(LEFT_OUT)
    return others
