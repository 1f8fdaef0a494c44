"""A classifier that needs no language model: logistic regression on embeddings, and perhaps on words too."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.evaluation.metrics import label_key
from workbench.items import cell_text
from workbench.models.embeddings import Embed, embed
from workbench.tuning.fitting import FOLDS, Array

STRETCH = 5
"""Unit vectors are so short that the regression's usual penalty would flatten it."""
MOST_WORDS = 20_000
UNSEEN = 1e-4
"""The probability of a label that no example has."""


def trained(
    pool: pd.DataFrame, labels: Sequence[str], embedder: Embed | None, words: bool = False
) -> Callable[[Sequence[str]], Array]:
    """A function from texts to each label's log-probability. `words` adds TF-IDF of words and word pairs."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    places = places_of(pool["target"].tolist(), labels)
    texts, places = [cell_text(text) for text in pool["input"][places >= 0]], places[places >= 0]
    if len(set(places)) < 2:
        return lambda asked: np.log(np.tile(np.isin(range(len(labels)), places), (len(asked), 1)) + UNSEEN)
    counter = TfidfVectorizer(
        token_pattern=r"\w+|[^\w\s]|^$", ngram_range=(1, 2), sublinear_tf=True, max_features=MOST_WORDS
    )
    if words:
        counter.fit(texts)

    def features(some: Sequence[str]) -> Any:
        vectors = embed(embedder, some).astype(float)
        return STRETCH * (hstack([vectors, counter.transform(some)], "csr") if words else vectors)

    regression = LogisticRegression(max_iter=1000).fit(features(texts), places)

    def logprobs(asked: Sequence[str]) -> Array:
        probs = np.zeros((len(asked), len(labels)))
        probs[:, regression.classes_] = regression.predict_proba(features(asked))
        return np.log(probs + UNSEEN)

    return logprobs


def out_of_fold(
    pool: pd.DataFrame, count: int, labels: Sequence[str], embedder: Embed | None, words: bool
) -> Array:
    """Log-probabilities for the first `count` rows, each by a classifier that was not trained on it."""
    found, folds = np.zeros((count, len(labels))), math.ceil(FOLDS * count / len(pool))
    for fold in range(folds):
        held = np.arange(fold, count, folds)
        classifier = trained(pool.iloc[np.setdiff1d(range(len(pool)), held)], labels, embedder, words)
        found[held] = classifier([cell_text(text) for text in pool["input"].iloc[held]])
    return found


def places_of(targets: Sequence[object], labels: Sequence[str]) -> np.ndarray[Any, np.dtype[np.int_]]:
    """Where each target stands among `labels`, or -1.

    >>> places_of(["No", "yes", None], ["yes", "no"]).tolist()
    [1, 0, -1]
    """
    place = {label_key(label): at for at, label in enumerate(labels)}
    return np.array([place.get(label_key(target), -1) for target in targets], int)
