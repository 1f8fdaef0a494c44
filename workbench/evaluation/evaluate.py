"""`evaluate`: ask a solver about every row, on threads, so that a model can batch or overlap the calls."""

import time
import warnings
from contextlib import closing
from dataclasses import fields, is_dataclass

import pandas as pd

from workbench._arguments import check_count, check_solver
from workbench._progress import Progress, reporting
from workbench.errors import BudgetSpent, DownloadNeeded, SetupError, Stopped
from workbench.evaluation import identity, metrics, units
from workbench.evaluation.failures import AllFailed, Watch
from workbench.evaluation.run import Result, Run, judge
from workbench.items import Item, Watched, columns_that_vary, require_columns, rows_of
from workbench.models import scope
from workbench.prompts import Prompt
from workbench.solvers import Answer, Solver, solve

MAX_ITEMS = 1_000_000


def evaluate(
    solver: Solver,
    examples: pd.DataFrame,
    metric: str | metrics.Metric | None = None,
    *,
    name: str | None = None,
    workers: int = 32,
    progress: bool | Progress = True,
) -> Run:
    """Run `solver` on each row of `examples`, and score its answers.

    `metric` is `label` (the default for a classifier), `exact` (the default otherwise), `number`, `f1`,
    `json` or a function `(answer, row) -> float`. `progress` may be a function `(finished, total)`.
    An interrupt, Stop or a spent budget returns the rows finished so far; running again resumes.
    If the first rows all fail, their cause is raised.
    """
    require_columns(examples, "examples", "input")
    if not 1 <= len(examples) <= MAX_ITEMS:
        raise SetupError(
            "The table of examples is empty. Check the filter or file that made it."
            if examples.empty
            else f"The table has {len(examples):,} rows, and the limit is {MAX_ITEMS:,}. Take a sample."
        )
    check_solver(solver)
    check_count("workers", workers)
    if metric is None and "target" in examples:
        metric = "label" if hasattr(solver, "labels") else "exact"
    metric_name, function = (None, None) if metric is None else metrics.resolve(metric)
    rows = rows_of(examples)
    if function in metrics.METRICS.values():
        require_columns(examples, "examples", "target")
        for row in rows:  # a target that the metric cannot read is found before anything is spent
            judge(Answer(""), row, function, 0.0)
    results, read = [Result()] * len(rows), set[str]()
    leaks = units.leaks(examples, (name for name in examples.columns if name != "input"))

    def watched(item: Item) -> object:
        return solver(Watched(item, read))

    # What a solver reads matters only for columns that part rows with one input, or that hold the answer.
    asked = watched if leaks or columns_that_vary(examples) else solver

    def work(position: int) -> None:
        started = time.perf_counter()
        answer = solve(asked, rows[position], catch=True)
        results[position] = judge(answer, rows[position], function, seconds_of(answer, started))
        watch.record(results[position])

    with identity.stamped(function) as stamp, reporting(progress, len(rows)) as report:
        watch = Watch(results)
        with closing(watch), scope.job(on_notice=watch.relay):
            cause = scope.for_each(work, len(rows), workers, report, order=watch, fatal=(AllFailed,))
    if isinstance(cause, AllFailed):
        raise cause
    unfinished = sum(result.answer is None for result in results)
    stopped = None
    if cause is not None and unfinished:
        if not isinstance(cause, Stopped | KeyboardInterrupt | SetupError) or isinstance(
            cause, DownloadNeeded
        ):
            raise cause
        if isinstance(cause, SetupError) and all(
            result.status in ("unfinished", "failed") for result in results
        ):
            raise cause
        stopped = str(cause) or "Interrupted."
        if isinstance(cause, BudgetSpent | SetupError):
            warnings.warn(f"{unfinished:,} of {len(rows):,} items are unfinished. {stopped}", stacklevel=2)
    shown = units.fields_shown(examples, [result.answer for result in results], read, prompt_of(solver))
    shown += tuple(name for name in leaks if name in read and name not in shown)
    for note in units.leak_notes(examples, [name for name in shown if name in leaks]):
        warnings.warn(note, stacklevel=2)
    about = metric_name, name or "run", _describe(solver), stopped, cause
    return Run(examples.copy(), tuple(results), *about, fields=shown, metric_stamp=stamp)


def seconds_of(answer: Answer, started: float) -> float:
    """Its calls' own time, without queues and the same from the cache. With no calls, the clock's."""
    return sum(call.seconds for call in answer.calls) if answer.calls else time.perf_counter() - started


def prompt_of(solver: object) -> Prompt | None:
    prompt = getattr(solver, "prompt", None)
    return prompt if isinstance(prompt, Prompt) else None


def _describe(value: object) -> str:
    """A solver's settings in one line."""
    if isinstance(value, pd.DataFrame):
        return f"<{len(value):,} examples>"
    if is_dataclass(value) and type(value).__module__.startswith("workbench."):
        parts = (
            f"{field.name}={_describe(getattr(value, field.name))}" for field in fields(value) if field.init
        )
        return f"{type(value).__name__}({', '.join(parts)})"
    if callable(value):  # by name alone: the repr of a partial would show its arguments, and so any key
        return str(getattr(value, "__name__", type(value).__name__))
    return repr(value)
