"""Candidates race on the same rows, in the same order, and a board shows how they stand.

A subclass decides who sees more rows: `_bandit.py` for APE, and `_halving.py` for `tune`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
import pandas as pd

from workbench._progress import each
from workbench.errors import ModelError
from workbench.evaluation import stats
from workbench.items import Row
from workbench.models import scope

COLUMNS = ["candidate", "source", "instruction", "items", "score", "low", "high"]
"""Those that every board has."""
YOURS = "yours"
"""The source of a candidate that the user wrote."""
OUTAGE = 3
"""So many rows that fail together, with no success between them, are an outage and end a race."""


@dataclass
class Race:
    """`scores` holds each one's `judge(candidate, row)` on the first rows. `on_change` follows a step.

    A row on which a call fails is `dropped` for all, so that none is blamed for it and all still meet the
    same rows.
    """

    rows: Sequence[Row]
    judge: Callable[[str, Row], float]
    batch: int
    on_change: Callable[[], None]
    scores: dict[str, list[float]] = field(default_factory=dict)
    dropped: list[ModelError] = field(default_factory=list)

    def seen(self, candidate: str) -> int:
        return len(self.scores.get(candidate, ()))

    def mean(self, candidate: str, depth: int | None = None) -> float:
        return fmean(self.scores[candidate][:depth])

    def finished(self, candidate: str) -> bool:
        return self.seen(candidate) == len(self.rows)

    def ranked(self, among: Iterable[str]) -> list[str]:
        """Those that have a score: the best first, and of equals, the one that has seen more."""
        scored = (candidate for candidate in among if candidate in self.scores)
        return sorted(scored, key=lambda candidate: (-self.mean(candidate), -self.seen(candidate)))

    def board(self, entries: Mapping[str, Row]) -> pd.DataFrame:
        """A row for each candidate in `entries`, in that order, with its score and 95% interval.

        An entry holds the candidate's `source` and `instruction`, and whatever else its search knows.
        """
        rows = []
        for candidate, entry in entries.items():
            low, high = stats.interval(np.array(self.scores[candidate]))
            figures = {"items": self.seen(candidate), "score": self.mean(candidate), "low": low, "high": high}
            rows.append({"candidate": candidate, **entry, **figures})
        return pd.DataFrame(rows, columns=None if rows else COLUMNS)

    def advance(self, candidates: Sequence[str], items: int) -> None:
        """Score each on its next `items` rows. If that is cut short, the scores so far still count."""
        self._reach({candidate: self.seen(candidate) + items for candidate in candidates})
        self.on_change()

    def _reach(self, depths: Mapping[str, int]) -> None:
        goals = dict.fromkeys(self.scores, 1) | dict(depths)
        while tries := [
            (c, at) for c, end in goals.items() for at in range(self.seen(c), min(end, len(self.rows)))
        ]:
            self._try(tries)

    def _try(self, tries: Sequence[tuple[str, int]]) -> None:
        found: dict[tuple[str, int], float] = {}
        failed: dict[int, ModelError] = {}

        def attempt(pair: tuple[str, int]) -> None:
            try:
                found[pair] = self.judge(pair[0], self.rows[pair[1]])
            except ModelError as error:
                failed[pair[1]] = error
                scope.notice(f"A call failed, so its row is left out of the search: {error}")

        try:
            each(attempt, tries, False, workers=64)
            half_gone = len(self.dropped) + len(failed) > len(self.rows) - len(failed)
            if failed and (half_gone or (len(failed) >= OUTAGE and not found)):
                raise next(iter(failed.values()))
            for at in sorted(failed, reverse=True):
                self._drop(at, failed[at])
            places = {at: at - sum(gone < at for gone in failed) for _, at in tries if at not in failed}
            found = {(c, places[at]): score for (c, at), score in found.items() if at in places}
        finally:
            for candidate, at in sorted(found, key=lambda pair: pair[1]):
                if at == self.seen(candidate):
                    self.scores.setdefault(candidate, []).append(found[candidate, at])

    def _drop(self, at: int, error: ModelError) -> None:
        self.dropped.append(error)
        self.rows = [*self.rows[:at], *self.rows[at + 1 :]]
        kept = {candidate: scores[:at] + scores[at + 1 :] for candidate, scores in self.scores.items()}
        self.scores = {candidate: scores for candidate, scores in kept.items() if scores}
