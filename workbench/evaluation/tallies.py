"""Precision and recall by label or field, the measures over a whole run, and their intervals and test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from workbench.evaluation import stats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Tally = tuple[tuple[str, float, float, float], ...]
"""What one item adds to some labels: a name, and how many were right, were given and were wanted."""
Totals = NDArray[np.float64]
"""Its last two axes are the labels, and those three counts."""
Measure = Callable[[Totals], stats.Scores]

DRAWS = 2000
RIGHT, MISSED, INVENTED, NOTHING = (1, 1, 1), (0, 0, 1), (0, 1, 0), (0, 0, 0)


def _share(part: stats.Scores, whole: stats.Scores) -> stats.Scores:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 1e-9)


def precision(totals: Totals) -> stats.Scores:
    return _share(totals[..., 0], totals[..., 1])


def recall(totals: Totals) -> stats.Scores:
    return _share(totals[..., 0], totals[..., 2])


def f1(totals: Totals) -> stats.Scores:
    return _share(2 * totals[..., 0], totals[..., 1] + totals[..., 2])


BY_LABEL: dict[str, Measure] = {"precision": precision, "recall": recall, "f1": f1}
WHOLE_RUN: dict[str | None, Measure] = {
    "macro_f1": lambda totals: f1(totals).mean(axis=-1),
    "balanced_accuracy": lambda totals: recall(totals).mean(axis=-1),
}


def by_item(rows: Sequence[Tally], numbers: Iterable[int]) -> list[Tally]:
    """The mean tally of each item's copies."""
    copies: dict[int, list[Tally]] = defaultdict(list)
    for number, tally in zip(numbers, rows, strict=True):
        copies[number].append(tally)
    return [
        tuple((name, a / len(same), b / len(same), c / len(same)) for row in same for name, a, b, c in row)
        for same in copies.values()
    ]


def wanted_names(items: Iterable[Tally]) -> list[str]:
    return sorted({name for item in items for name, _, _, wanted in item if wanted})


def _matrix(items: Sequence[Tally], names: Sequence[str]) -> "csr_array":
    """A row for each item, and three columns for each of `names`. Other names are left out."""
    from scipy.sparse import csr_array

    place = {name: 3 * at for at, name in enumerate(names)}
    cells = [
        (count, row, place[name] + column)
        for row, item in enumerate(items)
        for name, *counts in item
        if name in place
        for column, count in enumerate(counts)
    ]
    counts, rows, columns = np.array(cells, float).reshape(-1, 3).T
    return csr_array((counts, (rows.astype(int), columns.astype(int))), (len(items), 3 * len(names)))


def _summed(weights: stats.Scores, items: Sequence[Tally], names: Sequence[str]) -> Totals:
    return np.asarray(weights @ _matrix(items, names)).reshape(*weights.shape[:-1], len(names), 3)


def totals(items: Sequence[Tally], names: Sequence[str]) -> Totals:
    return _summed(np.ones(len(items)), items, names)


def _reweighted(sides: Sequence[Sequence[Tally]], names: Sequence[str], prior: float) -> list[Totals]:
    """Each side's totals under random weights for the items: Rubin's bootstrap.

    Imagined items of weight `prior` stand for the outcomes not yet seen, so a flawless label has a doubt too.
    """
    kinds: list[tuple[tuple[int, int, int], ...]] = [(RIGHT,), (MISSED,), (INVENTED,)]
    if len(sides) == 2:
        kinds = [(RIGHT, MISSED), (MISSED, RIGHT), (INVENTED, NOTHING), (NOTHING, INVENTED)]
    weights: dict[tuple[Tally, ...], float] = defaultdict(float, Counter(zip(*sides, strict=True)))
    for name in names:
        for kind in kinds:
            weights[tuple(((name, *counts),) for counts in kind)] += prior
    alike = sorted(weights)
    drawn = np.random.default_rng(0).gamma([weights[each] for each in alike], size=(DRAWS, len(alike)))
    return [_summed(drawn, side, names) for side in zip(*alike, strict=True)]


def _around(value: stats.Scores, drawn: stats.Scores) -> tuple[stats.Scores, stats.Scores]:
    low, high = np.quantile(drawn, [stats.ALPHA / 2, 1 - stats.ALPHA / 2], axis=0)
    return np.minimum(low, value), np.maximum(high, value)


def score(items: Sequence[Tally], measure: Measure) -> float:
    """`measure`, over the labels that some target has.

    >>> right, missed = (("ok", 1, 1, 1),), (("ok", 0, 1, 0), ("fraud", 0, 0, 1))
    >>> score([right] * 9 + [missed], WHOLE_RUN["balanced_accuracy"])
    0.5
    """
    return float(measure(totals(items, wanted_names(items))))


def interval(items: Sequence[Tally], measure: Measure) -> stats.Interval:
    names = wanted_names(items)
    [drawn] = _reweighted([items], names, 1 / len(names))
    low, high = _around(measure(totals(items, names)), measure(drawn))
    return float(low), float(high)


def paired(
    a: Sequence[Tally], b: Sequence[Tally], names: Sequence[str], measure: Measure, prior: float
) -> tuple[stats.Scores, stats.Scores, stats.Scores, stats.Scores]:
    """The difference `b - a`, the ends of its interval, and its p-value.

    If two solvers are equal, then swapping their answers on any items gives a difference just as likely.
    """
    before, after = totals(a, names), totals(b, names)
    difference = measure(after) - measure(before)
    drawn_a, drawn_b = _reweighted([a, b], names, prior)
    changed = Counter(pair for pair in zip(a, b, strict=True) if pair[0] != pair[1])
    alike = sorted(changed)
    counts = np.array([changed[pair] for pair in alike], int)
    swaps = np.random.default_rng(0).binomial(counts, 0.5, (DRAWS, len(alike))).astype(float)
    from_a, from_b = (_summed(swaps, [pair[side] for pair in alike], names) for side in (0, 1))
    by_chance = measure(after - from_b + from_a) - measure(before - from_a + from_b)
    as_large = (abs(by_chance) >= abs(difference) - 1e-12).sum(axis=0)
    return difference, *_around(difference, measure(drawn_b) - measure(drawn_a)), (as_large + 1) / (DRAWS + 1)
