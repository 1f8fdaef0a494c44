"""A user's table, from a path, an upload or a DataFrame, as text."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from workbench.datasets.provenance import facts, noting
from workbench.datasets.readers.cells import as_typed
from workbench.datasets.readers.decoding import decode
from workbench.datasets.readers.delimited import read_delimited
from workbench.datasets.readers.grids import table_of_cells
from workbench.datasets.readers.layouts import unfolded
from workbench.datasets.readers.limits import check_bytes, check_cells
from workbench.datasets.readers.parquet import read_parquet
from workbench.datasets.readers.records import read_records, table_of_records
from workbench.datasets.readers.workbooks import read_workbook
from workbench.paths import place_of


class Uploader(Protocol):
    """An ipywidgets `FileUpload`."""

    value: tuple[Mapping[str, Any], ...]


Source = str | os.PathLike[str] | pd.DataFrame | Uploader | Sequence[Any] | Mapping[str, Any]
ENDINGS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet")
TEXT_ENDINGS = {".csv", ".tsv", ".tab", ".txt", ""}
JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}


def read_table(
    source: Source, *, sheet: str | int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read CSV, TSV, xlsx, JSON, JSON Lines, parquet or lines of text into text cells, as they were typed.

    `source` is a path, a DataFrame, a list, or a `FileUpload` widget, its value or one entry of that.
    `sheet` is the name of a workbook's sheet, or its position from 0. `encoding` is a text file's code page.
    Conversations become the columns `input`, `target` and `history`.

    Only invisible differences go, such as blanks around a cell. Formulas that were never calculated are an
    error, as is text that is neither Unicode nor plainly Windows-1252, unless `encoding` names it.
    """
    return unfolded(*read_named_table(source, sheet, encoding))


def read_named_table(
    source: Source, sheet: str | int | None, encoding: str | None = None, *, blank_rows: bool = False
) -> tuple[pd.DataFrame, str]:
    """The source's own columns, and what to call it in a message."""
    if isinstance(source, pd.Series):
        source = source.tolist()
    if isinstance(source, pd.DataFrame):
        name = "the table"
        table = noting(_from_frame(source, name), **facts(source))
    elif isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        name, content = _file(path)
        table = noting(_from_bytes(content, name, sheet, encoding), file=place_of(path))
    elif isinstance(source, list) or (isinstance(source, tuple) and source and isinstance(source[0], str)):
        name = "the list"
        table = table_of_records(source, name)
    else:
        name, content = _upload(source)
        table = _from_bytes(content, name, sheet, encoding)
    if not blank_rows:
        table = table[table.ne("").any(axis="columns")].reset_index(drop=True)
    if table.empty:
        raise ValueError(f"No rows in {name}: it is empty. It needs a header and at least one row below it.")
    return table, name


def _from_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    check_cells(*frame.shape, name)
    cells = [[as_typed(value) for value in row] for row in frame.itertuples(index=False, name=None)]
    return table_of_cells([as_typed(title) for title in frame.columns], cells, name)


def _file(path: Path) -> tuple[str, bytes]:
    if not path.is_file():
        problem = f"{path} is not a file" if path.exists() else f"No file {path}"
        raise FileNotFoundError(f"{problem}. Give the path of a table, in full or from {Path.cwd()}.")
    check_bytes(path.stat().st_size, path.name)
    return path.name, path.read_bytes()


def _upload(source: object) -> tuple[str, bytes]:
    entry = getattr(source, "value", source)
    if isinstance(entry, tuple):
        if len(entry) != 1:
            raise ValueError(f"The upload holds {len(entry)} files. Choose one file, then read it again.")
        entry = entry[0]
    if not (isinstance(entry, Mapping) and {"name", "content"} <= entry.keys()):
        raise TypeError(
            f"Cannot read a table from a {type(source).__name__}. "
            "Pass a path, a DataFrame, a list or a FileUpload."
        )
    check_bytes(len(entry["content"]), entry["name"])
    return entry["name"], bytes(entry["content"])


def _from_bytes(content: bytes, name: str, sheet: str | int | None, encoding: str | None) -> pd.DataFrame:
    ending = Path(name).suffix.lower()
    if not content:
        return pd.DataFrame()
    if ending in (".xlsx", ".xlsm") or (ending in TEXT_ENDINGS and content.startswith(b"PK\x03\x04")):
        return read_workbook(content, name, sheet)
    if ending not in {*TEXT_ENDINGS, *JSON_ENDINGS, ".parquet"}:
        raise ValueError(f"Cannot read {name}, a {ending} file. Save it as one of: {', '.join(ENDINGS)}.")
    if sheet is not None:
        raise ValueError(f"{name} is not a workbook, so it has no sheet {sheet!r}. Leave out sheet=.")
    if ending == ".parquet":
        return read_parquet(content, name)
    text = decode(content, name, '"CSV UTF-8" or xlsx', encoding)
    if text.lstrip().startswith("```"):
        raise ValueError(f"{name} starts with a Markdown code fence. Delete the ``` lines around the table.")
    if ending in JSON_ENDINGS or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return read_records(text, name)
    return read_delimited(text, name)
