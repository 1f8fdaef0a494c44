"""Scores and verdicts as HTML, for a notebook, a panel and a report alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import pandas as pd

from workbench import _html
from workbench.evaluation import stats
from workbench.evaluation.run import Run


class Pair(Protocol):
    """What is shown or drawn of a `Comparison`."""

    @property
    def b(self) -> Run: ...
    @property
    def items(self) -> int: ...
    @property
    def difference(self) -> float: ...
    @property
    def interval(self) -> stats.Interval: ...
    @property
    def p_value(self) -> float: ...
    @property
    def outcome(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def gain(self) -> str: ...
    @property
    def summary(self) -> str: ...
    @property
    def flipped(self) -> pd.DataFrame: ...
    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def others(self) -> Mapping[str, "Pair"]: ...


def p_text(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def comparison(runs: Sequence[Run], pairs: Sequence[Pair]) -> str:
    """The runs' scores, with a pair for each after the first, or none. Several verdicts join the table."""
    # Under a graded metric, one run may happen to score only 0 and 1.
    like = next((run for run in runs if not run.in_percent), runs[0])
    header, rows, told = ["Run", "Score", "", "95% interval"], [_score(run, like) for run in runs], pairs
    if len(pairs) > 1:
        header += ["Difference", "Verdict"]
        changes = [["", _html.quiet("baseline")], *map(_change, pairs)]
        rows = [row + change for row, change in zip(rows, changes, strict=True)]
        told = [pair for pair in pairs if pair.outcome == "withheld"]
    rows = [[*row, _html.quiet(f"{run.tally}\n{spent(run)}")] for row, run in zip(rows, runs, strict=True)]
    notes = list(dict.fromkeys(note for pair in pairs for note in pair.notes))
    if recorded := [run.name for run in runs if run.recorded]:
        notes.append(f"With recorded replies: {', '.join(recorded)}.")
    table = _html.table([*header, "Items and cost"], rows)
    return _html.div("stack", *map(_verdict, told), table, _others(runs, pairs), *map(_html.quiet, notes))


def spent(run: Run) -> str:
    return (
        f"{run.cost} · {run.seconds:.2g} s an item" if run.calls and run.seconds >= 0.005 else str(run.cost)
    )


def _others(runs: Sequence[Run], pairs: Sequence[Pair]) -> str:
    """A row for each further metric: every run's score, and its verdict against the first."""

    def cell(run: Run, title: str, others: Mapping[str, Pair]) -> str:
        if title not in run.titles:
            return ""
        alone = run.under(title)
        score = _html.say("share", alone.format(alone.score))
        if title not in others:
            return score
        gain, outcome = _change(others[title])
        return _html.div("", _html.div("beside", score, outcome), gain)

    verdicts = [{}, *(pair.others for pair in pairs)] if pairs else [{}] * len(runs)
    rows = [
        [title, *(cell(run, title, others) for run, others in zip(runs, verdicts, strict=True))]
        for title in dict.fromkeys(title for run in runs for title in run.titles[1:])
    ]
    return _html.table(["Also checked", *(run.name for run in runs)], rows) if rows else ""


def _change(pair: Pair) -> list[str]:
    gain = _html.div("", _html.say("share", pair.gain), _html.quiet(p_text(pair.p_value)))
    return [gain, _html.pill(pair.outcome)]


def _verdict(pair: Pair) -> str:
    figures = _html.line(f"{pair.summary}.") if pair.items else ""
    return _html.verdict(pair.verdict, _html.tone(pair.outcome)) + figures


def _score(run: Run, like: Run) -> list[str]:
    """Its figures are written as those of `like` are."""
    scored = not math.isnan(run.score)
    return [
        run.name,
        _html.say("share target", like.format(run.score)),
        _html.scale(run.score, *run.interval) if scored else "",
        _html.say("share", " to ".join(map(like.format, run.interval))) if scored else "",
    ]
