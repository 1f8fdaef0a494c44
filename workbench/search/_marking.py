"""How a search asks and scores: every call is paid from one allowance, a judge's too."""

import time
from collections.abc import Mapping, Sequence
from statistics import fmean

import pandas as pd

from workbench._progress import Progress, each
from workbench.errors import BudgetSpent, PromptTooLong
from workbench.evaluation import Run, metrics, tallies
from workbench.evaluation.evaluate import seconds_of
from workbench.evaluation.failures import AllFailed
from workbench.evaluation.judge import Judge
from workbench.evaluation.result import Result, judge_by_all
from workbench.evaluation.run import scoring
from workbench.evaluation.trials import score_from
from workbench.items import Item, Row, rows_of
from workbench.models import scope
from workbench.search._allowance import Allowance
from workbench.search._splitting import LEAST_TEST
from workbench.solvers import Answer, Solver, solve

STEP = 32
"""The most rows between two looks at the allowance."""
TOO_LONG = "The prompt does not fit the model's context, so the item counts as wrong."


class Marker:
    """`metric` is one, or several by name. `measure` is set if the first is no mean of the rows' scores."""

    def __init__(self, metric: metrics.Choice, allowance: Allowance, progress: Progress) -> None:
        named = metrics.resolve_all(metric)
        self.metric, self.allowance, self._progress = metric, allowance, progress
        self.functions = {title: function for title, (_, function) in named.items()}
        self.name = next(iter(named.values()))[0]
        self.measure = tallies.WHOLE_RUN.get(self.name) if len(named) == 1 else None
        self.highest = 1.0
        """Full marks: 1, unless the metric has been seen to give more."""
        self.makes_calls = False
        """Whether the metric has been seen to call a model."""

    def mark(self, solver: Solver, row: Row) -> Result:
        """A prompt that can never fit is a wrong answer, and not an outage."""

        def guarded(item: Item) -> Answer:
            try:
                return solve(solver, item)
            except PromptTooLong:
                return Answer(status="unparsed", notes=(TOO_LONG,))

        started = time.perf_counter()
        with self.allowance.meter.counting():
            answer = solve(guarded, row, catch=True)
        result = self.score(answer, row, seconds_of(answer, started))
        self.allowance.report(self._progress)
        return result

    def score(self, answer: Answer, row: Row, seconds: float = 0.0) -> Result:
        with self.allowance.meter.counting(), scope.trace() as log:
            result = judge_by_all(answer, row, self.functions, seconds)
        self.highest = max(self.highest, result.score or 0)
        if log.calls:
            self.makes_calls = True
        return result

    def mark_all(self, pairs: Sequence[tuple[Solver, Row]]) -> list[Result]:
        """A few failures are tried once more."""
        made = each(lambda pair: self.mark(*pair), pairs, False, workers=64)
        failed = [at for at, result in enumerate(made) if any(r.mendable for r in by_each_metric(result))]
        if 2 * len(failed) < len(made):
            again = each(lambda at: self.mark(*pairs[at]), failed, False)
            for at, result in zip(failed, again, strict=True):
                made[at] = result
        return made

    def check_start(self, results: Sequence[Result]) -> None:
        """A key that is refused, or a judge that fails, would leave a search among scores of 0."""
        for function, marks in zip(
            self.functions.values(), zip(*map(by_each_metric, results), strict=True), strict=True
        ):
            if all(mark.error for mark in marks):
                raise AllFailed(f"The first {len(marks)} items all failed. {marks[0].error}")
            judged = [mark for mark in marks if mark.answer and mark.answer.status == "ok"]
            if isinstance(function, Judge) and judged and all(mark.status != "ok" for mark in judged):
                raise AllFailed(
                    f"The judge, {function.model.name}, gave no verdict on the first {len(judged)} answers, "
                    "so nothing was searched. Use a larger judge, or give it more max_tokens."
                )

    def test(
        self, solvers: Mapping[str, Solver], test: pd.DataFrame, price: float, fields: tuple[str, ...]
    ) -> dict[str, Run]:
        """Every solver on as many of the first rows as the allowance pays for. No score bears on how many.

        `price` is an estimate for one row of them all, until the first rows tell.
        """
        allowance, rows, started = self.allowance, rows_of(test), self.allowance.spent()
        columns: dict[str, list[Result]] = {name: [] for name in solvers}
        done = 0
        while count := min(STEP if done else LEAST_TEST, len(rows) - done, allowance.rows_for(price)):
            try:
                made = self.mark_all(
                    [(s, row) for s in solvers.values() for row in rows[done : done + count]]
                )
            except BudgetSpent:
                break
            for at, column in enumerate(columns.values()):
                column += made[at * count : (at + 1) * count]
            done += count
            price = (allowance.spent() - started) / done
        if done < LEAST_TEST:
            raise BudgetSpent(
                f"The budget pays for only {done} test rows of the {LEAST_TEST} needed. Raise it."
            )
        with scoring(self.metric) as (_, about):
            return {
                name: Run(test.head(done), tuple(column), name=name, solver=name, fields=fields, **about)
                for name, column in columns.items()
            }


def by_each_metric(result: Result) -> list[Result]:
    return [result, *map(result.under, result.others)]


def worth(result: Result) -> float:
    """Its score or, under several metrics, their mean. An outage raises."""
    return fmean(
        score_from(mark) for mark in by_each_metric(result) if mark.score is not None or mark is result
    )
