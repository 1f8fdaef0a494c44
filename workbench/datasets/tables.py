"""A user's table, from a path, an upload or a DataFrame, as text."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from workbench.datasets.cells import cell_text
from workbench.datasets.delimited import read_delimited
from workbench.datasets.grids import table_of_cells, table_of_grid
from workbench.datasets.limits import check_bytes, check_cells
from workbench.datasets.records import read_records
from workbench.datasets.workbooks import read_workbook


class Uploader(Protocol):
    """An ipywidgets `FileUpload`."""

    value: tuple[Mapping[str, Any], ...]


Source = str | os.PathLike[str] | pd.DataFrame | Uploader | tuple[Mapping[str, Any], ...] | Mapping[str, Any]
ENDINGS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")
TEXT_ENDINGS = {".csv", ".tsv", ".tab", ".txt", ""}
JSON_ENDINGS = {".json", ".jsonl", ".ndjson"}
# Left to choose among all code pages, a detector reads a short Western file as a Baltic or Czech one.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def read_table(source: Source, *, sheet: str | int | None = None) -> pd.DataFrame:
    """Read CSV, TSV, xlsx, JSON or JSON Lines into text cells, as they were typed.

    `source` is a path, a DataFrame, or a `FileUpload` widget, its value or one entry of that.
    `sheet` is the name of a workbook's sheet, or its position from 0.
    """
    return read_named_table(source, sheet)[0]


def read_named_table(source: Source, sheet: str | int | None) -> tuple[pd.DataFrame, str]:
    """The table, and what to call it in a message."""
    if isinstance(source, pd.DataFrame):
        name = "the table"
        table = _from_frame(source, name)
    else:
        name, content = _file(Path(source)) if isinstance(source, str | os.PathLike) else _upload(source)
        table = _from_bytes(content, name, sheet)
    if table.empty:
        raise ValueError(f"No rows in {name}: it is empty. It needs a header and at least one row below it.")
    return table, name


def _from_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    check_cells(*frame.shape, name)
    cells = [[cell_text(value) for value in row] for row in frame.itertuples(index=False, name=None)]
    return table_of_cells([cell_text(title) for title in frame.columns], cells, name)


def _file(path: Path) -> tuple[str, bytes]:
    path = path.expanduser()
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
            f"Cannot read a table from a {type(source).__name__}. Pass a path, a DataFrame or a FileUpload."
        )
    check_bytes(len(entry["content"]), entry["name"])
    return entry["name"], bytes(entry["content"])


def _from_bytes(content: bytes, name: str, sheet: str | int | None) -> pd.DataFrame:
    ending = Path(name).suffix.lower()
    if not content:
        return pd.DataFrame()
    if ending in (".xlsx", ".xlsm") or (ending in TEXT_ENDINGS and content.startswith(b"PK\x03\x04")):
        return table_of_grid(read_workbook(content, name, sheet), name)
    if ending not in TEXT_ENDINGS | JSON_ENDINGS:
        raise ValueError(f"Cannot read {name}, a {ending} file. Save it as one of: {', '.join(ENDINGS)}.")
    if sheet is not None:
        raise ValueError(f"{name} is not a workbook, so it has no sheet {sheet!r}. Leave out sheet=.")
    text = decode(content, name, save_as='"CSV UTF-8" or xlsx')
    if text.lstrip().startswith("```"):
        raise ValueError(f"{name} starts with a Markdown code fence. Delete the ``` lines around the table.")
    if ending in JSON_ENDINGS or text.lstrip().startswith(('{"', '[{"')):
        return read_records(text, name)
    return table_of_grid(read_delimited(text, name), name)


def decode(content: bytes, name: str, save_as: str = "UTF-8") -> str:
    """The text of a user's file."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, threshold=0.5, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    # UTF-8 comes first among the matches: in a short file, "€5" can score worse than its garbled form.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise ValueError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as {save_as}.")
    return str(match)
