"""Static figures, which GitHub shows too. Colours are Okabe and Ito's, and no meaning rests on one alone."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

if TYPE_CHECKING:
    from workbench.evaluation.comparing import Comparison

COLOURS = {"better": "#0072B2", "worse": "#D55E00", "cannot tell": "#666666", "withheld": "#BBBBBB"}


class Chart(Figure):
    """A figure that shows itself in Jupyter without pyplot."""

    def marked(self, recorded: bool) -> Self:
        """Say in a corner whether the figures rest on recordings."""
        if recorded:
            self.suptitle("From recorded replies", x=0.99, ha="right", fontsize=9)
        return self

    def __repr__(self) -> str:
        return f"{super().__repr__()} {self.get_suptitle()}".strip()

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100, facecolor="white")
    return image.getvalue()


def plain(text: object, width: int = 32) -> str:
    """A label that matplotlib will not read as maths."""
    return textwrap.fill(str(text), width, max_lines=2, placeholder="…").replace("$", r"\$")


def comparison(pairs: Sequence["Comparison"]) -> Figure:
    """Each run's score beside its paired difference from the first run."""
    runs = [pairs[0].a, *(pair.b for pair in pairs)]
    scale, unit = (100, " (%)") if all(run.in_percent for run in runs) else (1, "")
    figure = Chart(figsize=(9, 1.1 + 0.5 * len(runs)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for row, run in enumerate(runs):
        left.plot([scale * end for end in run.interval], [row, row], color="#222222")
        left.plot(scale * run.score, row, "o", color="#222222")
        left.annotate(
            run.format(run.score), (scale * run.score, row), (0, 6), textcoords="offset points", ha="center"
        )
    for row, pair in enumerate(pairs, 1):
        colour, at = COLOURS[pair.outcome], (scale * pair.difference, row)
        right.plot([scale * end for end in pair.interval], [row, row], color=colour, linewidth=2)
        right.plot(*at, "o", color=colour)
        right.annotate(
            pair.outcome,
            at,
            (0, 6),
            textcoords="offset points",
            ha="center",
            color=colour,
            bbox={"color": "white", "pad": 0},
        )
    right.axvline(0, color="#BBBBBB", linewidth=1, zorder=0)
    left.set_yticks(range(len(runs)), [plain(run.name) for run in runs])
    left.set_ylim(len(runs) - 0.5, -0.7)
    left.set_xlabel(f"Score{unit}, with 95% interval")
    right.set_xlabel(f"Paired difference from {plain(runs[0].name, 24)}{' (points)' * bool(unit)}")
    for axes in (left, right):
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(left=False)
        axes.margins(x=0.1)
    return figure.marked(any(run.recorded for run in runs))


def curves(points: pd.DataFrame, against: Mapping[str, str]) -> Chart:
    """`score`, in a band from `low` to `high`, against each of some columns, given with their titles."""
    figure = Chart(figsize=(9, 2.8), layout="constrained")
    plots = figure.subplots(1, len(against), sharey=True, squeeze=False)[0]
    for axes, (column, title) in zip(plots, against.items(), strict=True):
        low, score, high = (100 * points[name] for name in ("low", "score", "high"))
        axes.fill_between(points[column], low, high, color=COLOURS["better"], alpha=0.15, linewidth=0)
        axes.plot(points[column], score, "o-", color=COLOURS["better"], markersize=4)
        axes.set_xlabel(title)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    plots[0].set_ylabel("Score (%), with 95% interval")
    return figure


def confusion(counts: pd.DataFrame, title: str) -> Chart:
    height, width = counts.shape
    cell = min(0.55, 14 / max(height, width, 1))
    figure = Chart(figsize=(2.4 + cell * width, 1.9 + cell * height), layout="constrained")
    axes = figure.subplots()
    values = counts.to_numpy()
    axes.imshow(values, cmap="Blues", vmin=0)
    for row, column in zip(*values.nonzero(), strict=True):
        colour = "white" if values[row, column] > values.max() / 2 else "black"
        axes.text(column, row, values[row, column], ha="center", va="center", color=colour)
    axes.set_xticks(range(width), map(plain, counts.columns), rotation=45, ha="right")
    axes.set_yticks(range(height), map(plain, counts.index))
    axes.set(xlabel="Answer", ylabel="Target", title=plain(title))
    return figure
