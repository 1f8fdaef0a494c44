"""Balanced examples: drawn at random, with each label shown as often as any other."""

from functools import cached_property
from itertools import zip_longest

import pandas as pd

from workbench.evaluation.metrics import label_key
from workbench.items import Item, require_columns
from workbench.selection._pool import Pool
from workbench.selection._random import AtRandom, shuffled


class Balanced(AtRandom):
    @cached_property
    def _turns_by_fields(self) -> dict[tuple[str, ...], dict[str, list[int]]]:
        return {}

    @property
    def _turns(self) -> dict[str, list[int]]:
        if (fields := self.pool.fields) not in self._turns_by_fields:
            self._turns_by_fields[fields] = self._dealt()
        return self._turns_by_fields[fields]

    def _dealt(self) -> dict[str, list[int]]:
        """Each label's rows in a random order, with the labels in a random order too."""
        labels, usable = [label_key(target) for target in self.pool.table["target"]], set(self.pool.usable)
        names = sorted({labels[position] for position in usable} - {""})
        turns: dict[str, list[int]] = {names[at]: [] for at in shuffled(len(names), self.seed)}
        for position in self._order:
            if position in usable and labels[position]:
                turns[labels[position]].append(position)
        return turns

    def __call__(self, item: "str | Item") -> pd.DataFrame:
        queues = [self.pool.positions(self.k, rows, item) for rows in self._turns.values()]
        chosen = [position for turn in zip_longest(*queues) for position in turn if position is not None]
        chosen = chosen[: self.k]
        # Labels that came round in a cycle would be a pattern for the model to continue.
        return self.pool.rows(self.k, [chosen[at] for at in shuffled(len(chosen), self.seed + 1)])


def balanced(pool: pd.DataFrame, k: int = 4, seed: int = 0) -> Balanced:
    """The same `k` random examples for every item, spread over the labels as evenly as the pool allows."""
    require_columns(pool, "pool of examples", "input", "target")
    return Balanced(Pool(pool), k, seed)
