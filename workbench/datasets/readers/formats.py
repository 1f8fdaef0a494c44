"""What a sheet shows that its stored values do not say: percentages, leading zeros, uncalculated formulas."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from workbench.datasets.readers.cells import as_typed

_WORTH_A_LOOK = re.compile(rb'numFmtId="(?:9|10)"|formatCode="(?:[^"]*%|00+")|</(?:\w+:)?f>')
_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')


@dataclass
class Shown:
    """`cells` are texts by row and column, from 0. `rounded` maps a percentage to the one on the screen."""

    cells: dict[tuple[int, int], str] = field(default_factory=dict)
    rounded: dict[str, str] = field(default_factory=dict)
    uncalculated: bool = False


def read_formats(content: bytes, title: str) -> Shown:
    """calamine reads values fast, and no formats. So openpyxl reads the sheet again where they matter."""
    shown = Shown()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.namelist() if "styles" in part or "sheets/" in part]
        if not any(_WORTH_A_LOOK.search(archive.read(part)) for part in parts):
            return shown
        stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    formulas: dict[int, list[tuple[int, str, Any]]] = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):  # of features that openpyxl would lose in saving
        for row, rows in enumerate(
            zip(_rows(content, title, True), _rows(content, title, False), strict=True)
        ):
            for column, (cell, typed) in enumerate(zip(*rows, strict=True)):
                if typed.data_type == "f" and cell.data_type == "n":
                    formulas[column].append((row, str(getattr(typed.value, "text", typed.value)), cell.value))
                if cell.data_type == "n" and cell.value is not None:
                    _format(cell.value, cell.number_format, (row, column), shown)
    for column, cells in formulas.items():
        # A program that cannot calculate stores no value, or stores 0 and asks for all to be worked out.
        zeros = stale and not any(value for _, _, value in cells)
        for row, formula, value in cells:
            if value is None or zeros:
                shown.cells[row, column], shown.uncalculated = formula, True
    return shown


def _rows(content: bytes, title: str, values: bool) -> Any:
    from openpyxl import load_workbook

    sheet = load_workbook(io.BytesIO(content), read_only=True, data_only=values)[title]
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _format(value: float, code: str, place: tuple[int, int], shown: Shown) -> None:
    code = _LITERAL.sub("", code.split(";")[0])
    if "%" in code and abs(value) < 1e12:
        exact = as_typed(value * 100.0)
        step = Decimal(10) ** -min(12, len(re.sub(r"[^0#?]", "", code.partition(".")[2])))
        on_screen = Decimal(exact).quantize(step, ROUND_HALF_UP)
        shown.cells[place] = f"{exact}%"
        if on_screen != Decimal(exact):
            shown.rounded[f"{exact}%"] = f"{on_screen}%"
    elif re.fullmatch("00+", code) and value == int(value):
        shown.cells[place] = str(int(value)).zfill(len(code))
