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
from workbench.tuning.blend import Blend
from workbench.tuning.choosing import AnyTags, OneLabel
from workbench.tuning.fitting import Array

EVENNESS = {"balanced_accuracy": 1.0, "macro_f1": 0.5}
"""How far a fit treats every label as equally common. This is what lowers the threshold for a rare one."""
TAG_WEIGHT = 2
"""A tag that applies counts as so many that do not, since F1 gives no credit for leaving a tag out."""


class Variant(NamedTuple):
    """With no `blend`, these are the solver's own answers. Each of the others is out of fold."""

    blend: Blend | None
    answers: Sequence[Answer]
    brier: float


class Fitter:
    """`rows` are the first of `train`. Without an `embedder`, there is no classifier."""

    def __init__(
        self, choices: OneLabel, train: pd.DataFrame, rows: Sequence[Row], metric: str, embedder: Embed | None
    ) -> None:
        self._choices, self._tags = choices, isinstance(choices, AnyTags)
        self._evenness = 0.0 if self._tags else EVENNESS.get(metric, 0.0)
        self._overall = Counter(map(label_key, train["target"]))
        self._chosen = {id(row): choices.chosen(row["target"]) for row in rows}
        self._logprobs: dict[int, Array] = {}
        self._words = False
        if embedder is not None:
            tries = [classifier.out_of_fold(train, len(rows), choices, embedder, w) for w in (False, True)]
            plain, worded = (self._variant(rows, None, logprobs).brier for logprobs in tries)
            self._words = worded < plain
            self._logprobs = dict(zip(map(id, rows), tries[self._words], strict=True))

    def variants(self, rows: Sequence[Row], answers: Sequence[Answer], blends: bool) -> list[Variant]:
        """The answers as they are, calibrated and, if it `blends`, blended. Repeats are left out."""
        said, (targets, counts) = self._testimony(answers), self._targets(rows)
        scaled = fitting.out_of_fold(said[None], targets, counts, None)  # which changes no answer
        found = [Variant(None, answers, fitting.brier(scaled, targets, counts))]
        for logprobs in [None, self._of(rows)] if blends and self._logprobs else [None]:
            new = self._variant(rows, answers, logprobs)
            if new.blend and new.blend.model and _values(new) not in map(_values, found):
                found.append(new)
        return found

    def alone(self, rows: Sequence[Row]) -> list[Variant]:
        """The classifier with no language model, if there is one that tells anything."""
        found = [self._variant(rows, None, self._of(rows))] if self._logprobs else []
        return [each for each in found if each.blend and each.blend.classifier]

    def _of(self, rows: Sequence[Row]) -> Array:
        return np.array([self._logprobs[id(row)] for row in rows])

    def _testimony(self, answers: Sequence[Answer]) -> Array:
        return np.concatenate([self._choices.testimony(answer) for answer in answers])

    def _targets(self, rows: Sequence[Row]) -> tuple[Array, Array]:
        """For each choice of each row, a 1 for the right option, and how much it counts."""
        targets = np.concatenate([self._chosen[id(row)] for row in rows])
        if self._tags:
            return targets, targets @ np.array([1.0, TAG_WEIGHT])
        return targets, np.array(
            weights(rows, self._overall, self._evenness) if self._evenness else [1.0] * len(rows)
        )

    def _variant(
        self, rows: Sequence[Row], answers: Sequence[Answer] | None, logprobs: Array | None
    ) -> Variant:
        """The blend of the model's `answers`, the classifier's `logprobs`, or both."""
        (targets, counts), parts = self._targets(rows), {}
        if answers is not None:  # its lean is its mean over real inputs
            said = self._testimony(answers)
            parts["model"] = said, np.zeros(2) if self._tags else np.average(said, axis=0, weights=counts)
        if logprobs is not None:  # and the classifier's is how common each label is
            sizes = [1, 1] if self._tags else [1 + self._overall[label_key(n)] for n in self._choices.labels]
            parts["classifier"] = np.concatenate(logprobs), self._evenness * np.log(sizes)
        terms, centres = map(np.array, zip(*parts.values(), strict=True))
        fit = fitting.fit(terms, targets, counts, centres)
        scales = dict(zip(parts, fit.scales.round(3).tolist(), strict=True))
        biases = tuple((fit.biases - fit.biases.mean()).round(3).tolist())
        words = self._words and logprobs is not None
        blend = Blend(scales.get("model", 0.0), scales.get("classifier", 0.0), biases, words, self._tags)
        probs = fitting.out_of_fold(terms, targets, counts, centres)
        pairs = zip(answers or [Answer()] * len(rows), np.split(probs, len(rows)), strict=True)
        changed = [blend.applied(answer, self._choices, shares) for answer, shares in pairs]
        return Variant(blend, changed, fitting.brier(probs, targets, counts))


def _values(variant: Variant) -> list[str]:
    return [label_key(answer.value) for answer in variant.answers]
