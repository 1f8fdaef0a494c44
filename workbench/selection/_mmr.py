"""Maximal marginal relevance (MMR): examples that are like the item, and unlike each other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench._arguments import check, check_count
from workbench.items import Item
from workbench.models.embeddings import Embed, Vectors
from workbench.selection._pool import Pool
from workbench.selection._space import Embedded


def marginal_relevance(query: Vectors, candidates: Vectors, k: int, diversity: float) -> list[int]:
    """Pick in turn the row with the best likeness to `query`, less its likeness to the closest pick so far.

    >>> rows = np.array([[1, 0], [0.99, 0.14], [0.6, -0.8]])
    >>> marginal_relevance(np.array([1, 0]), rows, 2, diversity=0.7)
    [0, 2]
    """
    rows = candidates.astype(float)
    relevance, picks = rows @ query, list[int]()
    while len(picks) < min(k, len(rows)):
        score = relevance.copy()
        if picks:
            score = (1 - diversity) * relevance - diversity * (rows @ rows[picks].T).max(axis=1)
        score[picks] = -np.inf
        picks.append(int(score.round(9).argmax()))
    return picks


@dataclass(frozen=True, eq=False)
class Mixed(Embedded):
    diversity: float
    candidates: int

    def __call__(self, item: "str | Item") -> pd.DataFrame:
        near = self.closest(self.k and max(self.k, self.candidates), item)
        picks = (
            marginal_relevance(self.query(item), self.vectors[near], self.k, self.diversity) if near else []
        )
        return self.pool.rows(self.k, [near[pick] for pick in reversed(picks)])


def mmr(
    pool: pd.DataFrame,
    k: int = 4,
    *,
    diversity: float = 0.5,
    candidates: int = 50,
    embedder: Embed | None = None,
) -> Mixed:
    """For each item, `k` of its nearest `candidates`, unlike each other. `diversity=0` is `nearest`."""
    check("diversity", diversity, 0 <= diversity <= 1, "from 0 to 1")
    check_count("candidates", candidates)
    return Mixed(Pool(pool), k, embedder, diversity, candidates)
