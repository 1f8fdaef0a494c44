"""An answer from two witnesses: a language model, and a classifier on embeddings."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import pandas as pd

from workbench._arguments import check
from workbench.items import Item, cell_text, input_of, require_columns, with_input
from workbench.models import scope
from workbench.models.embeddings import Embed
from workbench.solvers import Answer, Solver, solve
from workbench.tuning.adapters import input_column
from workbench.tuning.choosing import OneLabel, choosing
from workbench.tuning.classifier import Classifier, trained
from workbench.tuning.fitting import Array, Fit


@dataclass(frozen=True)
class Blend:
    """The arguments of `blended`."""

    model: float
    classifier: float
    biases: tuple[float, ...]
    words: bool = False
    tags: bool = False

    @property
    def name(self) -> str:
        if not self.model:
            return "classifier on embeddings and words" if self.words else "classifier on embeddings"
        return "blended with a classifier" if self.classifier else "fitted calibration"

    def applied(self, said: Answer, choices: OneLabel, probs: Array) -> Answer:
        """The answer that `probs` favour. With no classifier to step in, a reply that gave none stays so."""
        if said.status == "failed" or (said.status != "ok" and not self.classifier):
            return said
        return choices.decided(said, probs, self.name.replace("blended", "a blend"))


@dataclass(frozen=True, eq=False)
class Blended:
    solver: Solver
    choices: OneLabel
    blend: Blend
    learned: pd.DataFrame | None = field(repr=False)
    """The rows that its classifier is trained on, if it has one."""
    classifier: Callable[[], Classifier] = field(repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.choices.labels

    @cached_property
    def _column(self) -> str:
        return (None if self.learned is None else input_column(self.learned)) or "input"

    def __call__(self, item: "str | Item") -> Answer:
        return solve(self._solve, item)

    def _solve(self, item: Item) -> Answer:
        blend = self.blend
        said = solve(self.solver, item) if blend.model else Answer()
        scales, terms = [blend.model], [self.choices.testimony(said)]
        if blend.classifier:
            with scope.holding(self._lock):  # the first item trains it, and the others wait
                classifier = self.classifier()
            scales.append(blend.classifier)
            terms.append(
                classifier([cell_text(item[self._column] if self._column in item else input_of(item))])[0]
            )
        probs = Fit(np.array(scales), np.array(blend.biases)).probs(np.array(terms))
        return blend.applied(said, self.choices, probs)


def blended(
    solver: Solver,
    train: pd.DataFrame,
    labels: Sequence[str],
    *,
    model: float,
    classifier: float,
    biases: Sequence[float],
    words: bool = False,
    tags: bool = False,
    embedder: Embed | None = None,
) -> Blended:
    """A solver that picks the label with the highest sum of two log-probabilities and the label's bias.

    `model` weighs those of `solver`, which is not called if that is 0. `classifier` weighs those of a
    logistic regression on the embeddings of `train` and, with `words`, on its words too. `tune` fits them.
    With `tags`, each label is a choice of its own, and the two `biases` are for no and for yes.
    """
    choices = choosing(labels, tags)
    check("biases", biases, len(biases) == choices.options, f"a list of {choices.options} numbers")
    if classifier:
        require_columns(train := with_input(train, "training rows"), "training rows", "target")
    blend = Blend(float(model), float(classifier), tuple(map(float, biases)), bool(words), bool(tags))
    learned = train if classifier else None
    return Blended(solver, choices, blend, learned, cache(lambda: trained(train, choices, embedder, words)))
