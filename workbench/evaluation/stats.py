"""95% intervals and paired tests, as pure functions of per-item scores."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]
Interval = tuple[float, float]

ALPHA = 0.05
Z = 1.959963984540054
FLIPS = 10_000
EXACT_UP_TO, DRAWN_UP_TO = 14, 400
"""The changed items up to which every pattern of signs is tried, and up to which `FLIPS` are drawn."""


def is_binary(scores: Scores) -> bool:
    return bool(np.isin(scores, (0, 1)).all())


def entropy(probs: Iterable[float]) -> float:
    """In nats. The sum is exact, so that the same shares in any order tie.

    >>> round(entropy([0.5, 0.5]), 4), entropy([1.0, 0.0])
    (0.6931, 0.0)
    """
    return -math.fsum(p * math.log(p) for p in probs if p > 0) + 0.0


def wilson(right: float, count: float) -> Interval:
    """The score interval for a proportion. Unlike the usual ±, it holds up near 0 and 1.

    `right` is a fraction where an item's copies disagree, which scipy's interval does not take.

    >>> [round(end, 4) for end in wilson(8, 10)]
    [0.4902, 0.9433]
    """
    centre = (right + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(right * (count - right) / count + Z**2 / 4) / (count + Z**2)
    return (0.0 if right == 0 else centre - half), (1.0 if right == count else centre + half)


def interval(scores: Scores) -> Interval:
    """Wilson's for right-or-wrong scores, and Student's t for graded ones."""
    if not (count := len(scores)):
        return math.nan, math.nan
    if is_binary(scores):
        return wilson(int(scores.sum()), count)
    mean, bounded = float(scores.mean()), bool(scores.min() >= 0 and scores.max() <= 1)
    if scores.min() == scores.max():  # Wilson's bounds the share of items that would score otherwise
        alike = wilson(count, count)[0] if bounded else 1.0
        return mean * alike, mean * alike + 1 - alike
    from scipy.special import stdtrit

    half = float(stdtrit(count - 1, 1 - ALPHA / 2) * scores.std(ddof=1)) / math.sqrt(count)
    return (max(0.0, mean - half), min(1.0, mean + half)) if bounded else (mean - half, mean + half)


def sign_test(fixed: int, broken: int) -> float:
    """The exact two-sided p-value (McNemar's): each item that flipped is a fair coin if nothing changed.

    >>> round(sign_test(3, 1), 4)
    0.625
    """
    from scipy.stats import binomtest

    return float(binomtest(fixed, fixed + broken).pvalue) if fixed + broken else 1.0


def paired(a: Scores, b: Scores) -> tuple[Interval, float]:
    """The interval for the mean of `b - a`, and the p-value for there being no difference."""
    change = b - a
    if is_binary(a) and is_binary(b):
        fixed, broken = int((change > 0).sum()), int((change < 0).sum())
        # One imagined flip each way keeps the interval honest where few items, or none, flipped.
        count = len(change) + 2
        centre = (fixed - broken) / count
        half = Z * math.sqrt(((fixed + broken + 2) / count - centre**2) / count)
        return (max(-1.0, centre - half), min(1.0, centre + half)), sign_test(fixed, broken)
    (low, high), p_value = sign_flip(np.where(np.isclose(a, b, rtol=1e-12, atol=0), 0.0, change))
    widest = max(1.0, float(np.ptp([a, b])))  # under six items, the test rules out no difference
    return (max(low, -widest), min(high, widest)), p_value


def sign_flip(change: Scores) -> tuple[Interval, float]:
    """Fisher's test: if two solvers are equal, each item's change was as likely to have the other sign.

    Flipping some signs makes the total no smaller just where their mean is not above 0. So the means of
    subsets give both the p-value and the differences that the test would accept (Hartigan 1969).

    >>> sign_flip(np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6]))
    ((0.1, 0.6), 0.03125)
    """
    changed = change[change != 0]
    if not len(changed):
        return (0.0, 0.0), 1.0
    if len(changed) > DRAWN_UP_TO:
        return _sign_flip_limit(change)
    changed = changed[np.lexsort((changed * changed.sum(), abs(changed)))]  # so that no order matters
    subsets, sizes = _subsets(len(changed), len(change) - len(changed))
    sums = subsets @ changed
    sums[abs(sums) < 1e-10 * abs(changed).max()] = 0
    means = np.sort(sums[sizes > 0] / sizes[sizes > 0])
    empty = len(sizes) - len(means)  # flipping nothing counts against any difference
    p_value = 2 * (empty + min((means <= 0).sum(), (means >= 0).sum())) / len(sizes)
    rank = math.ceil(ALPHA / 2 * len(sizes)) - empty
    ends = (float(means[rank - 1]), float(means[-rank])) if rank > 0 else (-math.inf, math.inf)
    return ends, float(min(1.0, p_value))


@lru_cache(maxsize=8)
def _subsets(changed: int, unchanged: int) -> tuple[NDArray[np.bool_], NDArray[np.int_]]:
    """Which changed items each subset holds, and its size with the unchanged ones. The first is empty."""
    random = np.random.default_rng(0)
    if changed <= EXACT_UP_TO:
        subsets = (np.arange(2**EXACT_UP_TO)[:, None] >> np.arange(changed)) % 2 == 1
    else:
        subsets = random.integers(2, size=(FLIPS, changed), dtype=bool)
    sizes = subsets.sum(axis=1) + random.binomial(unchanged, 0.5, len(subsets))
    subsets[0], sizes[0] = False, 0
    return subsets, sizes


def _sign_flip_limit(change: Scores) -> tuple[Interval, float]:
    """With hundreds of changes, the total under random signs is as good as normal."""
    count, mean = len(change), float(change.mean())
    half = Z * math.sqrt(float(change.var()) / (count - Z**2))
    return (mean - half, mean + half), math.erfc(abs(change.sum()) / math.sqrt(2 * (change**2).sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false verdict among them all stays at 5%.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    adjusted, highest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[position]))
        adjusted[position] = highest
    return adjusted
