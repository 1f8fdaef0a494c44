"""An answer as choices that a fit can weigh: one choice among the labels, or a yes or no for each tag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench.answers.tags import tags_in
from workbench.evaluation.metrics import label_key
from workbench.solvers import Answer
from workbench.tuning.fitting import Array

UNNAMED = 0.01
"""The most probability that an option gets where a reply does not mention it."""


@dataclass(frozen=True)
class OneLabel:
    """Arrays have a row for each choice, and a column for each of its options."""

    labels: tuple[str, ...]

    @property
    def options(self) -> int:
        return len(self.labels)

    def chosen(self, value: Any) -> Array:
        """A 1 for each option that a target or an answer takes.

        >>> OneLabel(("yes", "no")).chosen("No").tolist()
        [[0.0, 1.0]]
        """
        key = label_key(value)
        return np.array([[key == label_key(label) for label in self.labels]], float)

    def testimony(self, answer: Answer) -> Array:
        """Each option's log-probability, as far as `answer` tells. One that could not be read favours none.

        >>> OneLabel(("a", "b")).testimony(Answer("b")).round(1).tolist()
        [[-4.6, 0.0]]
        """
        if not (answer.method and answer.probs):
            return np.log(np.maximum(self.chosen(answer.value), UNNAMED))
        rest = min(UNNAMED, *answer.probs.values())
        return np.log(np.maximum([[answer.probs.get(label, rest) for label in self.labels]], 1e-30))

    def decided(self, said: Answer, probs: Array, method: str) -> Answer:
        """`said`, with the value that `probs` favour."""
        shares = dict(zip(self.labels, probs[0].tolist(), strict=True))
        value = max(shares, key=shares.__getitem__)
        return replace(said, value=value, status="ok", probs=shares, raw_probs=said.probs, method=method)


class AnyTags(OneLabel):
    @property
    def options(self) -> int:
        return 2

    def chosen(self, value: Any) -> Array:
        """
        >>> AnyTags(("late", "rude")).chosen("Rude").tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        keys = set(map(label_key, tags_in(value)))
        return np.eye(2)[[int(label_key(tag) in keys) for tag in self.labels]]

    def testimony(self, answer: Answer) -> Array:
        return np.log(np.maximum(self.chosen(answer.value) * (answer.status == "ok"), UNNAMED))

    def decided(self, said: Answer, probs: Array, method: str) -> Answer:
        value = [tag for tag, (no, yes) in zip(self.labels, probs, strict=True) if yes > no]
        return replace(said, value=value, status="ok", method=method)


def choosing(labels: Sequence[str], tags: bool = False) -> OneLabel:
    return (AnyTags if tags else OneLabel)(tuple(labels))
