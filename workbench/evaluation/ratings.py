"""A person's ratings: how far a judge agrees with them, and its score corrected by them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.evaluation import stats, units
from workbench.evaluation.run import Run
from workbench.items import item_numbers

FEWEST_RATINGS = 20
TO_RATE = 30

Ratings = Iterable[bool | None]
"""For each row of a run: True (good), False (bad) or None. A Series may hold only the rated rows."""


@dataclass(frozen=True, repr=False)
class Agreement:
    """The items that both a metric and a person judged, counted by what each of them said."""

    both_good: int
    both_bad: int
    too_lenient: int
    too_strict: int

    @property
    def items(self) -> int:
        return self.both_good + self.both_bad + self.too_lenient + self.too_strict

    @property
    def share(self) -> float:
        """The share of the rated items on which the judge agrees with the person."""
        return (self.both_good + self.both_bad) / self.items if self.items else math.nan

    @property
    def interval(self) -> stats.Interval:
        """The 95% interval of `share`."""
        return stats.wilson(self.both_good + self.both_bad, self.items) if self.items else (math.nan,) * 2

    @cached_property
    def kappa(self) -> float:
        """Cohen's: 1 for full agreement, and 0 for what chance gives, or a judge that always says the same.

        >>> round(Agreement(20, 15, 10, 5).kappa, 2), Agreement(9, 0, 1, 0).kappa
        (0.4, 0.0)
        """
        if self.items in (self.both_good, self.both_bad):  # with one verdict alone, chance agrees too
            return math.nan
        from sklearn.metrics import cohen_kappa_score

        counts = self.both_good, self.both_bad, self.too_lenient, self.too_strict
        return float(cohen_kappa_score([1, 0, 1, 0], [1, 0, 0, 1], sample_weight=counts))

    def __repr__(self) -> str:
        if not self.items:
            return "No answer has both a verdict and a rating yet."
        low, high = self.interval
        kappa = "" if math.isnan(self.kappa) else f"; kappa {self.kappa:.2f}, where 0 is chance"
        few = f" Rate at least {FEWEST_RATINGS}, good and bad, before you trust this."
        return (
            f"The judge agrees on {self.both_good + self.both_bad:,} of {self.items:,} rated answers "
            f"({self.share:.0%}, 95% interval {low:.0%} to {high:.0%}{kappa}). "
            f"It passed {self.too_lenient:,} rated bad, and failed {self.too_strict:,} rated good."
        ) + few * (self.items < FEWEST_RATINGS or math.isnan(self.kappa))


def _by_row(run: Run, ratings: Ratings) -> list[bool | None]:
    given = list(ratings)
    if (
        isinstance(ratings, pd.Series)
        and len(given) < len(run)
        and list(ratings.index) == [*range(len(given))]
    ):
        raise SetupError(
            "These ratings are numbered from 0, so it is unclear which rows they are for. Give them the "
            "sample's index, as in pd.Series(ratings, sample.index), or one for each row, None where unrated."
        )
    if isinstance(ratings, pd.Series) and run.examples.index.is_unique and ratings.index.is_unique:
        given = (
            list(ratings.reindex(run.examples.index))
            if ratings.index.isin(run.examples.index).all()
            else given
        )
    if len(given) != len(run):
        raise SetupError(
            f"There are {len(given):,} ratings for {len(run):,} rows. Give one for each, None where unrated."
        )
    if not run.in_percent or run.metric is None:
        raise SetupError("Ratings need scores that are 0 or 1. Use run.rescore(wb.judge(model, rubric)).")
    return list(map(_rating, given))


def _rating(cell: object) -> bool | None:
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if not isinstance(cell, int | float | np.generic) or cell not in (0, 1):
        raise SetupError(f"{cell!r:.60} is not a rating. Give True (good), False (bad) or None.")
    return bool(cell)


def agreement(run: Run, ratings: Ratings) -> Agreement:
    """How far `run`'s verdicts match `ratings`: for each row, True (good), False (bad) or None.

    A Series may hold only the rated rows, under the table's index.
    """
    found = Counter(
        (bool(result.score), rating)
        for result, rating in zip(run.results, _by_row(run, ratings), strict=True)
        if result.status == "ok" and result.score is not None
    )
    return Agreement(found[True, True], found[False, False], found[True, False], found[False, True])


def drawn(run: Run, seed: int = 0) -> list[int]:
    """The position of each item's first row, in a random order that depends on the rows alone."""
    firsts = np.unique(item_numbers(run.examples, run.fields))
    return list(map(int, np.random.default_rng(seed).permutation(firsts)))


def to_rate(run: Run, items: int = TO_RATE, *, seed: int = 0) -> pd.DataFrame:
    """A random sample of the run's rows, with their answers and without the judge's verdicts.

    A larger sample begins with the smaller one.
    """
    sample = run.take(drawn(run, seed)[: check_count("items", items)])
    return sample.examples.rename(columns={"answer": "answer (data)"}).assign(
        answer=[result.said for result in sample.results]
    )


@dataclass(frozen=True, repr=False)
class Corrected:
    """The share of answers that the person would rate good. `judged` is the judge's own score."""

    score: float
    interval: stats.Interval
    judged: float
    rated: int

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Corrected by {self.rated:,} ratings: {self.score:.1%} (95% interval {low:.1%} to {high:.1%}). "
            f"The judge alone said {self.judged:.1%}."
        )


def prediction_powered(
    ratings: stats.Scores, judged: stats.Scores, unrated: stats.Scores
) -> tuple[float, stats.Interval]:
    """The ratings' mean, moved by as much as the judge finds the unrated items better than the rated."""
    from scipy.special import stdtrit

    count = len(ratings)
    if not len(unrated) or not (spread := np.concatenate([judged, unrated]).var(ddof=1)):
        return float(ratings.mean()), stats.wilson(float(ratings.sum()), count)
    trust = np.clip(np.cov(ratings, judged)[0, 1] / ((1 + count / len(unrated)) * spread), 0, 1)
    score = float(np.clip(ratings.mean() + trust * (unrated.mean() - judged.mean()), 0, 1))
    # An imagined error each way keeps the interval honest where the sample shows few, or none.
    errors = np.append(ratings - trust * judged, [1.0, -trust])
    variance = errors.var(ddof=1) / count + trust**2 * spread / len(unrated)
    half = float(stdtrit(count - 1, 1 - stats.ALPHA / 2)) * math.sqrt(variance)
    return score, (max(0.0, score - half), min(1.0, score + half))


def corrected(run: Run, ratings: Ratings) -> Corrected:
    """A judged run's score, corrected for the judge's errors: prediction-powered inference.

    The rated rows must be a random sample, as `to_rate` draws one. Rows that were picked by eye are not.
    """
    given = np.array(_by_row(run.whole(), ratings), float)
    scores = np.array([result.score for result in run.results], float)
    numbers = item_numbers(run.examples, run.fields)
    rated = ~np.isnan(given) & ~np.isnan(scores)
    unrated = ~np.isin(numbers, numbers[rated]) & ~np.isnan(scores)
    people, judged = (units.by_item(values[rated], numbers[rated]) for values in (given, scores))
    if len(people) < min(FEWEST_RATINGS, run.items) or len(people) < 2:
        raise SetupError(
            f"Only {len(people):,} items are rated, and this needs {FEWEST_RATINGS}. Rate wb.to_rate(run)."
        )
    score, interval = prediction_powered(people, judged, units.by_item(scores[unrated], numbers[unrated]))
    return Corrected(score, interval, run.score, len(people))
