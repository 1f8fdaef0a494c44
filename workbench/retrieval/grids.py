"""A table in a document as a sentence for each row, which names its columns in whichever passage it lands."""

import re
from collections.abc import Callable

from lxml import etree
from lxml.html import HtmlElement

MAX_TABLE_CELLS = 1_000_000
LONGEST_REPEAT = 200
"""Characters of a header, or of a cell that spans rows, that are said again in each row."""
_LAYOUT = "@role='presentation' or .//*[@data-rows] or .//td//*[self::h1 or self::h2 or self::h3]"

Text = Callable[[HtmlElement], str]
Row = dict[int, tuple[int, str]]
"""By column, a cell's text and the column where that cell begins."""


def spell_out(table: HtmlElement, text_of: Text) -> None:
    """Replace `table`, which holds no other, by paragraphs. One that only lays out a page keeps its own."""
    rows = [row for row in table.iter("tr") if _cells(row)]
    is_data = len(rows) > 1 and any(len(_cells(row)) > 1 for row in rows) and not table.xpath(_LAYOUT)
    if is_data:
        marked = next((at for at, row in enumerate(rows) if not _is_header(row)), 1)
        for row, sentence in zip(rows, _sentences(_grid(rows, text_of), marked), strict=True):
            row.clear(keep_tail=True)
            row.tag, row.text = "p", sentence
    for cell in table.iter("td", "th"):
        cell.tag, cell.tail = "span", f" {cell.tail or ''}"
    for block in list(table.iter("table", "tr")):
        block.tag = "div"
    etree.strip_tags(table, "thead", "tbody", "tfoot")
    table.set("data-rows", "")


def _cells(row: HtmlElement) -> list[HtmlElement]:
    return list(row.iter("td", "th"))


def _is_header(row: HtmlElement) -> bool:
    """Whether it is marked as one, or all of its text is bold."""
    plain = row.xpath(".//text()[normalize-space()][not(ancestor::th or ancestor::b or ancestor::strong)]")
    return bool(row.getparent().tag == "thead" or not plain)


def _span(cell: HtmlElement, name: str) -> int:
    given = re.match(r"[1-9]\d{0,2}", cell.get(name, ""))
    return int(given[0]) if given else 1


def _grid(rows: list[HtmlElement], text_of: Text) -> list[Row]:
    """A merged cell stands in every place that it covers."""
    grid: list[Row] = [{} for _ in rows]
    size = 0
    for at, row in enumerate(rows):
        column = 0
        for cell in _cells(row):
            while column in grid[at]:
                column += 1
            cell.tag, cell.tail = "div", None
            text = " ".join((text_of(cell) if len(cell) else cell.text or "").split())
            covered, columns = grid[at : at + _span(cell, "rowspan")], _span(cell, "colspan")
            if (size := size + len(covered) * columns) > MAX_TABLE_CELLS:
                raise ValueError(f"It has a table of over {MAX_TABLE_CELLS:,} cells, the limit. Split it.")
            for texts in covered:
                shown = text if texts is grid[at] else text[:LONGEST_REPEAT]
                texts.update(dict.fromkeys(range(column, column + columns), (column, shown)))
    return grid


def _at(row: Row, column: int) -> str:
    return row[column][1] if column in row else ""


def _looks_like_header(first: Row, rest: list[Row]) -> bool:
    """Two columns may as well be names and their values, unless a word stands over numbers."""
    if not all(re.search(r"[^\W\d]|^\d{4}$", text) for _, text in first.values() if text):
        return False
    numbered = [bool(re.search(r"\d", _at(row, 1))) for row in (first, *rest)]
    return len(first) > 2 or (not numbered[0] and all(numbered[1:]))


def _sentences(grid: list[Row], marked: int) -> list[str]:
    """The first `marked` rows are known to be the header."""
    heads = marked or int(_looks_like_header(grid[0], grid[1:]))
    names = {
        column: " ".join(dict.fromkeys(_at(row, column) for row in grid[:heads])).strip(" :")[:LONGEST_REPEAT]
        for column in {column for row in grid[:heads] for column in row}
    }
    return [_sentence(row, names if at >= heads else {}) for at, row in enumerate(grid)]


def _sentence(row: Row, names: dict[int, str]) -> str:
    """
    >>> _sentence({0: (0, "Green"), 1: (1, "3")}, {0: "Tea", 1: "Price"})
    'Tea: Green; Price: 3.'
    """
    parts = [
        f"{names[column]}: {text}" if names.get(column) else text
        for column, (begins, text) in sorted(row.items())
        if text and begins == column
    ]
    # A full stop inside the row would end the sentence there.
    joined = "; ".join(part.removesuffix(".") for part in parts).replace(":; ", ": ")
    return joined if joined.endswith(("!", "?", "。")) or not joined else f"{joined}."
