"""A label from two witnesses: a language model, and a classifier on embeddings."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from workbench._arguments import check
from workbench.items import Item, cell_text, input_of, require_columns, with_input
from workbench.models import scope
from workbench.models.embeddings import Embed
from workbench.solvers import Answer, Solver, solve
from workbench.tuning.classifier import places_of, trained
from workbench.tuning.fitting import Array, Fit

UNNAMED = 0.01
"""The most probability that a label gets where a server's reply does not mention it."""


@dataclass(frozen=True)
class Blend:
    """The arguments of `blended`."""

    model: float
    classifier: float
    biases: tuple[float, ...]
    words: bool = False

    @property
    def name(self) -> str:
        features = "embeddings and words" if self.words else "embeddings"
        if not self.model:
            return f"classifier on {features}"
        return "blended with a classifier" if self.classifier else "fitted calibration"


def testimony(answer: Answer, labels: Sequence[str]) -> Array:
    """Each label's log-probability, as far as `answer` tells. One that could not be read favours none.

    >>> testimony(Answer("b"), ["a", "b"]).round(1).tolist()
    [-4.6, 0.0]
    """
    probs = answer.probs if answer.method and answer.probs else {answer.value: 1.0}
    known = {at: p for at, p in zip(places_of(list(probs), labels), probs.values(), strict=True) if at >= 0}
    rest = min([UNNAMED, *known.values()])
    return np.log(np.maximum([known.get(at, rest) for at in range(len(labels))], 1e-30))


def decided(said: Answer, labels: Sequence[str], probs: Array, method: str) -> Answer:
    """`said`, with the label that `probs` favour."""
    shares = dict(zip(labels, probs.tolist(), strict=True))
    value = max(shares, key=shares.__getitem__)
    return replace(said, value=value, status="ok", probs=shares, raw_probs=said.probs, method=method)


@dataclass(frozen=True, eq=False)
class Blended:
    solver: Solver
    labels: tuple[str, ...]
    blend: Blend
    classifier: Callable[[], Callable[[Sequence[str]], Array]] = field(repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)
    usual_metric = "label"

    def __call__(self, item: "str | Item") -> Answer:
        return solve(self._solve, item)

    def _solve(self, item: Item) -> Answer:
        blend, terms = self.blend, np.zeros((2, 1, len(self.labels)))
        said = solve(self.solver, item) if blend.model else Answer()
        if said.status == "failed" or (said.status != "ok" and not blend.classifier):
            return said
        terms[0] = testimony(said, self.labels)
        if blend.classifier:
            with scope.holding(self._lock):  # the first item trains it, and the others wait
                classifier = self.classifier()
            terms[1] = classifier([cell_text(input_of(item))])
        [probs] = Fit(np.array([blend.model, blend.classifier]), np.array(blend.biases)).probs(terms)
        return decided(said, self.labels, probs, method_of(blend))


def method_of(blend: Blend) -> str:
    return "a blend with a classifier" if blend.model and blend.classifier else blend.name


def blended(
    solver: Solver,
    train: pd.DataFrame,
    labels: Sequence[str],
    *,
    model: float,
    classifier: float,
    biases: Sequence[float],
    words: bool = False,
    embedder: Embed | None = None,
) -> Blended:
    """A solver that picks the label with the highest sum of two log-probabilities and the label's bias.

    `model` weighs those of `solver`, which is not called if that is 0. `classifier` weighs those of a
    logistic regression on the embeddings of `train` and, with `words`, on its words too. `tune` fits them.
    """
    check("biases", biases, len(biases) == len(labels), "one number for each label")
    if classifier:
        require_columns(train := with_input(train, "training rows"), "training rows", "target")
    blend = Blend(float(model), float(classifier), tuple(map(float, biases)), bool(words))
    return Blended(solver, tuple(labels), blend, cache(lambda: trained(train, labels, embedder, words)))
