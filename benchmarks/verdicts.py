"""How often two equal solvers get a verdict, and how often a real gain does. It needs no model.

python -m benchmarks.verdicts
"""

from collections.abc import Callable

import numpy as np

from workbench.evaluation import stats, units

Draw = Callable[[np.random.Generator], tuple[stats.Scores, stats.Scores]]


def right_or_wrong(copies: int, alike: bool = True, gain: float = 0.0, items: int = 50) -> Draw:
    """Two solvers that get 60% right, the second with a `gain`. Unless `alike`, each copy is drawn anew."""
    numbers = np.repeat(np.arange(items), copies)

    def scores(random: np.random.Generator, skill: float) -> stats.Scores:
        chances = 1.0 * (random.random(items) < skill) if alike else random.beta(skill, 1 - skill, items)
        return units.by_item(1.0 * (random.random(len(numbers)) < chances[numbers]), numbers)

    return lambda random: (scores(random, 0.6), scores(random, 0.6 + gain))


def graded(items: int) -> Draw:
    """Two equal solvers with scores like F1's: many are 0 or 1, and the rest lie between."""

    def draw(random: np.random.Generator) -> tuple[stats.Scores, stats.Scores]:
        a, b = np.clip(random.random(items) + random.normal(0, 0.3, (2, items)), 0, 1)
        return a, b

    return draw


def verdict_rate(draw: Draw, trials: int) -> float:
    random = np.random.default_rng(0)
    return sum(stats.paired(*draw(random))[1] < stats.ALPHA for _ in range(trials)) / trials


EQUAL = {
    **{f"right or wrong, 50 items, {n} of each": right_or_wrong(n) for n in (1, 3, 10)},
    **{f"the same, {n} of each that may disagree": right_or_wrong(n, alike=False) for n in (3, 10)},
    **{f"graded, {n} items": graded(n) for n in (10, 20, 50)},
}

if __name__ == "__main__":
    for case, equal in EQUAL.items():
        print(f"Equal solvers, {case}: {verdict_rate(equal, 4000):.1%}")
    print(f"A gain of 20 points, 100 items: {verdict_rate(right_or_wrong(1, gain=0.2, items=100), 4000):.1%}")
