"""Were the right tools picked, and what would a reference model have answered?"""

import re
import warnings
from dataclasses import replace

import pandas as pd

from workbench._progress import Progress
from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.errors import SetupError
from workbench.evaluation import Run, evaluate
from workbench.evaluation.similarity import REFERENCE
from workbench.items import Item, cell_text, listed, require_columns, rows_of
from workbench.routing.picks import TOOLS, key, named_in, says_none
from workbench.solvers import Answer, Solver


def route_of(answer: Answer) -> str | None:
    """The route that a solver of this package took, as a target spells it. None if it found none."""
    first = (answer.rationale or "").partition("\n")[0]
    return first.removeprefix(TOOLS).strip() if first.startswith(TOOLS) else None


def routing_accuracy(answer: Answer, row: Item) -> float:
    """The tools of the `target`, or of one of `gold_answers`, in their order and with no others.

    >>> [routing_accuracy(Answer(route), {"target": "find, read"}) for route in ("find, read", "read, find")]
    [1.0, 0.0]
    """
    if not (target := cell_text(row.get("target")).strip()):
        raise SetupError('Routing accuracy needs a target in each row: names with commas, or "No tool".')
    right = [target, *listed(row.get("gold_answers"))]
    given, *accepted = (
        [NO_TOOL if says_none(name) else key(name) for name in named_in(route)]
        for route in (route_of(answer) or str(answer.value), *map(_with_commas, right))
    )
    return float(given in accepted)


def _with_commas(route: str) -> str:
    """People list tools in more ways than a model, whose semicolon begins an explanation."""
    return re.sub(r"[;|\n]| \+ ", ",", route)


def routes_of(run: Run) -> Run:
    """`run` with its routes for answers, scored by `routing_accuracy` even where no answer came of one."""
    results = tuple(
        replace(result, answer=replace(result.answer, value=route, status="ok"))
        if result.answer and (route := route_of(result.answer))
        else result
        for result in run.results
    )
    return replace(run, results=results).rescore(routing_accuracy)


def with_references(
    examples: pd.DataFrame, solver: Solver, *, progress: bool | Progress = True
) -> pd.DataFrame:
    """`examples` with `solver`'s answers as `gold_reference`. It warns of rows left out for want of one.

    Where a row has a `target`, an answer that came by another route is no reference.
    """
    require_columns(examples, "examples", "input")
    run = evaluate(solver, examples, lambda answer, row: 0.0, progress=progress).whole()
    table = examples.assign(**{REFERENCE: list(map(_reference, run.answers, rows_of(examples)))})
    kept = table[table[REFERENCE] != ""]
    if len(kept) < len(table):
        warnings.warn(
            f"Left out {len(table) - len(kept):,} of {len(table):,} rows, whose reference was cut short, "
            "empty or wrongly routed. Raise max_tokens, or use a stronger model.",
            stacklevel=2,
        )
    return kept


def _reference(answer: Answer | None, row: Item) -> str:
    if answer is None:
        return ""
    has_routes = route_of(answer) is not None and cell_text(row.get("target")).strip()
    return "" if has_routes and not routing_accuracy(answer, row) else cell_text(answer.value).strip()
