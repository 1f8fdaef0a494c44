"""A classifier that needs no language model: logistic regression on embeddings, and perhaps on words too."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.items import Item, cell_text, input_of
from workbench.models.embeddings import Embed, embed
from workbench.solvers import Solver
from workbench.tuning.choosing import OneLabel
from workbench.tuning.fitting import FOLDS, Array

Classifier = Callable[[Sequence[str]], Array]
"""From texts to log-probabilities, on the axes text, choice and option."""

STRETCH = 5
"""Unit vectors are so short that the regression's usual penalty would flatten it."""
MOST_WORDS = 20_000
UNSEEN = 1e-4
"""The probability of an option that no example takes."""


def trained(pool: pd.DataFrame, choices: OneLabel, embedder: Embed | None, words: bool = False) -> Classifier:
    """`words` adds the TF-IDF of words and of pairs of words."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = [cell_text(text) for text in pool["input"]]
    counter = TfidfVectorizer(
        token_pattern=r"\w+|[^\w\s]|^$", ngram_range=(1, 2), sublinear_tf=True, max_features=MOST_WORDS
    )
    if words:
        counter.fit(texts)

    def features(some: Sequence[str]) -> Any:
        vectors = embed(embedder, some).astype(float)
        return STRETCH * (hstack([vectors, counter.transform(some)], "csr") if words else vectors)

    known, targets = features(texts), np.array([choices.chosen(target) for target in pool["target"]])
    regressions = [_regression(known, taken) for taken in targets.swapaxes(0, 1)]

    def logprobs(asked: Sequence[str]) -> Array:
        seen = features(asked)
        return np.log(np.stack([regression(seen) for regression in regressions], axis=1) + UNSEEN)

    return logprobs


def _regression(features: Any, taken: Array) -> Callable[[Any], Array]:
    """For one choice. `taken` has a 1 for each row's option."""
    from sklearn.linear_model import LogisticRegression

    rows, options = taken.nonzero()
    regression = (
        LogisticRegression(max_iter=1000).fit(features[rows], options) if len(set(options)) > 1 else None
    )

    def probs(asked: Any) -> Array:
        found = np.zeros((asked.shape[0], taken.shape[1]))
        found[:, np.unique(options)] = regression.predict_proba(asked) if regression else 1
        return found

    return probs


def out_of_fold(
    pool: pd.DataFrame, count: int, choices: OneLabel, embedder: Embed | None, words: bool
) -> Array:
    """Log-probabilities for the first `count` rows, each by a classifier that was not trained on it."""
    found, folds = dict[int, Array](), math.ceil(FOLDS * count / len(pool))
    for fold in range(folds):
        held = range(fold, count, folds)
        classifier = trained(pool.iloc[np.setdiff1d(range(len(pool)), held)], choices, embedder, words)
        found |= zip(held, classifier([cell_text(pool["input"].iloc[at]) for at in held]), strict=True)
    return np.array([found[at] for at in range(count)])


def embeddings_alone(pool: pd.DataFrame, labels: Sequence[str], embedder: Embed | None = None) -> Solver:
    """The baseline that a language model must beat to be worth its calls."""
    classifier = trained(pool, OneLabel(tuple(labels)), embedder)

    def solver(item: Item) -> str:
        return labels[int(classifier([cell_text(input_of(item))]).argmax())]

    return solver
