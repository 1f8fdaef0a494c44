"""`evaluate`: ask a solver about every row, on threads, so that a model can batch or overlap the calls."""

import re
import time
import warnings
from contextlib import closing
from dataclasses import fields, is_dataclass
from functools import partial

import pandas as pd

from workbench._arguments import check_count, check_solver
from workbench._progress import Progress, reporting
from workbench.answers.records import parsed, record_in
from workbench.datasets.provenance import under_own_name
from workbench.errors import BudgetSpent, DownloadNeeded, SetupError, Stopped
from workbench.evaluation import metrics, units
from workbench.evaluation.failures import AllFailed, Watch
from workbench.evaluation.result import Result, judge, judge_by_all
from workbench.evaluation.run import Run, scoring
from workbench.items import (
    Item,
    Watched,
    cell_text,
    check_rows,
    columns_that_vary,
    require_columns,
    rows_of,
    with_input,
)
from workbench.models import scope
from workbench.prompts import Prompt
from workbench.solvers import Answer, Prompted, Solver, solve
from workbench.solvers.base import innermost

MAX_ITEMS = 1_000_000
AMOUNT = re.compile(r"-?(?:0|[1-9]\d{0,11})(?:\.\d+)?")
"""A number that is no code: those have zeros in front, or more digits."""


def evaluate(
    solver: Solver,
    examples: pd.DataFrame,
    metric: metrics.Choice | None = None,
    *,
    name: str | None = None,
    workers: int = 32,
    progress: bool | Progress = True,
) -> Run:
    """Run `solver` on each row of `examples`, and score its answers.

    `metric` is a name in `METRICS`, a function `(answer, row) -> float`, or a dict of several by name.
    The default suits the solver and the targets: `label`, `fields`, `tags`, `number`, or else `exact`.
    `progress` may be a function `(finished, total)`.
    An interrupt, Stop or a spent budget returns the rows finished so far; running again resumes.
    If the first rows all fail, their cause is raised.

    Items run on `workers` threads. The bar is not shown in a pipe, or under `TQDM_DISABLE=1`.
    """
    require_columns(examples, "examples")
    if not 1 <= len(examples) <= MAX_ITEMS:
        raise SetupError(
            "The table of examples is empty. Check the filter or file that made it."
            if examples.empty
            else f"The table has {len(examples):,} rows, and the limit is {MAX_ITEMS:,}. Take a sample."
        )
    check_solver(solver)
    check_count("workers", workers)
    if metric is None and "target" in examples:
        metric = usual_metric(solver, examples)
    examples = checked_examples(solver, examples, metric)
    rows = rows_of(examples)
    results, read = [Result()] * len(rows), set[str]()
    leaks = units.leaks(examples, (name for name in examples.columns if name != "input"))

    def watched(item: Item) -> object:
        return solver(Watched(item, read))

    # What a solver reads matters only for columns that part rows with one input, or that hold the answer.
    asked = watched if leaks or columns_that_vary(examples) else solver

    def work(position: int) -> None:
        started = time.perf_counter()
        answer = solve(asked, rows[position], catch=True)
        results[position] = judge_by_all(answer, rows[position], functions, seconds_of(answer, started))
        watch.record(results[position])

    with scoring(metric) as (functions, about), reporting(progress, len(rows)) as report:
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
    about |= {"name": name or "run", "solver": _describe(solver), "stopped": stopped, "_cause": cause}
    return Run(examples.copy(), tuple(results), fields=shown, **about)


def usual_metric(solver: Solver, examples: pd.DataFrame) -> str:
    if usual := getattr(innermost(solver), "usual_metric", None):
        return str(usual)
    targets = [target for target in examples["target"] if cell_text(target).strip()]
    if targets and all(isinstance(parsed(each), dict) or hasattr(each, "model_dump") for each in targets):
        return "fields"
    if hasattr(solver, "labels"):
        return "label"
    are_amounts = targets and all(AMOUNT.fullmatch(cell_text(target).strip()) for target in targets)
    return "number" if are_amounts else "exact"


def checked_examples(solver: Solver, examples: pd.DataFrame, metric: metrics.Choice | None) -> pd.DataFrame:
    """`examples`, with the columns that the solver needs. A row that cannot be used is refused at no cost."""
    inner = innermost(solver)
    prompt = prompt_of(inner)
    examples = under_own_name(with_input(examples, "examples"), prompt.names if prompt else ())
    if "target" in examples and not all(map(_is_plain, examples["target"])) and _scores_fields(metric):
        # In JSON's own types, a saved run has the same targets.
        examples = examples.assign(target=[t if _is_plain(t) else record_in(t) for t in examples["target"]])
    if isinstance(inner, Prompted):
        check_rows(examples, inner.check, "the examples")
    for _, function in metrics.resolve_all(metric).values():
        if check_columns := getattr(function, "check_columns", None):
            check_rows(examples.head(1), check_columns, "the examples")
        if metrics.reads_target(function):
            require_columns(examples, "examples", "target")
            check_rows(examples, partial(judge, Answer(""), metric=function, seconds=0.0), "the examples")
    return examples


def _is_plain(target: object) -> bool:
    return target is None or pd.api.types.is_scalar(target)


def _scores_fields(metric: metrics.Choice | None) -> bool:
    return any(function is metrics.fields for _, function in metrics.resolve_all(metric).values())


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
