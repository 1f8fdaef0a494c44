"""One representative for each k-means cluster of the inputs, as Auto-CoT picks them (Zhang et al. 2022)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from workbench.items import Item
from workbench.models import scope
from workbench.models.embeddings import Embed, Vectors
from workbench.selection._pool import Pool
from workbench.selection._space import Embedded, load_faiss


def k_means(vectors: Vectors, k: int, seed: int) -> list[list[int]]:
    """The rows of each cluster that has any, from its centre outwards."""
    means = load_faiss().Kmeans(vectors.shape[1], k, niter=25, seed=int(seed), min_points_per_centroid=1)
    means.train(vectors)
    distances = -2 * vectors.astype(float) @ means.centroids.T + (means.centroids.astype(float) ** 2).sum(
        axis=1
    )
    owner, outwards = distances.argmin(axis=1), np.argsort(distances.min(axis=1).round(6), kind="stable")
    return [rows for cluster in range(k) if (rows := outwards[owner[outwards] == cluster].tolist())]


@dataclass(frozen=True, eq=False)
class Clustered(Embedded):
    seed: int

    @cached_property
    def _members_by_fields(self) -> dict[tuple[str, ...], list[list[int]]]:
        return {}

    def _clustered(self) -> list[list[int]]:
        usable = self.pool.usable
        groups = k_means(self._vectors[usable], min(self.k, len(usable)), self.seed) if self.k else []
        return [[usable[row] for row in rows] for rows in groups]

    @property
    def members(self) -> list[list[int]]:
        """The pool's positions in each cluster, from its centre outwards."""
        with scope.holding(self._lock):
            if (fields := self.pool.fields) not in self._members_by_fields:
                self._members_by_fields[fields] = self._clustered()
            return self._members_by_fields[fields]

    def __call__(self, item: "str | Item") -> pd.DataFrame:
        centres = [position for rows in self.members for position in self.pool.positions(1, rows, item)]
        # A cluster may be empty, or hold only the item. Other rows then make up the number.
        return self.pool.first(self.k, chain(centres, *self.members), item)


def clusters(pool: pd.DataFrame, k: int = 4, seed: int = 0, *, embedder: Embed | None = None) -> Clustered:
    """The same `k` examples for every item: the one closest to the centre of each of `k` clusters."""
    return Clustered(Pool(pool), k, embedder, seed)
