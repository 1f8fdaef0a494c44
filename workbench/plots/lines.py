"""Curves: what votes buy, what abstaining buys, and how a loss falls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.items import Row, rows_of
from workbench.plots.chart import BLUE, COLOURS, DASHES, Chart, chart
from workbench.plots.words import clipped, hover, plain, some

BAND = {"fill": "toself", "fillcolor": "rgba(0,114,178,0.15)", "mode": "none", "hoverinfo": "skip"}
POINTS = 400
"""The most on a curve. Beyond that, each loss is the mean of some steps."""


def whole_ticks(most: float) -> dict[str, float]:
    """An axis that counts has no tick between two whole numbers."""
    return {"dtick": 1} if most <= 10 else {}


def votes(curve: pd.DataFrame) -> Chart:
    """A `voting_curve` against samples and against tokens. A point's `customdata` is its row."""
    figure = chart(
        "the score of a vote against samples, and against tokens",
        310,
        showlegend=False,
        xaxis={"domain": (0, 0.47), "title": "Samples", **whole_ticks(len(curve))},
        xaxis2={"domain": (0.53, 1), "title": "Tokens an item, prompts included"},
        yaxis={"title": "Score (%), with 95% interval"},
    )
    low, score, high = ((100 * curve[name]).tolist() for name in ("low", "score", "high"))
    for axis, column in (("x", "samples"), ("x2", "tokens")):
        across = curve[column].tolist()
        _add_banded(
            figure,
            across,
            (low, score, high),
            xaxis=axis,
            name=column,
            marker={"size": 9 if len(curve) <= 30 else 4},
            hovertext=list(map(_vote_hover, rows_of(curve))),
            customdata=list(range(len(curve))),
        )
    return figure


def _add_banded(
    figure: Chart, across: list[float], heights: Sequence[list[float]], xaxis: str | None = None, **marks: Any
) -> None:
    """A line inside its interval. `heights` are the low ends, the scores and the high ends."""
    low, score, high = heights
    figure.add_scatter(x=across + across[::-1], y=low + high[::-1], xaxis=xaxis, **BAND)
    line = {"color": BLUE, "width": 2.5}
    figure.add_scatter(
        x=across, y=score, xaxis=xaxis, mode="lines+markers", line=line, hoverinfo="text", **marks
    )


def _vote_hover(point: Row) -> str:
    missed = [f"{text} → {answer}" for text, _, answer in point.get("missed", ())]
    return hover(
        f"The vote of {point['samples']}: {point['score']:.1%} ({point['low']:.1%} to {point['high']:.1%})",
        f"{point['tokens']:,.0f} tokens an item",
        some(missed, 4, "Missed"),
    )


def coverage(curve: pd.DataFrame) -> Chart:
    """`Run.coverage`. A point's `customdata` is its threshold."""
    figure = chart(
        "accuracy against the share of items answered",
        310,
        showlegend=False,
        xaxis={"title": "Items answered (%), the surest first", "range": (0, 102)},
        yaxis={"title": "Accuracy on those (%)", "range": (0, 103)},
    )
    curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, POINTS).round().astype(int))]
    across, low, score, high = (
        (100 * curve[name]).tolist() for name in ("coverage", "low", "accuracy", "high")
    )
    _add_banded(
        figure,
        across,
        (low, score, high),
        marker={"size": 7 if len(curve) <= 50 else 3},
        hovertext=list(map(_coverage_hover, rows_of(curve))),
        customdata=curve["threshold"].tolist(),
    )
    return figure


def _coverage_hover(point: Row) -> str:
    return hover(
        f"Threshold {point['threshold']:.4f}: {point['coverage']:.0%} answered",
        f"{point['accuracy']:.1%} right (95% interval {point['low']:.1%} to {point['high']:.1%})",
    )


def losses(curves: Sequence[tuple[str, Sequence[float]]], steps: int) -> Chart:
    """Each name's loss at each step, on an axis with room for `steps`."""
    figure = chart(
        "the loss at each step",
        max(300, 90 + 20 * len(curves)),
        showlegend=True,
        xaxis={"title": "Step", "range": (0, 1.02 * max(steps, 1)), **whole_ticks(steps)},
        yaxis={"title": "Loss on the step's batch", "rangemode": "tozero"},
        legend={"itemwidth": 44, "y": 0.5, "yanchor": "middle"},
    )
    for place, (name, values) in enumerate(curves):
        parts = np.array_split(np.arange(len(values)), min(POINTS, len(values))) if len(values) else []
        means = [float(np.mean(values[part[0] : part[-1] + 1])) for part in parts]
        spans = [
            f"Step {p[0] + 1:,}" if len(p) == 1 else f"Steps {p[0] + 1:,} to {p[-1] + 1:,}" for p in parts
        ]
        figure.add_scatter(
            x=[float(part.mean()) + 1 for part in parts],
            y=means,
            name=plain(clipped(name, 32)),
            mode="lines" if len(values) > 20 else "lines+markers",
            line={"color": COLOURS[place % len(COLOURS)], "dash": DASHES[place % len(DASHES)]},
            hovertext=[hover(name, f"{span}: {mean:.3g}") for span, mean in zip(spans, means, strict=True)],
            hoverinfo="text",
        )
    return figure
