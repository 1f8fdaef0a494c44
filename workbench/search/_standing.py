"""A search by a measure over whole runs, such as macro-F1, which is no mean of the rows' scores."""

from collections import Counter
from collections.abc import Sequence

from workbench.evaluation import breakdowns, tallies
from workbench.evaluation.metrics import label_key
from workbench.evaluation.result import Result
from workbench.items import Row


def in_turn(rows: Sequence[Row]) -> list[Row]:
    """One row of each label, and then another, so that a short race meets the rare labels too.

    >>> [row["target"] for row in in_turn([{"target": label} for label in "aaabcb"])]
    ['a', 'b', 'c', 'a', 'b', 'a']
    """
    seen: Counter[str] = Counter()

    def turn(row: Row) -> int:
        seen[label_key(row["target"])] += 1
        return seen[label_key(row["target"])]

    return sorted(rows, key=turn)


def weights(rows: Sequence[Row], overall: Counter[str], evenness: float = 0) -> list[float]:
    """For each row, what makes its label as common as `overall` or, with an `evenness` of 1, as any other.

    >>> weights([{"target": "a"}, {"target": "b"}], Counter(a=3, b=1))
    [1.5, 0.5]
    """
    keys = [label_key(row["target"]) for row in rows]
    here = Counter(keys)
    wanted = {key: overall[key] ** (1 - evenness) for key in here}
    return [wanted[key] / sum(wanted.values()) * len(rows) / here[key] for key in keys]


def weighted_tallies(
    rows: Sequence[Row], results: Sequence[Result], overall: Counter[str]
) -> list[tallies.Tally]:
    found = breakdowns.label_tallies(rows, results, None)
    return [
        tuple((name, weight * right, weight * given, weight * wanted) for name, right, given, wanted in tally)
        for tally, weight in zip(found, weights(rows, overall), strict=True)
    ]
