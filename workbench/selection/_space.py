"""A pool's inputs as unit vectors, and the search for those closest to a query."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from workbench._arguments import check_embedder
from workbench.errors import SetupError
from workbench.items import Item, as_item, input_of
from workbench.models import scope
from workbench.models.embeddings import Embed, Vectors, embed
from workbench.selection._pool import Pool


def load_faiss() -> Any:
    try:
        import faiss
    except ModuleNotFoundError as error:
        raise SetupError(
            "Searching by embeddings needs faiss. Install it with: pip install faiss-cpu"
        ) from error
    return faiss


def ranking(query: Vectors, vectors: Vectors) -> Iterator[int]:
    """Rows by falling dot product with `query`, for as long as they are wanted. Ties go to the first row."""
    given: set[int] = set()
    wanted = 16
    while len(given) < len(vectors):
        wanted = min(4 * wanted, len(vectors))
        faiss = load_faiss()
        found = faiss.knn(query[None], vectors, wanted, faiss.METRIC_INNER_PRODUCT)[1][0]
        # faiss rounds differently on each processor, and a lesson must build the same prompt on all.
        exact = (vectors[found].astype(float) @ query.astype(float)).round(9)
        for at in np.lexsort((found, -exact)):
            if wanted < len(vectors) and exact[at] <= exact.min() + 1e-5:
                break  # rows outside this search may tie with it
            if (row := int(found[at])) not in given:
                given.add(row)
                yield row


@dataclass(frozen=True, eq=False)
class Embedded:
    """A selector that works on vectors. The pool is embedded once, when the first item comes."""

    pool: Pool
    k: int
    embedder: Embed | None
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def __post_init__(self) -> None:
        self.pool.check(self.k)
        check_embedder(self.embedder)

    @cached_property
    def _vectors(self) -> Vectors:
        return embed(self.embedder, self.pool.table["input"])

    @property
    def vectors(self) -> Vectors:
        """One for each row of the pool."""
        with scope.holding(self._lock):
            return self._vectors

    def query(self, item: "str | Item") -> Vectors:
        return np.asarray(embed(self.embedder, [input_of(as_item(item))])[0])

    def closest(self, count: int, item: "str | Item") -> list[int]:
        """The positions of the `count` usable rows most like `item`, the closest first."""
        return self.pool.positions(count, ranking(self.query(item), self.vectors), item) if count else []
