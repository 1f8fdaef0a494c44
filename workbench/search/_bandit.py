"""APE's way to save calls (Zhou et al. 2022): more rows go to the candidates whose upper bound is highest."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from workbench.search._race import Race


def upper_bounds(means: Sequence[float], counts: Sequence[int], c: float = 1.0) -> list[float]:
    """Each mean, plus a bonus for having seen few items.

    >>> [round(bound, 4) for bound in upper_bounds([0.6, 0.5], [20, 5])]
    [1.0012, 1.3024]
    """
    return [mean + c * math.sqrt(math.log(sum(counts)) / n) for mean, n in zip(means, counts, strict=True)]


@dataclass(kw_only=True)
class Bandit(Race):
    """`on_round` follows each `score` and each `settle`."""

    on_round: Callable[[], None]

    def score(self, candidates: Sequence[str]) -> None:
        """Give each its next batch of rows."""
        self.advance(candidates, self.batch)
        self.on_round()

    def promising(self, among: Sequence[str]) -> list[str]:
        """Those that have rows left to see, by falling upper bound."""
        bounds = upper_bounds([self.mean(c) for c in among], [self.seen(c) for c in among])
        hopeful = sorted(zip(among, bounds, strict=True), key=lambda pair: -pair[1])
        return [candidate for candidate, _ in hopeful if not self.finished(candidate)]

    def settle(self, among: Sequence[str]) -> None:
        """Go on until the leader has seen every row, so that none wins on a few lucky ones."""
        while among and not self.finished(leader := self.ranked(among)[0]):
            self.advance([leader], 2 * self.batch)
        self.on_round()

    def standings(self, among: Iterable[str]) -> list[str]:
        """Those that have seen every row come first, so the first is the winner so far."""
        return sorted(self.ranked(among), key=lambda candidate: not self.finished(candidate))
