"""How often equal solvers get a verdict, a gain does, and an interval holds the truth.

python -m benchmarks.verdicts
"""

from collections.abc import Callable

import numpy as np

from workbench.evaluation import stats, tallies, units
from workbench.evaluation.ratings import prediction_powered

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


def tally(target: int, answer: int) -> tallies.Tally:
    if answer == target:
        return ((str(target), *tallies.RIGHT),)
    return (str(target), *tallies.MISSED), (str(answer), *tallies.INVENTED)


def macro_f1_rate(shares: list[float], items: int, trials: int, leaning: bool = False) -> float:
    """Both solvers know 60% of the labels, and guess the rest. If `leaning`, each guesses one of its own."""
    random, labels, verdicts = np.random.default_rng(0), len(shares), 0
    for _ in range(trials):
        targets = random.choice(labels, items, p=shares)
        guesses = [[0], [1]] if leaning else random.integers(labels, size=(2, items))
        answers = np.where(random.random((2, items)) < 0.6, targets, guesses)
        a, b = (list(map(tally, targets, side)) for side in answers)
        names = tallies.wanted_names(a)
        *_, p_value = tallies.paired(a, b, names, tallies.WHOLE_RUN["macro_f1"], prior=1 / len(names))
        verdicts += bool(p_value < stats.ALPHA)
    return verdicts / trials


def coverage(truth: float, rated: int, trials: int, items: int = 300) -> tuple[float, float]:
    """How often the corrected interval holds the `truth`, and how often the judge's own does.

    The judge fails one good answer in fifty, and passes enough bad ones to be 20 points too kind.
    """
    random, intervals = np.random.default_rng(0), []
    lenience = (truth + 0.2 - 0.98 * truth) / (1 - truth)
    for _ in range(trials):
        good = 1.0 * (random.random(items) < truth)
        judged = 1.0 * (random.random(items) < np.where(good, 0.98, lenience))
        _, interval = prediction_powered(good[:rated], judged[:rated], judged[rated:])
        intervals.append([interval, stats.wilson(judged.sum(), items)])
    low, high = np.transpose(intervals)
    corrected, alone = ((low <= truth) & (truth <= high)).mean(axis=1)
    return corrected, alone


MACRO_F1 = {
    "3 even labels, 50 items": {"shares": [1 / 3] * 3, "items": 50},
    "5% of one label, 200 items": {"shares": [0.95, 0.05], "items": 200},
    "6 uneven labels, 100 items": {"shares": [0.5, 0.2, 0.1, 0.1, 0.05, 0.05], "items": 100},
    "2 labels, opposite leanings, 100 items": {"shares": [0.5, 0.5], "items": 100, "leaning": True},
}
RATED = [(truth, rated) for truth in (0.3, 0.6, 0.75) for rated in (30, 100)]
EQUAL = {
    **{f"right or wrong, 50 items, {n} of each": right_or_wrong(n) for n in (1, 3, 10)},
    **{f"the same, {n} of each that may disagree": right_or_wrong(n, alike=False) for n in (3, 10)},
    **{f"graded, {n} items": graded(n) for n in (10, 20, 50)},
}

if __name__ == "__main__":
    for case, equal in EQUAL.items():
        print(f"Equal solvers, {case}: {verdict_rate(equal, 4000):.1%}")
    print(f"A gain of 20 points, 100 items: {verdict_rate(right_or_wrong(1, gain=0.2, items=100), 4000):.1%}")
    for case, options in MACRO_F1.items():
        print(f"Equal solvers by macro-F1, {case}: {macro_f1_rate(**options, trials=2000):.1%}")
    for truth, rated in RATED:
        corrected, alone = coverage(truth, rated, 4000)
        print(f"Truth {truth:.0%}, {rated} rated: covered {corrected:.1%}; by the judge alone, {alone:.1%}")
