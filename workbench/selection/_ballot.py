"""Vote-k's scores, kept up to date: a pick recounts only the votes whose weight it changes."""

import numpy as np
from numpy.typing import NDArray

from workbench._arguments import check, check_count
from workbench.models.embeddings import Vectors
from workbench.selection._graph import neighbour_graph


class Ballot:
    """The votes of the items not yet picked. They are counted in whole numbers, so ties are exact."""

    def __init__(self, vectors: Vectors, k: int, rho: float, exact: bool | None = None) -> None:
        check_count("k", k)
        check("rho", rho, rho >= 1, "1 or more")
        count = len(vectors)
        # If everyone voted for everyone, no item would stand out.
        self.graph = neighbour_graph(vectors, k if k < count else max(count // 10, min(1, count - 1)), exact)
        self.rho = float(rho)
        self.picks: list[int] = []
        self._levels = np.zeros(count, int)  # how many picks each item has voted for
        self._votes = {0: self._tally(np.arange(count))}  # by level, the votes that each item has

    def _tally(self, voters: NDArray[np.int_]) -> NDArray[np.int_]:
        return np.bincount(self.graph[voters].ravel() + 1, minlength=len(self.graph) + 1)[1:]

    @property
    def scores(self) -> NDArray[np.float64]:
        return np.asarray(sum(self.rho**-level * votes for level, votes in self._votes.items()), float)

    @property
    def unpicked(self) -> NDArray[np.int_]:
        return np.setdiff1d(np.arange(len(self.graph)), self.picks)

    def best(self, among: NDArray[np.int_] | None = None) -> int:
        """The unpicked item with the highest score. Ties go to the first."""
        scores = self.scores
        scores[self.picks] = -1
        rows = np.arange(len(scores)) if among is None else np.sort(among)
        return int(rows[np.argmax(scores[rows] >= scores[rows].max() * (1 - 1e-14))])

    def pick(self, item: int) -> None:
        self._votes[self._levels[item]] -= self._tally(np.array([item]))
        self.picks.append(item)
        voters = np.setdiff1d(np.flatnonzero(self.graph == item) // max(self.graph.shape[1], 1), self.picks)
        for level in np.unique(self._levels[voters]).tolist():
            moved = self._tally(voters[self._levels[voters] == level])
            self._votes[level] -= moved
            self._votes[level + 1] = self._votes.get(level + 1, 0) + moved
        self._levels[voters] += 1
