"""Writing files: whole or not at all, and spreadsheets to hand on."""

import csv
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import SetupError
from workbench.items import cell_text

XLSX_CELL = 32_767

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _defused(cell: Any) -> Any:
    """CSV has no types, so text that a spreadsheet would run gets a leading apostrophe.

    >>> _defused("=1+1"), _defused("-6")
    ("'=1+1", '-6')
    """
    return (
        "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    )


def _cell(value: Any) -> Any:
    """A number, or text that UTF-8 can hold: a reply may end in half of a character."""
    return value if isinstance(value, int | float) else cell_text(value).encode(errors="replace").decode()


def export(table: pd.DataFrame, path: Path) -> Path:
    kind = path.suffix.lower()
    if kind not in (".csv", ".xlsx"):
        raise SetupError(f"Cannot export to {path.name!r}. End the name with .csv or .xlsx.")
    cells = table.map(_cell)
    if kind == ".xlsx" and cells.map(lambda cell: len(str(cell)) > XLSX_CELL).any(axis=None):
        raise SetupError(
            f"A cell is longer than the {XLSX_CELL:,} characters that xlsx holds. Export to .csv."
        )
    with replacing(path) as draft, draft.open("wb") as file:
        if kind == ".csv":
            # All text is quoted, so that no choice of separator can start a cell in the middle of it.
            cells.map(_defused).rename(columns=_defused).to_csv(
                file, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC
            )
        else:
            with pd.ExcelWriter(file, engine="xlsxwriter") as writer:
                sheet = writer.book.add_worksheet("results")
                sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
                cells.to_excel(writer, sheet_name="results", index=False)
    return path
