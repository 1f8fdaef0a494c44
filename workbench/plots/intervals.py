"""A comparison: each run's score beside its paired difference from the first run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.plots.chart import BLUE, FAINT, GREY, INK, ORANGE, TOP, Chart, chart
from workbench.plots.spacing import span
from workbench.plots.words import pixels, plain, wrapped

ROW = 52
LOOKS = {
    "better": (BLUE, "triangle-right"),
    "worse": (ORANGE, "triangle-left"),
    "cannot tell": (GREY, "circle"),
    "withheld": (GREY, "circle-open"),
}


@dataclass(frozen=True)
class Estimate:
    """A `value` on its interval. `caption` stands over it, and `hover` is made by `words`."""

    value: float
    low: float
    high: float
    caption: str
    hover: str
    outcome: str = ""


def comparison(
    names: Sequence[str], scores: Sequence[Estimate], gains: Sequence[Estimate], percent: bool, footnote: str
) -> Chart:
    """There is one of `gains` for each run after the first."""
    ticks, scale = [wrapped(name, 30) for name in names], 100 if percent else 1
    note = wrapped(footnote, 110, lines=3)
    rows, bottom = ROW * max(len(names), 3), 58 + (16 * len(note.split("<br>")) + 8 if note else 0)
    figure = chart(
        f"scores and paired differences of {len(names)} runs",
        TOP + rows + bottom,
        margin={"l": max(map(pixels, ticks)) + 20, "b": bottom},
        showlegend=False,
        xaxis={
            "domain": (0, 0.46),
            "range": _range(scores, scale),
            "title": f"Score{' (%)' if percent else ''}, with 95% interval",
        },
        xaxis2={
            "domain": (0.54, 1),
            "range": _range(gains, scale, 0),
            "title": f"Paired difference{' (points)' if percent else ''}",
            "zeroline": True,
            "zerolinecolor": FAINT,
            "zerolinewidth": 2,
        },
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": ticks,
            "range": (len(names) - 0.5, -0.7),
            "showgrid": False,
            "fixedrange": True,
        },
    )
    for row, score in enumerate(scores):
        _draw(figure, "x", row, score, scale)
    for row, gain in enumerate(gains, 1):
        _draw(figure, "x2", row, gain, scale)
    figure.add_annotation(x=0, y=0, xref="x2", text="baseline", font={"color": GREY}, bgcolor="white")
    if note:
        under = {"x": 1, "y": 0, "xanchor": "right", "yanchor": "top", "yshift": -58, "align": "right"}
        figure.add_annotation(text=note, xref="paper", yref="paper", font={"size": 12}, **under)
    return figure


def _range(estimates: Sequence[Estimate], scale: float, *more: float) -> tuple[float, float]:
    ends = [scale * end for each in estimates for end in (each.low, each.value, each.high)]
    return span([*ends, *more], least=scale / 50, margin=0.14)


def _draw(figure: Chart, axis: str, row: int, estimate: Estimate, scale: float) -> None:
    if math.isnan(estimate.value):
        middle = {"x": 0.5, "xref": f"{axis} domain", "y": row}
        figure.add_annotation(text=plain(estimate.caption), font={"color": GREY}, bgcolor="white", **middle)
        return
    colour, symbol = LOOKS.get(estimate.outcome, (INK, "circle"))
    value, low, high = (scale * each for each in (estimate.value, estimate.low, estimate.high))
    figure.add_scatter(
        x=[value],
        y=[row],
        xaxis=axis,
        mode="markers",
        marker={"color": colour, "symbol": symbol, "size": 11 if "circle" in symbol else 15},
        error_x={"array": [high - value], "arrayminus": [value - low], "color": colour, "thickness": 2.5},
        hovertext=[estimate.hover],
        hoverinfo="text",
    )
    above = {"x": value, "y": row, "xref": axis, "yshift": 17, "borderpad": 0}
    figure.add_annotation(text=plain(estimate.caption), font={"color": colour}, bgcolor="white", **above)
