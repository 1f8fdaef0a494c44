"""What quality costs: each candidate's score against its tokens an item."""

import pandas as pd
from matplotlib.axes import Axes

from workbench.evaluation.plots import COLOURS, Chart, plain
from workbench.items import rows_of

MARKERS = "os^D"
SHADES = (COLOURS["better"], COLOURS["worse"], "#009E73", "#666666")


def quality_and_tokens(trials: pd.DataFrame, tested: pd.DataFrame, percent: bool) -> Chart:
    """The search, beside the test if there was one. A candidate of both keeps its marker."""
    scale, figure = 100 if percent else 1, Chart(figsize=(9, 3.9), layout="constrained")
    left, *right = figure.subplots(1, 1 + bool(len(tested)), sharex=True, sharey=True, squeeze=False)[0]
    names = list(tested["run"]) or [trials["candidate"].iloc[0]]
    for place, trial in enumerate(rows_of(trials), 1):
        at = names.index(trial["candidate"]) if trial["candidate"] in names else None
        look = (
            {"color": "#BBBBBB"} if at is None else {"color": SHADES[at], "marker": MARKERS[at], "zorder": 3}
        )
        size = 12 + 70 * trial["items"] / trials["items"].max()
        left.scatter(trial["tokens"], scale * trial["score"], size, **look)
        left.annotate(
            str(place), (trial["tokens"], scale * trial["score"]), (6, -3), textcoords="offset points", size=8
        )
    _frame(left, "In the search, by place (larger markers saw more rows)")
    left.set_ylabel("Score (%)" if percent else "Score")
    for axes in right:
        for at, run in enumerate(rows_of(tested)):
            axes.plot([run["tokens"]] * 2, [scale * run["low"], scale * run["high"]], color=SHADES[at])
            label = plain(run["run"], 60)
            axes.plot(
                run["tokens"], scale * run["score"], MARKERS[at], color=SHADES[at], markersize=8, label=label
            )
        _frame(axes, "On unseen rows, with 95% intervals")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _frame(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10, loc="left")
    axes.set_xlabel("Tokens an item")
    axes.spines[["top", "right"]].set_visible(False)
