"""Examples drawn at random: the baseline that every other selector has to beat."""

import random
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from workbench.items import Item
from workbench.selection._pool import Pool


def shuffled(count: int, seed: int) -> list[int]:
    """The same order on every machine: of the random methods, Python promises that only of `random()`."""
    draw = random.Random(int(seed)).random
    return sorted(range(count), key=lambda _: draw())


@dataclass(frozen=True, eq=False)
class AtRandom:
    pool: Pool
    k: int
    seed: int

    def __post_init__(self) -> None:
        self.pool.check(self.k)

    @cached_property
    def _order(self) -> list[int]:
        return shuffled(len(self.pool), self.seed)

    def __call__(self, item: "str | Item") -> pd.DataFrame:
        return self.pool.first(self.k, self._order, item)


def at_random(pool: pd.DataFrame, k: int = 4, seed: int = 0) -> AtRandom:
    """The same `k` random examples for every item. A larger `k` keeps these and adds to them."""
    return AtRandom(Pool(pool), k, seed)
