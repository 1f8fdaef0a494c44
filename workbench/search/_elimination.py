"""A race within a budget: all see the same rows, and the hopeless leave."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from workbench.search._race import Race

HOPELESS = 1.8
"""Standard errors behind the leader. It is lax, because a race only chooses: a test on other rows judges."""


def behind(scores: Sequence[float], leader: Sequence[float]) -> bool:
    """Whether `scores` trail the leader's, item by item, by more than luck is likely to explain.

    >>> behind([0, 0, 0, 1], [1, 1, 1, 1]), behind([0, 0, 0, 0], [1, 1, 1, 1])
    (False, True)
    """
    gaps = [best - own for own, best in zip(scores, leader, strict=True)]
    return math.fsum(gaps) > HOPELESS * math.hypot(*gaps)


@dataclass
class Elimination(Race):
    """`alive` are those still in the latest `eliminate`, the best first."""

    alive: list[str] = field(default_factory=list)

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
