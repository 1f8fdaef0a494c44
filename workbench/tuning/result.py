"""What a search found, and how far to trust it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

import pandas as pd

from workbench import _html
from workbench.evaluation import Comparison, Run
from workbench.items import rows_of
from workbench.models.costs import Cost
from workbench.search import board_view
from workbench.solvers import Answer
from workbench.tuning.final import EMBEDDINGS
from workbench.tuning.recipe import Recipe
from workbench.tuning.settings import Settings
from workbench.tuning.splitting import Split, rows_needed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SMALL_GAIN = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """`trials` has each candidate's score in the search, which flatters the winner. Trust `test_run`.

    `runs` are the test's, by name, and `comparisons` set the winner against each of the others. Both are
    empty if the search was `stopped`. `baseline` names the user's prompt. `cost` includes cached replies.
    """

    recipe: Recipe
    trials: pd.DataFrame
    runs: dict[str, Run]
    comparisons: dict[str, Comparison]
    baseline: str
    split: Split
    cost: Cost
    remarks: tuple[str, ...] = ()
    stopped: str | None = None

    @property
    def winner(self) -> str:
        """The search's choice. The test judges it, and never changes it."""
        return str(self.trials["candidate"].iloc[0])

    @property
    def settings(self) -> Settings:
        return cast(Settings, self.trials["settings"].iloc[0])

    @property
    def solver(self) -> Callable[..., Answer]:
        return self.recipe.solver

    @property
    def test_run(self) -> Run | None:
        return self.runs.get(self.winner)

    @property
    def outcome(self) -> str:
        """Against the user's prompt: that of a `Comparison`, or `unchanged`, or `untested`."""
        if self.test_run is None:
            return "untested"
        return "unchanged" if self.winner == self.baseline else self.comparisons[self.baseline].outcome

    @property
    def won(self) -> bool:
        """Whether the test shows the winner to beat the user's prompt."""
        return self.outcome == "better"

    @property
    def verdict(self) -> str:
        winner, yours = f"“{self.winner}”", self.baseline
        return {
            "better": f"{winner} beats {yours} on unseen rows.",
            "cannot tell": f"Nothing is shown to beat {yours}. {winner} led the search, perhaps by luck.",
            "worse": f"Keep {yours}. {winner} led the search, but is worse on unseen rows.",
            "unchanged": f"Keep {yours}. Nothing beat it in the search.",
            "withheld": "No verdict yet, because calls failed in the test. Run again to finish them.",
            "untested": f"No verdict: {winner} leads so far, but has not been tested. {self.stopped}",
        }[self.outcome]

    @property
    def findings(self) -> list[str]:
        """What follows from the test, in sentences."""
        if (run := self.test_run) is None:
            return ["Run again to go on. Cached replies are free."]
        said = [f"The winner scores {run.summary} that the search never saw."]
        if self.outcome == "cannot tell":
            said.append(self._more_rows(self.comparisons[self.baseline]))
        if alone := self.comparisons.get(EMBEDDINGS):
            lesson = {
                "better": "The language model does better.",
                "worse": "That is better, so you may not need a language model.",
                "cannot tell": "The language model is not shown to do better, so you may not need one.",
            }.get(alone.outcome, "")
            said.append(
                f"A classifier on embeddings alone scores {run.format(alone.a.score)}. {lesson}".strip()
            )
        return said

    def _more_rows(self, pair: Comparison) -> str:
        gain, squares = max(pair.difference, SMALL_GAIN), float((pair.flipped["change"] ** 2).sum())
        # As in the interval, imagined flips keep a test with few from looking sure.
        needed = max(rows_needed(gain, (squares + 2 * pair.b.in_percent) / pair.items), pair.items + 10)
        size = f"{100 * gain:.0f} points" if pair.b.in_percent else f"{gain:.2f}"
        calls = 100 * math.ceil(needed * 3 * (2 + self.settings.calls) / 100)
        return (
            f"To show a gain of {size} would take about {needed:,} test rows: "
            f"a table of {3 * needed:,} rows, and up to {calls:,} calls."
        )

    @property
    def notes(self) -> list[str]:
        """The task, the sizes and the cost, and whatever was left out or went wrong."""
        tested = len(self.test_run or ())
        sizes = (
            f"{len(self.trials)} candidates raced on up to {self.trials['items'].max():,} rows, "
            f"with examples from {len(self.split.pool):,} others. The test used {tested:,} more. "
            f"Cost: {self.cost}."
        )
        troubles = [
            f"{run.name}: {count:,} {status}, counted as wrong."
            for run in self.runs.values()
            for status, count in run.counts.items()
            if status not in ("right", "wrong", "ok")
        ]
        own = self.test_run.notes[:4] if self.test_run else []
        several = len(self.comparisons) > 1
        holm = [
            f"Verdicts are corrected for {len(self.comparisons)} comparisons (Holm); intervals are not."
        ] * several
        return [*self.remarks[:1], sizes, *self.remarks[1:], *holm, *troubles, *own]

    @property
    def table(self) -> pd.DataFrame:
        """Each run of the test. `gain` is the winner's over it, with its paired interval."""
        rows = []
        for name in sorted(self.runs, key=lambda name: name != self.winner):
            run, pair = self.runs[name], self.comparisons.get(name)
            gain = (
                (pair.difference, *pair.interval, pair.p_value, pair.outcome)
                if pair
                else (math.nan,) * 4 + ("",)
            )
            rows.append((name, run.score, *run.interval, round(run.cost.tokens / len(run)), *gain))
        columns = [
            "run",
            "score",
            "low",
            "high",
            "tokens",
            "gain",
            "gain_low",
            "gain_high",
            "p_value",
            "outcome",
        ]
        return pd.DataFrame(rows, columns=columns)

    def gain(self, name: str) -> str:
        """The winner's lead over the run `name`, with its interval."""
        return self.comparisons[name].gain

    def signed(self) -> Self:
        """With the verdict written into the recipe, so that it travels with the file."""
        gains = [
            f"Against {name}: {self.gain(name)}, {pair.outcome}." for name, pair in self.comparisons.items()
        ]
        evidence = (self.verdict, *self.findings[: bool(self.runs)], *gains)
        return replace(self, recipe=replace(self.recipe, evidence=evidence))

    def save(self, path: str | Path) -> Path:
        """Write the recipe, for `wb.load_recipe`."""
        return self.recipe.save(path)

    @property
    def _recorded(self) -> bool:
        return any(run.recorded for run in self.runs.values())

    @property
    def _in_percent(self) -> bool:
        return self.test_run.in_percent if self.test_run else self.settings.kind.percent

    def plot(self) -> "Figure":
        """Quality against tokens an item, in the search and in the test."""
        from workbench.tuning.plots import quality_and_tokens

        return quality_and_tokens(self.trials, self.table, self._in_percent).marked(self._recorded)

    def __repr__(self) -> str:
        return f"Tuned({self.verdict} {self.findings[0]})"

    def to_html(self) -> str:
        """The verdict, and the test that it rests on."""
        rows = [
            [
                _html.say("" if run["outcome"] else "target", run["run"]),
                f"{run['tokens']:,}",
                self.runs[run["run"]].format(run["score"]),
                _html.scale(run["score"], run["low"], run["high"]),
                _html.say("share", self.gain(run["run"])) if run["outcome"] else "",
                _html.pill(run["outcome"]) if run["outcome"] else "",
            ]
            for run in rows_of(self.table)
        ]
        header = [
            "On unseen rows",
            "Tokens an item",
            "Score",
            "",
            "Winner's lead (95% interval)",
            "The winner is",
        ]
        tone = "odd" if self.test_run is None else _html.tone(self.outcome)
        findings = map(_html.line, self.findings)
        return _html.div(
            "stack", _html.verdict(self.verdict, tone), *findings, _html.table(header, rows) if rows else ""
        )

    def details_html(self) -> str:
        """The notes, and the winner as code."""
        notes = [*self.notes, "With recorded replies."] if self._recorded else self.notes
        code = _html.block(self.recipe.settings.code())
        title = "The winner as code, where train is the recipe's .pool"
        return _html.div("stack", *map(_html.quiet, notes), _html.folded(title, code))

    def _repr_html_(self) -> str:
        board = board_view(self.trials, self._in_percent)
        return _html.card(self.to_html(), self.details_html(), _html.folded("Scores in the search", board))
