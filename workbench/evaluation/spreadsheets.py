"""Results as a spreadsheet to hand on, in which no cell runs as a formula."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench import paths
from workbench._storage import overwriting
from workbench._storage.files import writing
from workbench.datasets import provenance
from workbench.errors import SetupError
from workbench.items import value_text

XLSX_CELL, XLSX_COLUMNS, XLSX_ROWS = 32_767, 16_384, 1_048_576
EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits of a number."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-\d+([.,]\d+)*%?")


def check_export(examples: pd.DataFrame, path: Path) -> str:
    """The kind of file that `path` names, if `examples` may be exported to it."""
    if (kind := path.suffix.lower()[1:]) not in ("csv", "xlsx"):
        raise SetupError(f"Cannot export to {path.name!r}. End the name with .csv or .xlsx.")
    if provenance.facts(examples).get("file") == paths.place_of(path):
        raise SetupError(f"These rows were read from {path}, which was left as it is. Choose another name.")
    overwriting.check_replaceable(path.expanduser(), kind)
    return kind


def export(examples: pd.DataFrame, results: pd.DataFrame, path: Path) -> Path:
    """Write the user's own columns as they were given, and the `results` after them."""
    kind = check_export(examples, path)
    taken = {*examples.columns, *provenance.facts(examples).get("columns", {}).values()}
    added = {free_name(str(name), "model", taken): results[name].to_numpy(dtype=object) for name in results}
    table = provenance.as_given(
        examples.assign(**{name: pd.Series(cells, examples.index, object) for name, cells in added.items()})
    )
    numeric = provenance.facts(examples).get("numeric", ()) if kind == "xlsx" else ()
    for name in set(numeric) & set(table.columns):  # they were numbers in the workbook that they came from
        table[name] = pd.Series(map(_number, table[name]), table.index, object)
    rows = [[_cell(value) for value in row] for row in (table.columns, *table.astype(object).to_numpy())]
    content = _csv(rows) if kind == "csv" else _xlsx(rows)
    with writing(path, kind) as draft:
        draft.write_bytes(content)
    return path


def free_name(name: str, remark: str, taken: set[Any]) -> str:
    """
    >>> free_name("answer", "model", {"answer"}), free_name("score", "model", {"answer"})
    ('answer (model)', 'score')
    """
    while name in taken:
        name = f"{name} ({remark})"
    return name


def _number(cell: Any) -> Any:
    return float(cell) if isinstance(cell, str) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", cell) else cell


def _cell(value: Any) -> str | float:
    """A number that a spreadsheet can hold, or text that UTF-8 can: a reply may end in half a character."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, int | float) and abs(value) < EXACT_BELOW:
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value_text(value).encode(errors="replace").decode()


def _defused(cell: Any) -> Any:
    """CSV has no types, so text that a spreadsheet would run gets a leading apostrophe.

    >>> _defused("=1+1"), _defused("-6")
    ("'=1+1", '-6')
    """
    return (
        "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    )


def _csv(rows: list[list[str | float]]) -> bytes:
    text = io.StringIO()
    # All text is quoted, so that no choice of separator can start a cell in the middle of it.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_defused, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _xlsx(rows: list[list[str | float]]) -> bytes:
    from xlsxwriter import Workbook

    if any(len(str(cell)) > XLSX_CELL for row in rows for cell in row):
        raise SetupError(
            f"A cell is longer than the {XLSX_CELL:,} characters that xlsx holds. Export to .csv."
        )
    if len(rows) > XLSX_ROWS or len(rows[0]) > XLSX_COLUMNS:
        raise SetupError(f"xlsx holds {XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns. Export to .csv.")
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("results")
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return content.getvalue()
