"""A run's rows taken apart: by label, by field, by a column, and by how sure the solver was."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.answers.records import record_in
from workbench.answers.tags import tags_in
from workbench.datasets.provenance import under_own_name
from workbench.errors import SetupError
from workbench.evaluation import metrics, stats, tallies
from workbench.evaluation.result import Result
from workbench.evaluation.tallies import Tally
from workbench.items import Row
from workbench.solvers import Answer

MOST_LABELS, MOST_GROUPS = 1000, 200
BLANK = "(blank)"


class Spelling(dict[str, str]):
    """Writes each label as it was first seen, whatever its letter case later."""

    def of(self, value: Any) -> str:
        return self.setdefault(metrics.label_key(value), metrics.label_text(value))


def _value(result: Result) -> Any:
    return result.answer.value if result.answer and result.answer.status == "ok" else None


def confusion_rows(targets: Iterable[Any], results: Sequence[Result]) -> dict[tuple[str, str], list[int]]:
    spelling, cells = Spelling(), dict[tuple[str, str], list[int]]()
    for position, (target, result) in enumerate(zip(list(map(spelling.of, targets)), results, strict=True)):
        if result.answer and target:
            given = spelling.of(result.answer.value) if result.status == "ok" else f"({result.status})"
            cells.setdefault((target, given), []).append(position)
    return cells


def confusion(cells: dict[tuple[str, str], list[int]]) -> pd.DataFrame:
    rows = sorted({target for target, _ in cells})
    columns = rows + sorted({given for _, given in cells} - set(rows))
    if len(columns) > MOST_LABELS:
        raise SetupError(
            f"This run has {len(columns):,} different answers. A confusion matrix is for labels."
        )
    return pd.DataFrame(
        [[len(cells.get((target, given), ())) for given in columns] for target in rows],
        pd.Index(rows, dtype="object", name="target"),
        pd.Index(columns, dtype="object", name="answer"),
    )


def label_tallies(rows: Sequence[Row], results: Sequence[Result], metric: str | None) -> list[Tally]:
    """What each row adds to each label or tag. An answer that is accepted counts as the target."""
    spelling, found = Spelling(), list[Tally]()
    are_tags = metric == "tags" or any(isinstance(_value(result), list) for result in results)

    def labels(cell: Any) -> set[str]:
        return set(map(spelling.of, tags_in(cell) if are_tags else [cell])) - {""}

    for row, wanted, result in zip(rows, [labels(row["target"]) for row in rows], results, strict=True):
        value = _value(result)
        accepted = result.score == 1 and metric in metrics.METRICS
        is_right = not are_tags and value is not None and (accepted or metrics.label(Answer(value), row))
        given = wanted if is_right else labels(value)
        marks = ((name, name in given, name in wanted) for name in sorted(given | wanted))
        found.append(tuple((name, float(g and w), float(g), float(w)) for name, g, w in marks))
    return found


def field_tallies(rows: Sequence[Row], results: Sequence[Result]) -> list[Tally]:
    """What each row adds to each field. The values in a list count one by one."""

    def tally(row: Row, result: Result) -> Tally:
        cells = metrics.field_cells(record_in(_value(result)), metrics.wanted_record(row), result.answer)
        counts = ((c.field, c.outcome == "right", c.given is not None, c.wanted is not None) for c in cells)
        return tuple(sorted((name, float(r), float(g), float(w)) for name, r, g, w in counts))

    return list(map(tally, rows, results))


def names_in(items: Iterable[Tally]) -> list[str]:
    if len(names := sorted({name for item in items for name, *_ in item})) > MOST_LABELS:
        raise SetupError(f"There are {len(names):,} labels or fields, and the limit is {MOST_LABELS:,}.")
    return names


def rates(items: Sequence[Tally], what: str) -> pd.DataFrame:
    """Precision and recall for each name, with Wilson's intervals. They are NaN where nothing was counted."""

    def share(right: float, count: float) -> tuple[float, float, float]:
        return (right / count, *stats.wilson(right, count)) if count else (np.nan,) * 3

    names = names_in(items)
    rows = [
        (wanted, given, *share(right, given), *share(right, wanted), 2 * right / (given + wanted))
        for right, given, wanted in tallies.totals(items, names).round(9)
    ]
    shares = [f"{name}{end}" for name in ("precision", "recall") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, pd.Index(names, name=what), ["wanted", "given", *shares, "f1"])


def groups(examples: pd.DataFrame, column: str) -> dict[str, list[int]]:
    """The positions of the rows with each value of `column`, the commonest first."""
    examples, spelling = under_own_name(examples, [column]), Spelling()
    if column not in examples:
        raise SetupError(f"No column {column!r}. Choose from: {', '.join(map(str, examples.columns))}.")
    values = [spelling.of(cell) or BLANK for cell in examples[column]]
    found: dict[str, list[int]] = {value: [] for value, _ in Counter(values).most_common()}
    if len(found) > MOST_GROUPS:
        raise SetupError(
            f"The column {column!r} has {len(found):,} values, and the limit is {MOST_GROUPS}. "
            "Put them into groups first, as pandas.cut does."
        )
    for position, value in enumerate(values):
        found[value].append(position)
    return found


def coverage(rows: Sequence[Row], results: Sequence[Result], numbers: Sequence[int]) -> pd.DataFrame:
    """For each threshold, the share of items that would be answered, and how many of those would be right."""
    copies, sure = Counter(numbers), []
    for row, result, number in zip(rows, results, numbers, strict=True):
        if result.answer and (probs := result.answer.probs):
            best = max(probs, key=probs.__getitem__)
            sure.append((probs[best], 1 / copies[number], metrics.label(Answer(best), row) / copies[number]))
    if not sure:
        raise SetupError("No answer has probabilities. Use wb.classify, with a model that gives them.")
    table = pd.DataFrame(sure, columns=["threshold", "items", "right"])
    table = table.groupby("threshold").sum()[::-1].cumsum().round(9).reset_index()
    low, high = zip(*map(stats.wilson, table["right"], table["items"]), strict=True)
    shares = {"coverage": table["items"] / len(copies), "accuracy": table["right"] / table["items"]}
    return table[["threshold", "items"]].assign(**shares, low=low, high=high)
