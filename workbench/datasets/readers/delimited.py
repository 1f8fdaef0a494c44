"""CSV and TSV text."""

import csv
import io
import re
from collections import Counter
from itertools import dropwhile, islice

import pandas as pd

from workbench.datasets.columns import INPUT_NAMES, usual_roles
from workbench.datasets.provenance import noting
from workbench.datasets.readers.cells import as_typed
from workbench.datasets.readers.grids import HEADER_WITHIN, Row, table_of_cells, table_of_grid
from workbench.datasets.readers.limits import MAX_BYTES, check_cells


def read_delimited(text: str, name: str) -> pd.DataFrame:
    """The table in `text`. A .txt file that holds none has one text on each line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))  # a cell may hold a whole document
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', text, re.IGNORECASE):
        text, separator = text[declared.end() :], declared[1]
    else:
        separators = "\t,;|" if name.lower().endswith(".tsv") else ",;\t|"
        separator = max(separators, key=lambda separator: _fit(text[:200_000], separator))
        if name.lower().endswith(".txt") and not _has_header(text[:200_000], separator):
            return _lines(text, name)
    return noting(table_of_grid(_rows(text, separator, name), name), semicolons=separator == ";")


def _sample(text: str, separator: str) -> tuple[list[list[str]], int, int]:
    """The first rows, their commonest width, and how many have it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = list(islice(filter(any, reader), 200))
    width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
    return rows, width, count


def _has_header(sample: str, separator: str) -> bool:
    """Whether `separator` parts columns, and is not just the punctuation of some sentences."""
    rows, width, count = _sample(sample, separator)
    if width < 2:
        return False
    header = next(row for row in rows if len(row) == width)
    spaced = separator in ",;" and any(f"{separator} {cell}" in sample for cell in header[1:])
    return usual_roles(header) == 2 or (count > len(rows) / 2 and not spaced)


def _lines(text: str, name: str) -> pd.DataFrame:
    lines = [line for line in map(as_typed, re.split(r"[\r\n]", text)) if line]
    check_cells(len(lines), 1, name)
    named = bool(lines) and any(lines[0].casefold() in tier for tier in INPUT_NAMES[:2])
    return table_of_cells([lines.pop(0) if named else "input"], [[line] for line in lines], name)


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How well `separator` splits the sample: into the usual column names, and into rows of one width."""
    rows, width, count = _sample(sample, separator)
    if width < 2:
        return 0, 0
    header = next(row for row in rows if len(row) == width)
    return usual_roles(header) if header in rows[:HEADER_WITHIN] else 0, count


def _rows(text: str, separator: str, name: str, quoted: bool = True) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    try:
        for number, cells in enumerate(reader, 1):
            check_cells(number, len(cells) or 1, name)
            rows.append((number, [as_typed(cell) for cell in cells]))
    except csv.Error as error:
        if separator == "\t" and quoted:  # most programs write TSV with quotes as plain characters
            return _rows(text, separator, name, quoted=False)
        raise ValueError(
            f"Row {len(rows) + 1} of {name} has a double quote that is not closed at the end of its cell. "
            'Put the whole cell in quotes, and write each quote inside it twice: "a ""good"" film".'
        ) from error
    if separator == "\t" and quoted and any("\t" in cell for _, cells in rows for cell in cells):
        # One row's opening quote and a later row's inch mark would make one cell of all between them.
        plain = _rows(text, separator, name, quoted=False)
        widths = [len(cells) for _, cells in plain if any(cells)]
        if len(set(dropwhile(lambda width: width == 1, widths))) == 1:
            return plain
        if len({len(cells) for _, cells in rows if len(cells) > 1}) > 1:
            raise ValueError(
                f"{name} has rows of several widths, and a quoted cell with tabs in it, so a stray double "
                "quote may have joined some rows. Give every row all of its cells, or save it as xlsx."
            )
    return rows
