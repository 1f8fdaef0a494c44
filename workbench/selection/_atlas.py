"""A pool laid flat: its embeddings on their first two principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from workbench._arguments import check_embedder
from workbench.items import fingerprint
from workbench.models import LocalEmbedder, scope
from workbench.models.embeddings import Embed, embed
from workbench.selection._pool import distinct
from workbench.selection._vote_k import vote_k


@dataclass(frozen=True)
class Projection:
    """`kept` is the share of the variance that the two `axes` hold."""

    centre: NDArray[np.float64]
    axes: NDArray[np.float64]
    kept: float

    def __call__(self, vectors: ArrayLike) -> NDArray[np.float64]:
        return np.asarray((np.asarray(vectors, float) - self.centre) @ self.axes.T, float)


def principal_plane(vectors: ArrayLike) -> Projection:
    """
    >>> plane = principal_plane([[2, 0, 0], [-2, 0, 0], [0, 1, 0], [0, -1, 0]])
    >>> plane([[3, 4, 5]]).round(6).tolist(), round(plane.kept, 6)
    ([[3.0, 4.0]], 1.0)
    """
    rows = np.asarray(vectors, float)
    centre = rows.mean(axis=0)
    _, spreads, directions = np.linalg.svd(rows - centre, full_matrices=False)
    axes = np.zeros((2, rows.shape[1]))
    axes[: len(directions)] = directions[:2]
    # An axis's sign is arbitrary. Fixing it gives every machine the same picture.
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]
    total = float((spreads**2).sum())
    return Projection(centre, axes, float((spreads[:2] ** 2).sum()) / total if total else 1.0)


class Atlas:
    """What a map knows about the distinct rows of `pool`. Nothing is embedded before it is needed."""

    MOST_PICKS = 100

    def __init__(self, pool: pd.DataFrame, embedder: Embed | None) -> None:
        check_embedder(embedder)
        self.pool, self._embedder = distinct(pool, 1, "k"), embedder or LocalEmbedder()
        self._positions = {fingerprint(text): position for position, text in enumerate(self.pool["input"])}
        self._known: dict[str, NDArray[np.float32]] = {}
        self.notes: dict[str, None] = {}

    def embedder(self, texts: list[str]) -> ArrayLike:
        """The user's embedder with a memory, so that a new selector does not embed the pool again."""
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            with scope.trace() as log:
                vectors = np.asarray(self._embedder(new), np.float32)
            embed(lambda _: vectors, new)  # refuses all but one finite row for each text
            self._known |= zip(new, vectors, strict=True)
            self.notes |= dict.fromkeys(log.notes)
        return np.array([self._known[text] for text in texts])

    @cached_property
    def projection(self) -> Projection:
        return principal_plane(embed(self.embedder, self.pool["input"]))

    def place(self, texts: "list[str] | pd.Series[str]") -> list[list[float]]:
        """The x and y of each text."""
        places: list[list[float]] = self.projection(embed(self.embedder, texts)).round(4).tolist()
        return places

    def positions(self, rows: pd.DataFrame) -> list[int | None]:
        """Where each of `rows` is in the pool, if it is."""
        return [self._positions.get(fingerprint(text)) for text in rows["input"]]

    @cached_property
    def picks(self) -> pd.DataFrame:
        """Fast vote-k's picks, in order. Its first n are its picks for a budget of n."""
        return vote_k(self.pool, self.MOST_PICKS, embedder=self.embedder)
