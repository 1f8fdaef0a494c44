"""What a search found, and how far to trust it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd

from workbench import _html
from workbench._arguments import check_choice
from workbench.evaluation import Comparison, Run
from workbench.items import rows_of
from workbench.models.costs import Cost
from workbench.search import Rewrite, board_view, rewrites_html
from workbench.search._looks import worse_by
from workbench.search._splitting import Split, rows_needed
from workbench.solvers import Answer
from workbench.tuning.final import EMBEDDINGS
from workbench.tuning.finalist import Finalist
from workbench.tuning.recipe import Recipe
from workbench.tuning.settings import Settings

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SMALL_GAIN = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """`trials` has each candidate's score in the search, which flatters the winner. Trust `test_run`.

    `runs` are the test's, by name, and `comparisons` set the winner against each of the others. Both are
    empty if the search was `stopped`. `baseline` names the user's prompt. `cost` includes cached replies.
    `rewrites` are the teacher's, each with the failures that led to it.
    """

    _makers: Mapping[str, Callable[[], Finalist]]
    trials: pd.DataFrame
    runs: dict[str, Run]
    comparisons: dict[str, Comparison]
    baseline: str
    _cheapest: str
    split: Split
    cost: Cost
    rewrites: tuple[Rewrite, ...] = ()
    cautions: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    stopped: str | None = None

    @property
    def winner(self) -> str:
        """The search's choice. The test judges it, and never changes it."""
        return str(self.trials["candidate"].iloc[0])

    @property
    def settings(self) -> Settings:
        return cast(Settings, self.trials["settings"].iloc[0])

    def pick(self, name: str) -> Finalist:
        """Any candidate of `trials`, with its `solver` and `recipe`."""
        check_choice("name", name, self._makers)
        return self._makers[name]().with_evidence(self._evidence(name))

    @cached_property
    def _best(self) -> Finalist:
        return self.pick(self.winner)

    @cached_property
    def cheapest(self) -> Finalist:
        """The cheapest candidate within the margin of the winner, which may be the winner itself."""
        return self.pick(self._cheapest)

    @property
    def solver(self) -> Callable[..., Answer]:
        """The winner. After a test, its nearest examples and its classifier come from all the rows."""
        return self._best.solver

    @property
    def recipe(self) -> Recipe:
        return self._best.recipe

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
        """Whether the test shows the winner to beat the user's prompt, and to be worse by no other metric."""
        return self.outcome == "better" and not worse_by(self.comparisons[self.baseline])

    @property
    def verdict(self) -> str:
        winner, yours = f"“{self.winner}”", self.baseline
        but = worse_by(self.comparisons.get(yours))
        ahead = [
            f"“{name}”"
            for name, pair in self.comparisons.items()
            if pair.outcome == "worse" and name != yours
        ]
        rival = f" But {' and '.join(ahead)} did better than that in the test." if ahead else ""
        said = {
            "better": f"{winner} beats {yours} on unseen rows{but}.",
            "cannot tell": f"Nothing is shown to beat {yours}. {winner} led the search, perhaps by luck.",
            "worse": f"Keep {yours}. {winner} led the search, but is worse on unseen rows.",
            "unchanged": f"Keep {yours}. Nothing beat it in the search.",
            "withheld": "No verdict yet, because calls failed in the test. Run again to finish them.",
            "untested": f"No verdict: {winner} leads so far, but has not been tested. {self.stopped}",
        }[self.outcome]
        return said + rival

    @property
    def findings(self) -> list[str]:
        """What follows from the test, in sentences."""
        if (run := self.test_run) is None:
            return ["Run again to go on. Cached replies are free.", *self.cautions]
        said = [f"The winner scores {run.summary} that the search never saw."]
        if self.outcome == "cannot tell":
            said.append(self._more_rows(self.comparisons[self.baseline]))
        said += [f"By {title}, it scores {run.under(title).summary}." for title in run.titles[1:]]
        if (blend := self.settings.blend) and not blend.model:
            said.append("It makes no call to a language model.")
        elif alone := self.comparisons.get(EMBEDDINGS):
            lesson = {
                "better": "The winner does better.",
                "worse": "That is better, so you may not need a language model.",
                "cannot tell": "The winner is not shown to do better, so you may not need a language model.",
            }.get(alone.outcome, "")
            said.append(
                f"A classifier on embeddings alone scores {run.format(alone.a.score)}. {lesson}".strip()
            )
        if self._cheapest != self.winner:
            cheap = self.runs[self._cheapest]
            said.append(
                f"The cheapest that came close is “{cheap.name}”. It scores {cheap.format(cheap.score)} at "
                f"{_tokens(cheap):,} tokens an item, where the winner takes {_tokens(run):,}."
            )
        return [*said, *self.cautions]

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
            f"Candidates: {len(self.trials)}, scored on up to {self.trials['items'].max():,} rows. "
            f"The test used {tested:,} others. Cost: {self.cost}."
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
            rows.append((name, run.score, *run.interval, _tokens(run), *gain))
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

    def _evidence(self, name: str) -> tuple[str, ...]:
        if name != self.winner:
            run = self.runs.get(name)
            return (f"It scores {run.summary} that the search never saw." if run else "It was not tested.",)
        gains = (f"Against {other}: {pair.gain}, {pair.outcome}." for other, pair in self.comparisons.items())
        return (self.verdict, *self.findings[: bool(self.runs)], *gains, *self.cautions)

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
        is_unsaid = self._recorded and not any(note.startswith("Recorded replies") for note in self.notes)
        notes = [*self.notes, "With recorded replies."] if is_unsaid else self.notes
        if self._best.has_recipe:
            title, text = "The winner as code, where train is the recipe's .pool", self.recipe.settings.code()
        else:
            title, text = "The winner's prompt", self.settings.prompt.text.strip()
        return _html.div("stack", *map(_html.quiet, notes), _html.folded(title, _html.block(text)))

    def _repr_html_(self) -> str:
        board = board_view(self.trials, self._in_percent)
        rewrites = (
            _html.folded("The teacher's rewrites", rewrites_html(self.rewrites)) if self.rewrites else ""
        )
        return _html.card(
            self.to_html(), self.details_html(), _html.folded("Scores in the search", board), rewrites
        )


def _tokens(run: Run) -> int:
    return round(run.cost.tokens / len(run))
