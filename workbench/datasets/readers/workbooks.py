"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence

import pandas as pd

from workbench.datasets.columns import usual_roles
from workbench.datasets.provenance import noting
from workbench.datasets.readers import limits
from workbench.datasets.readers.cells import as_typed
from workbench.datasets.readers.formats import read_formats
from workbench.datasets.readers.grids import HEADER_WITHIN, Row, table_of_grid

FILLED_CELL = re.compile(rb'<(?:\w{1,9}:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def read_workbook(content: bytes, name: str, sheet: str | int | None) -> pd.DataFrame:
    """The table in the sheet asked for, or in the only visible sheet that holds one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_size(content, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        titles = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            titles = [_title([each.name for each in sheets], sheet, name)]
        pages = {title: book.get_sheet_by_name(title) for title in titles}
        values = {title: page.to_python(skip_empty_area=False) for title, page in pages.items()}
        grids = {title: _grid(rows) for title, rows in values.items()}
        if (title := _only_table(grids, name)) is None:
            return pd.DataFrame()
        shown = read_formats(content, title)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError) as error:
        raise ValueError(
            f"{name} is damaged or is not an xlsx workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    grid, merged = grids[title], pages[title].merged_cell_ranges or []
    for (row, column), text in shown.cells.items():
        if row < len(grid):
            cells = grid[row][1]
            cells.extend([""] * (column + 1 - len(cells)))
            cells[column] = text
    for (top, left), (bottom, right) in merged:
        if left == right:  # a cell that is merged downwards belongs to each of its rows
            for _, cells in grid[top + 1 : bottom + 1]:
                cells[left : left + 1] = grid[top][1][left : left + 1]
    banners = {top + 1 for (top, left), (_, right) in merged if left < right}
    table = table_of_grid(grid, name, banners)
    numbers = {""} | {_text(value) for row in values[title] for value in row if type(value) in (int, float)}
    numeric = [column for column in table.columns if numbers.issuperset(table[column])]
    return noting(table, rounded=shown.rounded, uncalculated=shown.uncalculated, numeric=numeric)


def _grid(values: Sequence[Sequence[object]]) -> list[Row]:
    return [(number, [_text(value) for value in row]) for number, row in enumerate(values, 1)]


def _check_size(content: bytes, name: str) -> None:
    """calamine allocates every cell up to the farthest one, so a small file can ask for all the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unzipped(sum(part.file_size for part in archive.infolist()), name)
        for part in archive.infolist():
            rows, columns = 0, set()
            with archive.open(part) as stream:
                for cell in FILLED_CELL.finditer(stream.read(part.file_size)):
                    rows = max(rows, int(cell[2]))
                    columns.add(cell[1])
            limits.check_cells(rows, max(map(_column_number, columns), default=0), name)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _title(titles: list[str], sheet: str | int, name: str) -> str:
    for position, title in enumerate(titles):
        if sheet == position or str(sheet).strip().casefold() == title.strip().casefold():
            return title
    raise ValueError(f"No sheet {sheet!r} in {name}. It has: {', '.join(titles)}. Pass one as sheet=.")


def _only_table(grids: dict[str, list[Row]], name: str) -> str | None:
    ranks = {title: _rank(grid) for title, grid in grids.items()}
    best = [title for title, rank in ranks.items() if rank == max(ranks.values()) and any(rank)]
    if len(best) > 1:
        raise ValueError(
            f"{name} has several sheets with a table: {', '.join(best)}. "
            f'Pass sheet="{best[0]}", or save one sheet as a file of its own.'
        )
    return best[0] if best else None


def _rank(grid: list[Row]) -> tuple[bool, bool, bool]:
    """How much a sheet looks like examples: a usual column name, two columns, anything at all."""
    top = [cells for _, cells in grid if any(cells)][: HEADER_WITHIN + 1]
    return any(map(usual_roles, top)), sum(sum(map(bool, cells)) > 1 for cells in top) > 1, bool(top)


def _text(value: object) -> str:
    return str(value).upper() if isinstance(value, bool) else as_typed(value)
