"""Documents from the rows of a table."""

from collections.abc import Iterator

import pandas as pd

from workbench.datasets.columns import name_key
from workbench.errors import SetupError
from workbench.retrieval.cutting import Document

# In tiers: a name in an earlier tier wins over one in a later tier, and two in one tier are a tie.
NAMES = {
    "text": ({"text"}, {"body", "content", "contents", "context", "document", "paragraph", "passage"}),
    "title": ({"title"}, {"heading", "headline", "subject"}),
    "source": ({"source"}, {"url"}),
    "date": ({"date"},),
}


def read_rows(table: pd.DataFrame, name: str, text: str | None, title: str | None) -> Iterator[Document]:
    """A row without a source is called by its title, or else by its position from 1."""
    asked = {"text": text, "title": title}
    columns = {role: _asked(table, name, role, wish) for role, wish in asked.items() if wish is not None}
    for role in NAMES:
        free = [column for column in table.columns if column not in columns.values()]
        if role not in columns and (found := _usual(free, role)):
            if len(found) > 1 and role in asked:
                raise _unclear(table, f"Cannot tell which column of {name} holds the {role}", role)
            columns[role] = found[0]
    if "text" not in columns:
        free = [column for column in table.columns if column not in columns.values()]
        if len(free) != 1:
            raise _unclear(table, f"Cannot tell which column of {name} holds the text", "text")
        columns["text"] = free[0]
    cells = (table[columns[role]].tolist() if role in columns else [""] * len(table) for role in NAMES)
    for number, (body, heading, source, date) in enumerate(zip(*cells, strict=True), 1):
        yield Document(" ".join((source or heading).split()) or f"row {number}", body, heading, date)


def _usual(columns: list[str], role: str) -> list[str]:
    tiers = ([column for column in columns if name_key(column) in tier] for tier in NAMES[role])
    return next(filter(None, tiers), [])


def _asked(table: pd.DataFrame, name: str, role: str, wish: str) -> str:
    if wish in table.columns:
        return wish
    found = [column for column in table.columns if name_key(column) == name_key(wish)]
    if len(found) != 1:
        raise _unclear(table, f"No column {wish!r} in {name}", role)
    return found[0]


def _unclear(table: pd.DataFrame, problem: str, role: str) -> SetupError:
    return SetupError(f"{problem}. It has: {', '.join(table.columns)}. Pass one of them as {role}=.")
