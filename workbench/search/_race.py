"""Candidates race on the same items, in the same order, and the promising ones see more of them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from workbench._progress import each
from workbench.errors import ModelError
from workbench.items import Row
from workbench.models import scope

HOPELESS = 1.8
"""Standard errors behind the leader. It is lax, because a race only chooses: a test on other rows judges."""
OUTAGE = 3
"""So many rows that fail together, with no success between them, are an outage and end a race."""


def upper_bounds(means: Sequence[float], counts: Sequence[int], c: float = 1.0) -> list[float]:
    """Each mean, plus a bonus for having seen few items.

    >>> [round(bound, 4) for bound in upper_bounds([0.6, 0.5], [20, 5])]
    [1.0012, 1.3024]
    """
    return [mean + c * math.sqrt(math.log(sum(counts)) / n) for mean, n in zip(means, counts, strict=True)]


def behind(scores: Sequence[float], leader: Sequence[float]) -> bool:
    """Whether `scores` trail the leader's, item by item, by more than luck is likely to explain.

    >>> behind([0, 0, 0, 1], [1, 1, 1, 1]), behind([0, 0, 0, 0], [1, 1, 1, 1])
    (False, True)
    """
    gaps = [best - own for own, best in zip(scores, leader, strict=True)]
    return math.fsum(gaps) > HOPELESS * math.hypot(*gaps)


@dataclass
class Race:
    """`scores` holds each one's `judge(candidate, row)` on the first rows. `on_change` follows a step.

    `alive` are those still in the latest `eliminate`, the best first. A row on which a call fails is
    `dropped` for all, so that none is blamed for it and all still meet the same rows.
    """

    rows: Sequence[Row]
    judge: Callable[[str, Row], float]
    batch: int
    on_change: Callable[[], None]
    scores: dict[str, list[float]] = field(default_factory=dict)
    alive: list[str] = field(default_factory=list)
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

    def round(self, among: Sequence[str], width: int) -> None:
        """Give a batch to the `width` unfinished candidates with the highest upper bounds."""
        bounds = upper_bounds([self.mean(c) for c in among], [self.seen(c) for c in among])
        hopeful = sorted(zip(among, bounds, strict=True), key=lambda pair: -pair[1])
        self.advance([c for c, _ in hopeful if not self.finished(c)][:width], self.batch)

    def settle(self, among: Sequence[str]) -> None:
        """Go on until the leader has seen every row, so that none wins on a few lucky ones."""
        while among and not self.finished(leader := self.ranked(among)[0]):
            self.advance([leader], 2 * self.batch)

    def eliminate(
        self,
        among: Sequence[str],
        funds: float,
        spent: Callable[[], float],
        price: Callable[[str], float],
        merit: Callable[[str, int], float] = lambda candidate, depth: 0.0,
    ) -> None:
        """Run `among` side by side, until one is left or the rows or the `funds` are used up.

        One leaves when it is `behind`, or when it comes last as the field narrows in step with the funds.
        One that ran before stays while its scores cost nothing. `price` is of one row, in the unit of
        `funds` and `spent`. `merit` on the first `depth` rows decides between equal scores.
        """
        self.alive, start, depth = list(among), spent(), 0
        while len(self.alive) > 1 and depth < len(self.rows):
            goal = min(depth + max(self.batch, depth // 5), len(self.rows))
            due = {c: price(c) * (goal - self.seen(c)) for c in self.alive if self.seen(c) < goal}
            if due and spent() - start + sum(due.values()) > funds:
                if len(self.alive) == 2 or len(due) == 1:
                    return
                self.alive.remove(list(due)[-1])
                continue
            self._reach(dict.fromkeys(self.alive, goal))
            depth = min(goal, len(self.rows))
            order = sorted(self.alive, key=lambda c: (-self.mean(c, depth), -merit(c, depth)))
            width = max(2, math.ceil(len(among) * (1 - (spent() - start) / funds))) if due else len(order)
            self.alive = [
                c
                for place, c in enumerate(order)
                if depth < 2 * self.batch
                or self.seen(c) > depth
                or (place < width and not behind(self.scores[c], self.scores[order[0]][:depth]))
            ]
            self.on_change()
