"""Fitted calibration (Gundem et al. 2025), on scores that are centred as in Zhou et al. 2023.

Each term gives a log-probability for every row and label. The fit finds a scale for each term and a bias for
each label, so that the softmax of their sum best foretells the targets. One term is a calibration, and two
are a blend.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FOLDS = 5
USUAL_SCALE, RIDGE = 0.5, 2.0
"""With few rows, each scale stays near the first and each bias near 0. The second says how firmly."""


@dataclass(frozen=True)
class Fit:
    scales: Array
    biases: Array

    def probs(self, terms: Array) -> Array:
        """`terms` has the axes term, row and label."""
        logits = np.tensordot(self.scales, terms, 1) + self.biases
        weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def fit(terms: Array, targets: Array, weights: Array, centres: Array | None) -> Fit:
    """`targets` has a 1 for each row's label, and `weights` says how much each row counts.

    `centres` are taken from each term first. With None, there are no biases, so only the scales are fitted.
    """
    from scipy.optimize import minimize

    count, labels = len(terms), terms.shape[-1]
    centred = terms if centres is None else terms - centres[:, None]
    usual = np.concatenate([np.full(count, USUAL_SCALE), np.zeros(labels)])

    def loss(numbers: Array) -> tuple[float, Array]:
        probs = Fit(numbers[:count], numbers[count:]).probs(centred)
        errors = (probs - targets) * weights[:, None]
        surprise = -(weights[:, None] * targets * np.log(probs + 1e-300)).sum()
        slope = np.concatenate([(centred * errors).sum(axis=(1, 2)), errors.sum(axis=0)])
        return surprise + RIDGE * ((numbers - usual) ** 2).sum() / 2, slope + RIDGE * (numbers - usual)

    bounds = [(0, None)] * count + [(0, 0) if centres is None else (None, None)] * labels
    found = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    scales, biases = found[:count], found[count:]
    return Fit(scales, biases if centres is None else biases - scales @ centres)


def out_of_fold(terms: Array, targets: Array, weights: Array, centres: Array | None) -> Array:
    """Each row's probabilities, by a fit that did not see its target."""
    probs, folds = np.zeros_like(targets), np.arange(len(targets)) % FOLDS
    for fold in np.unique(folds):
        seen = folds != fold
        probs[~seen] = fit(terms[:, seen], targets[seen], weights[seen], centres).probs(terms[:, ~seen])
    return probs


def brier(probs: Array, targets: Array, weights: Array) -> float:
    """The mean squared error of the probabilities. It varies less from row to row than right or wrong does.

    >>> brier(np.array([[0.5, 0.5], [0.0, 1.0]]), np.eye(2), np.ones(2))
    0.25
    """
    return float(np.average(((probs - targets) ** 2).sum(axis=1), weights=weights))
