"""A confusion matrix. Only cells that hold items are drawn, so that many labels make no large file."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.plots.chart import BLUE, INK, ORANGE, RIGHT, TOP, Chart, chart
from workbench.plots.words import clipped, hover, pixels, plain, some

Cell = tuple[str, str]
ROOM, LARGEST = 600, 1300
"""Pixels for the cells: as a rule, and at most."""
LINE = 12
"""The fewest pixels between two labels."""


def confusion(
    inputs: Mapping[Cell, Sequence[str]], targets: Sequence[str], answers: Sequence[str], name: str
) -> Chart:
    """`inputs` are those of each target and answer. A cell's `customdata` is its place among them."""
    across, down = _pitch(len(answers), 84), _pitch(len(targets), 42)
    size = 13 if across >= 18 else 10
    rows, columns = ([plain(clipped(label, 32)) for label in labels] for labels in (targets, answers))
    left, longest = (max((pixels(text, size) for text in texts), default=0) for texts in (rows, columns))
    angle = 0 if longest <= across - 4 else -45 if across >= 28 else -90
    bottom = 56 + longest * abs(math.sin(math.radians(angle)))
    figure = chart(
        f"{len(targets)} targets by {len(answers)} answers",
        max(TOP + down * len(targets) + bottom, 220),
        max(left + 50 + across * len(answers) + RIGHT, 460),
        margin={"l": left + 50, "b": bottom},
        xaxis=_axis(columns, across, size) | {"title": f"Answer of {plain(clipped(name, 40))}"},
        yaxis=_axis(rows, down, size) | {"title": "Target"},
        barmode="overlay",
        showlegend=False,
    )
    figure.update_xaxes(range=(-0.5, len(answers) - 0.5), tickangle=angle, showline=False)
    figure.update_yaxes(range=(len(targets) - 0.5, -0.5))
    cells, most = list(inputs), max(map(len, inputs.values()), default=1)
    for right, shades in ((True, ("#C5DFF0", BLUE)), (False, ("#F9D3B4", ORANGE))):
        places = [at for at, (target, answer) in enumerate(cells) if (target == answer) == right]
        own = [cells[at] for at in places]
        counts = [len(inputs[cell]) for cell in own]
        figure.add_bar(
            x=[answers.index(answer) for _, answer in own],
            base=[targets.index(target) - 0.47 for target, _ in own],
            y=[0.94] * len(own),
            width=0.96,
            marker={"color": counts, "colorscale": shades, "cmin": 0, "cmax": most, "line": {"width": 0}},
            text=list(map(str, counts)),
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            textfont={"size": size + 1, "color": ["white" if n > 0.7 * most else INK for n in counts]},
            hovertext=[_hover(cell, inputs[cell]) for cell in own],
            hoverinfo="text",
            customdata=places,
        )
    return figure


def _pitch(count: int, most: float) -> float:
    """Pixels for each of `count` labels."""
    return min(max(ROOM / max(count, 1), LINE), most, LARGEST / max(count, 1))


def _axis(labels: Sequence[str], pitch: float, size: int) -> dict[str, Any]:
    """Where even the largest figure has no line for each label, every second, or third, is named."""
    step = math.ceil(LINE / pitch)
    ticks = {"tickvals": list(range(0, len(labels), step)), "ticktext": labels[::step]}
    return ticks | {"tickfont": {"size": size}, "gridcolor": "#F0F0F0"}


def _hover(cell: Cell, inputs: Sequence[str]) -> str:
    target, answer = (clipped(label, 50) for label in cell)
    return hover(f"Target {target}, answered {answer}: {len(inputs):,}", some(inputs, 5))
