"""The map of a pool, in a panel."""

from collections.abc import Sequence

from workbench.plots import PoolMap
from workbench.widgets.core.plot import Plot


class Scatter(Plot):
    """`chosen`, `picks` and `clicked` are positions in `points`. `light` draws them."""

    def __init__(self) -> None:
        super().__init__(least=1, most=3)
        self.query: list[float] = []
        self.chosen: list[int | None] = []
        self.picks: list[int] = []
        self.fill([], [], [])

    def fill(self, places: Sequence[Sequence[float]], texts: Sequence[str], labels: Sequence[str]) -> None:
        self._map = PoolMap(places, texts, labels)
        self.points, self.legend = self._map.points, self._map.legend

    def light(self, query: list[float], text: str, chosen: list[int | None], picks: list[int]) -> None:
        self.query, self.chosen, self.picks = query, chosen, picks
        self.draw(self._map.figure(query, text, chosen, picks) if self.points else None)

    def around(self, position: int) -> list[int]:
        return self._map.around(position, self.query)
