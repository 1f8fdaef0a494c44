"""Successive halving, as Shi et al. 2024 use it to choose among prompts.

Each round gets an equal part of the budget. All that are left meet the same further rows, and the better
half goes on. So the hopeless cost little, and the last two are parted on the most rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from workbench.search._allowance import Allowance
from workbench.search._marking import STEP
from workbench.search._race import Race

HEARING = 16
"""The rows that every candidate should get before any is dropped."""


def rounds(candidates: int) -> int:
    """
    >>> [rounds(count) for count in (1, 2, 4, 5)]
    [1, 1, 2, 3]
    """
    return max(1, math.ceil(math.log2(candidates)))


@dataclass(kw_only=True)
class Halving(Race):
    """`price(candidate)` is what a row takes of the `allowance`, and `merit(candidate, rows)` ranks them.

    `alive` are those still in the race, and `leader` is the best that is known so far.
    """

    allowance: Allowance
    price: Callable[[str], float]
    merit: Callable[[str, int], tuple[float, ...]]
    alive: list[str] = field(default_factory=list)
    leader: str = ""

    def halve(
        self,
        entrants: Sequence[str],
        until: float,
        holder: str | None = None,
        join: Callable[[Sequence[str]], list[str]] = lambda best: [],
    ) -> None:
        """Find the `leader`, while spending up to the share `until`.

        A `holder`, which won an earlier race, is in the last round whatever its luck in the first.
        After the first round, `join` may add a candidate that is made from the best.
        """
        others, held = list(entrants), [holder] if holder else []
        for number, left in enumerate(range(self.rounds_of(len(others), bool(holder)), 0, -1)):
            self.alive = [*held, *others]
            depth = self._deepen(self.allowance.spent() + (until - self.allowance.spent()) / left)
            ranked = sorted(self.alive, key=lambda candidate: self.merit(candidate, depth), reverse=True)
            if left == 1 or not holder:
                self.leader = ranked[0]
            others = [candidate for candidate in ranked if candidate != holder]
            joined = join(others) if number == 0 and left > 2 else []
            others = [*others[: math.ceil(len(others) / 2)], *joined]
        self.alive = [self.leader]

    @staticmethod
    def rounds_of(entrants: int, has_holder: bool) -> int:
        return rounds(2 * entrants if has_holder else entrants)

    def _deepen(self, until: float) -> int:
        """Give all the same rows, as many as can be paid for, and return how many."""
        while True:
            depth = min(map(self.seen, self.alive))
            behind = [candidate for candidate in self.alive if self.seen(candidate) == depth]
            level = min((seen for seen in map(self.seen, self.alive) if seen > depth), default=len(self.rows))
            count = min(self.allowance.rows_for(sum(map(self.price, behind)), until), level - depth, STEP)
            if depth and count <= 0:
                return depth
            self.advance(behind, count if depth else self.batch)  # the first few show what a row costs
