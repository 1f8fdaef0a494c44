"""Nearest neighbours (KATE, Liu et al. 2021): show the examples that are most like the item."""

import pandas as pd

from workbench.items import Item
from workbench.models.embeddings import Embed
from workbench.selection._pool import Pool
from workbench.selection._space import Embedded


class Nearest(Embedded):
    def __call__(self, item: "str | Item") -> pd.DataFrame:
        return self.pool.rows(self.k, self.closest(self.k, item)[::-1])


def nearest(pool: pd.DataFrame, k: int = 4, *, embedder: Embed | None = None) -> Nearest:
    """For each item, the `k` examples whose inputs are closest by cosine. The closest is shown last."""
    return Nearest(Pool(pool), k, embedder)
