"""From rows of cells to a table: find the header, and check that the rows fit under it."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

import pandas as pd

from workbench.datasets.columns import usual_roles
from workbench.datasets.readers.limits import check_cells

Row = tuple[int, list[str]]  # its number in the file, and its cells
HEADER_WITHIN = 20


def table_of_grid(grid: Sequence[Row], name: str, banners: Collection[int] = ()) -> pd.DataFrame:
    """The table in `grid`, without empty rows or a title. `banners` are the rows with cells merged across."""
    rows = [row for row in grid if any(row[1])]
    if not rows:
        return pd.DataFrame()
    (number, header), *body = rows[_header_position(rows) :]
    while body and _groups_columns(header, body, number in banners):
        (number, below), *body = body
        header = [lower or upper for upper, lower in zip_longest(header, below, fillvalue="")]
    check_cells(len(body), len(header), name)
    _check_widths(header, body, name)
    width = len(header)
    # Files that were joined end to end repeat their header.
    cells = [(row + [""] * width)[:width] for _, row in body if row != header or width == 1]
    _check_is_header((number, header), cells, name)
    return table_of_cells(header, cells, name)


def table_of_cells(header: list[str], cells: list[list[str]], name: str) -> pd.DataFrame:
    """A table of text. A column without a name is called `column 3`, or dropped if it is empty too."""
    names = [" ".join(title.split()) or f"column {i}" for i, title in enumerate(header, 1)]
    for title, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name} has {count} columns called {title!r}. Give each its own name.")
    table = pd.DataFrame(cells, columns=names, dtype=str)
    return table[[new for new, old in zip(names, header, strict=True) if old or table[new].ne("").any()]]


def _header_position(rows: list[Row]) -> int:
    """The row that names the usual columns or, failing that, the first that spans most of the table."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:200]]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    wide = [i for i, count in enumerate(filled) if count > usual / 2]
    first = next((i for i in wide[:HEADER_WITHIN] if not _is_preamble(rows, i)), wide[0])
    roles = [usual_roles(cells) for _, cells in rows[:HEADER_WITHIN]]
    best = roles.index(max(roles))
    if best <= first:
        return best if roles[best] and not _gap_after(rows, best) else first
    named = roles[best] == 2 or _gap_after(rows, best - 1) or filled[best] > max(filled[:best])
    recurs = any(set(rows[best][1]) & set(cells) - {""} for _, cells in rows[best + 1 : 200])
    return best if named and not roles[first] and (roles[best] == 2 or not recurs) else first


def _groups_columns(header: list[str], body: list[Row], merged: bool) -> bool:
    """Whether `header` only gives a name to groups of columns, and the next row has one for each."""
    below = body[0][1]
    if not any(lower and not upper for upper, lower in zip(header[1:], below[1:], strict=False)):
        return False
    if any(set(below) & set(cells) - {""} for _, cells in body[1:200]) or any(map(str.isdigit, below)):
        return False
    roles = usual_roles(header)
    return usual_roles(below) >= (min(roles, 1) if merged else max(roles, 1))


def _is_preamble(rows: list[Row], position: int) -> bool:
    """Whether a row looks like "Exported: | 3 May", in a block that an empty row sets off from the table."""
    end = next((i for i in range(position, min(len(rows), HEADER_WITHIN)) if _gap_after(rows, i)), None)
    if end is None or usual_roles(rows[position][1]):
        return False
    block = [[cell for cell in cells if cell] for _, cells in rows[position : end + 1]]
    detail = block[0][0].endswith(":") or block[0][-1][0].isdigit()
    narrower = sum(map(bool, rows[end + 1][1])) > max(map(len, block))
    return max(map(len, block)) <= 2 and (detail or narrower)


def _gap_after(rows: list[Row], position: int) -> bool:
    return position + 1 < len(rows) and rows[position + 1][0] > rows[position][0] + 1


def _check_widths(header: list[str], body: list[Row], name: str) -> None:
    """A row may leave out its last cells. One with extra cells, or no separator, was split wrongly."""
    for number, cells in body:
        if any(cells[len(header) :]) or len(cells) == 1 < sum(map(bool, header)):
            raise ValueError(
                f"Row {number} of {name} has {len(cells)} cell(s), but the header has {len(header)}. It "
                f"starts with {cells[0][:40]!r}. Put double quotes around text that holds a separator or a "
                "line break, or delete the row if it is no part of the table."
            )


def _check_is_header(header: Row, cells: list[list[str]], name: str) -> None:
    number, titles = header
    recurs = any(title and row[i] == title for row in cells[:1000] for i, title in enumerate(titles))
    like_data = any(len(title.split()) > 2 or title.endswith((".", "!", "?")) for title in titles)
    if len(titles) == 1:  # a survey's question may stand above its answers
        asks = titles[0].endswith(("?", ":")) and not any(row[0].endswith("?") for row in cells[:1000])
        recurs, like_data = True, len(titles[0].split()) > 3 and not asks
    if recurs and like_data and not usual_roles(titles):
        raise ValueError(
            f"{name} seems to have no header: row {number} ({', '.join(titles)[:80]}) looks like the rows "
            "below it. Add a first row that names the columns, such as input and target."
        )
