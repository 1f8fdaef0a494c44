"""What quality costs: each candidate's score against its tokens an item."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from workbench.items import Row, rows_of
from workbench.plots.chart import COLOURS, FAINT, RIGHT, SYMBOLS, WIDTH, Chart, chart
from workbench.plots.spacing import Frame, Point, span
from workbench.plots.words import clipped, hover, plain, some, wrapped

LEFT, TOP, HEIGHT, AXIS, KEY = 64, 46, 270, 56, 21
"""Pixels: two margins, the plot itself, its lower axis and a line of the legend."""


def quality_and_tokens(trials: pd.DataFrame, tested: pd.DataFrame, percent: bool) -> Chart:
    """The search, beside the test if there was one. A candidate of both keeps its marker.

    A mark's `customdata` names the candidates at its spot, its own first.
    """
    scale, raced, runs = 100 if percent else 1, rows_of(trials), rows_of(tested)
    names = [run["run"] for run in runs] or [raced[0]["candidate"]]
    share = 0.47 if runs else 1
    scores = [*trials["score"], *tested["low"], *tested["high"]]
    frame = Frame(
        span([*trials["tokens"], *tested["tokens"]], least=10),
        span([scale * score for score in scores], least=scale / 10),
        share * (WIDTH - LEFT - RIGHT),
        HEIGHT,
    )
    across, bottom = {"title": "Tokens an item", "range": frame.across}, AXIS + KEY * len(names) + 16
    figure = chart(
        f"the scores of {len(raced)} candidates against their tokens an item",
        TOP + HEIGHT + bottom,
        margin={"l": LEFT, "t": TOP, "b": bottom, "autoexpand": False},
        xaxis=across | {"domain": (0, share)},
        yaxis={"title": "Score (%)" if percent else "Score", "range": frame.up},
        showlegend=True,
        legend={
            "x": 0,
            "y": -AXIS / HEIGHT,
            "yanchor": "top",
            "itemsizing": "constant",
            "maxheight": bottom,
            "tracegroupgap": 0,
        },
    )
    _search(figure, frame, raced, names, scale)
    _heading(figure, "x", "In the search, by place (larger marks saw more rows)")
    if runs:
        figure.update_layout(xaxis2=across | {"domain": (1 - share, 1), "matches": "x"})
        _test(figure, frame, runs, scale)
        _heading(figure, "x2", "On unseen rows, with 95% intervals")
    else:
        figure.update_traces(selector={"name": _key(names[0])}, showlegend=True)
    return figure


def _search(figure: Chart, frame: Frame, raced: Sequence[Row], names: Sequence[str], scale: float) -> None:
    points = [(trial["tokens"], scale * trial["score"]) for trial in raced]
    most = max(trial["items"] for trial in raced)
    for at, trial in reversed(list(enumerate(raced))):  # the best are drawn last, on top
        name, others = trial["candidate"], [other for other in frame.near(points[at], points) if other != at]
        told = hover(
            f"{at + 1}. {name}",
            f"{_figures(trial, scale)}, on {trial['items']:,} rows",
            wrapped(f"Instruction: {trial['instruction']}", lines=4) if trial["instruction"] else "",
            some([f"{other + 1}. {raced[other]['candidate']}" for other in others], 4, "Also here"),
        )
        look = _look(names.index(name)) if name in names else {"color": FAINT}
        figure.add_scatter(
            **_mark(points[at], told, [name, *(raced[other]["candidate"] for other in others)]),
            marker=look | {"size": 7 + 9 * trial["items"] / most, "line": {"color": "white", "width": 1}},
            showlegend=False,
        )
    places = [(points[pile[0]], _places(pile)) for pile in frame.piles(points)]
    figure.update_layout(annotations=frame.labels(places, points))


def _test(figure: Chart, frame: Frame, runs: Sequence[Row], scale: float) -> None:
    points = [(run["tokens"], scale * run["score"]) for run in runs]
    for at, run in enumerate(runs):
        others = [runs[other]["run"] for other in frame.near(points[at], points) if other != at]
        verdict = f"The winner against this: {run['outcome']}" if run["outcome"] else "The search's winner"
        told = hover(run["run"], _figures(run, scale), verdict, some(others, 3, "Also here"))
        above, below = scale * (run["high"] - run["score"]), scale * (run["score"] - run["low"])
        figure.add_scatter(
            **_mark(points[at], told, [run["run"], *others]),
            xaxis="x2",
            marker=_look(at) | {"size": 12},
            error_y={"array": [above], "arrayminus": [below], "color": _look(at)["color"], "width": 5},
            zorder=-at,
        )


def _mark(point: Point, told: str, names: Sequence[str]) -> dict[str, Any]:
    spot = {"x": [point[0]], "y": [point[1]], "mode": "markers", "customdata": [names]}
    key = _key(names[0])
    return spot | {"name": key, "legendgroup": key, "hovertext": [told], "hoverinfo": "text"}


def _key(name: str) -> str:
    return plain(clipped(name, 100))


def _look(at: int) -> dict[str, Any]:
    return {"color": COLOURS[at % len(COLOURS)], "symbol": SYMBOLS[at % len(SYMBOLS)]}


def _figures(row: Row, scale: float) -> str:
    score, low, high = (
        format(row[name], ".1%" if scale == 100 else ".3f") for name in ("score", "low", "high")
    )
    return f"{score} ({low} to {high}) at {row['tokens']:,} tokens an item"


def _places(pile: Sequence[int]) -> str:
    """
    >>> _places([0, 4]), _places([2, 3, 6, 8, 9])
    ('1, 5', '3 and 4 more')
    """
    return (
        ", ".join(str(at + 1) for at in pile) if len(pile) <= 3 else f"{pile[0] + 1} and {len(pile) - 1} more"
    )


def _heading(figure: Chart, axis: str, text: str) -> None:
    above = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "yshift": 4}
    figure.add_annotation(text=text, xref=f"{axis} domain", yref="paper", font={"size": 14}, **above)
