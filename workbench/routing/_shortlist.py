"""Of many tools, only those whose descriptions are closest in meaning to the question reach the model."""

import re
import threading
from dataclasses import dataclass, field

import numpy as np

from workbench._arguments import check_count, check_embedder
from workbench.items import Item, cell_text
from workbench.models import scope
from workbench.models.embeddings import Embed, Vectors, embed
from workbench.routing.menus import Menu, uses

SHORTLIST = 10


@dataclass(frozen=True, eq=False)
class Shortlist:
    """`size` tools at most, or all of them for None. Each description is embedded once."""

    size: int | None = None
    embedder: Embed | None = None
    _vectors: dict[str, Vectors] = field(default_factory=dict, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.size is not None:
            check_count("shortlist", self.size)
        check_embedder(self.embedder)

    def __call__(self, menu: Menu, item: Item) -> Menu:
        """The closest first. A menu that is short enough stays as it is, and nothing is embedded."""
        if self.size is None or len(menu) <= self.size:
            return menu
        texts = [f"{in_words(name)}: {use}" for name, use in uses(menu).items()]
        [question] = embed(self.embedder, [cell_text(item.get("input"))]).astype(float)
        # Rounded, so that every processor builds the same prompt.
        closeness = (self._embedded(texts).astype(float) @ question).round(6)
        names = list(menu)
        return {names[at]: menu[names[at]] for at in np.argsort(-closeness, kind="stable")[: self.size]}

    def _embedded(self, texts: list[str]) -> Vectors:
        with scope.holding(self._lock):
            if new := [text for text in texts if text not in self._vectors]:
                as_documents = getattr(self.embedder, "documents", self.embedder)
                self._vectors.update(zip(new, embed(as_documents, new), strict=True))
        return np.array([self._vectors[text] for text in texts])


def in_words(name: str) -> str:
    """
    >>> in_words("weather.getForecast_daily")
    'weather get Forecast daily'
    """
    return re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", name)
