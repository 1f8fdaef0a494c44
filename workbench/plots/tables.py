"""Three plain plots of a table, for a lesson or your own figures."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from workbench.errors import SetupError
from workbench.items import Row, cell_text, rows_of
from workbench.plots.chart import COLOURS, WIDTH, Chart, chart
from workbench.plots.lines import whole_ticks
from workbench.plots.words import clipped, hover, plain, wrapped

PATTERNS = ("", "/", ".", "x", "-")


def bars(table: pd.DataFrame, y: str = "") -> Chart:
    """A group of bars for each row, and in it a bar for each column of numbers. `y` is what they measure."""
    numbers = table.select_dtypes("number")
    if numbers.empty:
        raise SetupError("This table has no numbers to draw. Pass one with a column of numbers and a row.")
    letters = (WIDTH - 220) // (8 * len(table))
    ticks = [wrapped(name, letters, 3) if letters >= 8 else plain(clipped(name, 20)) for name in table.index]
    step = 1 + len(table) // 45
    figure = chart(
        f"bars of {y or 'a table'}",
        300 if letters >= 8 else 400,
        showlegend=True,
        legend={"y": 0.5, "yanchor": "middle"},
        bargap=0.3,
        xaxis={
            "title": plain(table.index.name or ""),
            "tickvals": list(range(0, len(table), step)),
            "ticktext": ticks[::step],
            "tickangle": 0 if letters >= 8 else -90,
        },
        yaxis={"title": wrapped(y, 32)},
    )
    for place, (name, values) in enumerate(numbers.items()):
        pattern = {"shape": PATTERNS[place % len(PATTERNS)], "fillmode": "overlay", "fgcolor": "white"}
        figure.add_bar(
            y=values.astype(float).tolist(),
            name=plain(clipped(name, 24)),
            marker={"color": COLOURS[place % len(COLOURS)], "pattern": pattern},
            hovertext=[hover(row, _fact(name, value)) for row, value in values.items()],
            hoverinfo="text",
        )
    return figure


def line(values: Iterable[float], x: str = "", y: str = "") -> Chart:
    """`values` against 1, 2, 3 and so on. `x` and `y` are the titles of the axes."""
    heights = list(map(float, values))
    figure = chart(
        f"a line of {y or 'values'}",
        280,
        xaxis={"title": plain(x), **whole_ticks(len(heights))},
        yaxis={"title": wrapped(y, 30)},
    )
    figure.add_scatter(
        x=list(range(1, len(heights) + 1)),
        y=heights,
        mode="lines" if len(heights) > 40 else "lines+markers",
        hovertext=[hover(f"{x} {at}", _fact(y or "value", value)) for at, value in enumerate(heights, 1)],
        hoverinfo="text",
    )
    return figure


def scatter(table: pd.DataFrame, x: str, y: str, name: str | None = None) -> Chart:
    """A point for each row, at its columns `x` and `y`. Hovering shows its column `name`, or its index."""
    numbers = list(table.select_dtypes("number").columns)
    for column, valid in ((x, numbers), (y, numbers), (name, [None, *table.columns])):
        if column not in valid:
            choices = ", ".join(str(each) for each in valid if each is not None)
            raise SetupError(f"The column {column!r} cannot be drawn here. Choose from: {choices}.")
    table = table.dropna(subset=[x, y])
    rows: list[Row] = rows_of(table)
    names = [f"{name} {cell_text(row[name])}" for row in rows] if name else [f"row {i}" for i in table.index]
    points = [(float(row[x]), float(row[y])) for row in rows]
    across, up = [x for x, _ in points], [y for _, y in points]
    together = defaultdict(list)  # rows at one spot hide each other, so the spot names them all
    for point, called in zip(points, names, strict=True):
        together[point].append(called)
    titles = {point: "; ".join(called) for point, called in together.items()}
    figure = chart(f"{y} against {x}", 300, 560, xaxis={"title": plain(x)}, yaxis={"title": wrapped(y, 30)})
    figure.add_scatter(
        x=across,
        y=up,
        mode="markers",
        marker={"size": 11, "opacity": 0.75},
        hovertext=[hover(titles[a, b], _fact(x, a), _fact(y, b)) for a, b in points],
        hoverinfo="text",
    )
    return figure


def _fact(name: object, value: float) -> str:
    return wrapped(f"{name}: {value:.4g}")
