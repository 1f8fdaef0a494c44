"""What costs no further call: calibration fitted on rows already scored, a classifier, and their blend."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.evaluation.metrics import label_key
from workbench.items import Row
from workbench.models.embeddings import Embed
from workbench.search._standing import weights
from workbench.solvers import Answer
from workbench.tuning import classifier, fitting
from workbench.tuning.blend import Blend, decided, method_of, testimony
from workbench.tuning.fitting import Array

EVENNESS = {"balanced_accuracy": 1.0, "macro_f1": 0.5}
"""How far a fit treats every label as equally common. This is what lowers the threshold for a rare one."""


class Variant(NamedTuple):
    """With no `blend`, these are the solver's own answers. Each of the others is out of fold."""

    blend: Blend | None
    answers: Sequence[Answer]
    brier: float


class Fitter:
    """`rows` are the first of `train`. Without an `embedder` there is no classifier."""

    def __init__(
        self,
        labels: Sequence[str],
        train: pd.DataFrame,
        rows: Sequence[Row],
        metric: str,
        embedder: Embed | None,
    ) -> None:
        self._labels, self._evenness = labels, EVENNESS.get(metric, 0.0)
        self._overall = Counter(map(label_key, train["target"]))
        self._logprobs: dict[int, Array] = {}
        self._words = False
        if embedder is not None:
            tries = [
                classifier.out_of_fold(train, len(rows), labels, embedder, words) for words in (False, True)
            ]
            errors = [self._fitted(rows, None, logprobs)[2] for logprobs in tries]
            self._words = errors[1] < errors[0]
            self._logprobs = dict(zip(map(id, rows), tries[self._words], strict=True))

    @property
    def has_classifier(self) -> bool:
        return bool(self._logprobs)

    def variants(self, rows: Sequence[Row], answers: Sequence[Answer], blends: bool) -> list[Variant]:
        """The answers as they are, calibrated and, if it `blends`, blended. Repeats are left out."""
        said = np.array([testimony(answer, self._labels) for answer in answers])
        targets, counts = self._targets(rows)
        as_they_are = fitting.out_of_fold(said[None], targets, counts, None)
        found = [Variant(None, answers, fitting.brier(as_they_are, targets, counts))]
        for logprobs in [None, self._of(rows)] if blends and self.has_classifier else [None]:
            blend, probs, brier = self._fitted(rows, said, logprobs)
            changed = [
                decided(answer, self._labels, shares, method_of(blend))
                if answer.status == "ok" or (blend.classifier and answer.status != "failed")
                else answer
                for answer, shares in zip(answers, probs, strict=True)
            ]
            if blend.model and all(_values(changed) != _values(each.answers) for each in found):
                found.append(Variant(blend, changed, brier))
        return found

    def alone(self, rows: Sequence[Row]) -> Variant:
        """The classifier, with no language model."""
        blend, probs, brier = self._fitted(rows, None, self._of(rows))
        return Variant(
            blend, [decided(Answer(), self._labels, shares, blend.name) for shares in probs], brier
        )

    def _of(self, rows: Sequence[Row]) -> Array:
        return np.array([self._logprobs[id(row)] for row in rows])

    def _targets(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        """A 1 for each row's label, and how much each row counts."""
        places = classifier.places_of([row["target"] for row in rows], self._labels)
        counts = weights(rows, self._overall, self._evenness) if self._evenness else [1.0] * len(rows)
        return (places[:, None] == np.arange(len(self._labels))).astype(float), np.array(counts)

    def _fitted(
        self, rows: Sequence[Row], said: Array | None, logprobs: Array | None
    ) -> tuple[Blend, Array, float]:
        """The blend of either term or both, its probabilities out of fold, and their Brier score."""
        targets, counts = self._targets(rows)
        parts = {}
        if said is not None:  # its lean is its mean over real inputs
            parts["model"] = said, np.average(said, axis=0, weights=counts)
        if logprobs is not None:  # and the classifier's is how common each label is
            sizes = [1 + self._overall[label_key(label)] for label in self._labels]
            parts["classifier"] = logprobs, self._evenness * np.log(sizes)
        terms, centres = map(np.array, zip(*parts.values(), strict=True))
        fit = fitting.fit(terms, targets, counts, centres)
        scales = {"model": 0.0, "classifier": 0.0} | dict(
            zip(parts, fit.scales.round(3).tolist(), strict=True)
        )
        biases = tuple((fit.biases - fit.biases.mean()).round(3).tolist())
        probs = fitting.out_of_fold(terms, targets, counts, centres)
        blend = Blend(scales["model"], scales["classifier"], biases, self._words and logprobs is not None)
        return blend, probs, fitting.brier(probs, targets, counts)


def _values(answers: Sequence[Answer]) -> list[str]:
    return [label_key(answer.value) for answer in answers]
