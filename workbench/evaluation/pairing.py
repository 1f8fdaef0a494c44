"""Two runs row by row: which rows are the same, and the paired test on those."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.evaluation import breakdowns, stats, tallies, units
from workbench.evaluation.result import Result
from workbench.evaluation.run import Run
from workbench.items import cell_text, item_numbers, rows_of

TESTED = ["score_a", "score_b", "difference", "low", "high", "p_value"]


def _positions(run: Run, columns: Sequence[str]) -> dict[object, int]:
    """Each row by its content. Repeats pair off in order."""
    seen: Counter[tuple[str, ...]] = Counter()
    positions: dict[object, int] = {}
    for position, row in enumerate(rows_of(run.examples[list(columns)])):
        content = tuple(map(cell_text, row.values()))
        positions[content, seen[content]] = position
        seen[content] += 1
    return positions


def _shared(a: Run, b: Run, columns: Sequence[str]) -> list[tuple[int, int]]:
    in_b = _positions(b, columns)
    return [(i, in_b[key]) for key, i in _positions(a, columns).items() if key in in_b]


def matched(a: Run, b: Run) -> tuple[list[tuple[int, int]], list[str]]:
    """The positions of the items that both runs have, and what a reader should know about that."""
    columns = [name for name in a.examples.columns if name in b.examples.columns]
    if shared := _shared(a, b, columns):
        return shared, []
    shown = [name for name in (*common_fields(a, b), "target") if name in columns]
    if set(shown) - {"input", "target"} and (shared := _shared(a, b, shown)):
        return shared, [f"Other columns differ, so items are paired by {', '.join(map(str, shown))} alone."]
    # A column that the prompt shows may be the thing changed.
    shared = _shared(a, b, [name for name in ("input", "target") if name in columns])
    return shared, ["Other columns differ, so items are paired by input and target alone."]


def common_fields(a: Run, b: Run) -> list[str]:
    """Rows that either solver saw alike got alike answers from it, so they are one piece of evidence."""
    return [name for name in a.fields if name in b.fields] or ["input"]


def aligned(a: Run, b: Run) -> tuple[Run, Run]:
    """Both runs, cut to the rows that both have scored, in one order, and with one idea of an item."""
    scored = [(i, j) for i, j in matched(a, b)[0] if None not in (a.results[i].score, b.results[j].score)]
    left, right = a.take([i for i, _ in scored]), b.take([j for _, j in scored])
    fields = tuple(common_fields(a, b))
    return replace(left, fields=fields), replace(right, examples=left.examples, fields=fields)


def _answers(table: pd.DataFrame) -> NDArray[np.object_]:
    """Each row's answer or, where it has none, its status."""
    return np.where(table["status"] == "ok", table["answer"], [f"({status})" for status in table["status"]])


def changes(a: Run, b: Run) -> pd.DataFrame:
    """The first row of each item of `aligned` runs, with both answers and the mean score of its copies."""
    left, right = a.table, b.table
    numbers = item_numbers(a.examples, a.fields)
    firsts = np.unique(numbers, return_index=True)[1]
    before, after = (units.by_item(table["score"].to_numpy(float), numbers) for table in (left, right))
    answers = {"answer_a": _answers(left.iloc[firsts]), "answer_b": _answers(right.iloc[firsts])}
    items = left.iloc[firsts][[name for name in ("input", "target") if name in left]]
    return items.assign(**answers, score_a=before, score_b=after, change=after - before)


class Test(NamedTuple):
    difference: float
    interval: stats.Interval
    p_value: float


def tested(a: Run, b: Run) -> Test:
    """The paired test of `aligned` runs."""
    if a.items and b.items and (measure := tallies.WHOLE_RUN.get(a.metric)):
        names = tallies.wanted_names(a.label_tallies)
        found = tallies.paired(a.label_tallies, b.label_tallies, names, measure, prior=1 / len(names))
        difference, low, high, p_value = map(float, found)
        return Test(difference, (low, high), p_value)
    numbers = item_numbers(a.examples, a.fields)
    before, after = (
        units.by_item(np.array([r.score for r in run.results], float), numbers) for run in (a, b)
    )
    return Test(float((after - before).mean()) if len(a) else np.nan, *stats.paired(before, after))


def outcome_of(difference: float, p_value: float) -> str:
    return "cannot tell" if p_value >= stats.ALPHA else "better" if difference > 0 else "worse"


def with_outcomes(table: pd.DataFrame) -> pd.DataFrame:
    """A table of tests, with its p-values corrected for their number, and their outcomes."""
    p_values = stats.holm(table["p_value"].tolist())
    return table.assign(p_value=p_values, outcome=list(map(outcome_of, table["difference"], p_values)))


def by_name(a: Sequence[tallies.Tally], b: Sequence[tallies.Tally], what: str) -> pd.DataFrame:
    """A row for each label or field, and each of precision, recall and F1."""
    names, tables = breakdowns.names_in([*a, *b]), {}
    for title, measure in tallies.BY_LABEL.items():
        scores = [measure(tallies.totals(side, names)) for side in (a, b)]
        columns = [*scores, *tallies.paired(a, b, names, measure, prior=0.5)]
        table = pd.DataFrame(dict(zip(TESTED, columns, strict=True)), pd.Index(names, name=what))
        tables[title] = with_outcomes(table)
    return pd.concat(tables, names=["measure"]).swaplevel().loc[names]


def side_by_side(runs: Sequence[Run]) -> list[list[Result | None]]:
    """For each row of the first run, its result in every run. Rows are matched as `compare` matches them."""
    first, rows = runs[0], list[list[Result | None]]([result] for result in runs[0].results)
    for run in runs[1:]:
        shared = dict(matched(first, run)[0])
        for position, row in enumerate(rows):
            row.append(run.results[shared[position]] if position in shared else None)
    return rows


def differ(results: Sequence[Result | None]) -> bool:
    """Whether a row of `side_by_side` holds more than one answer or outcome."""
    return len({result and (result.said, result.outcome) for result in results}) > 1
