"""The arithmetic of reranking (Lazaridou et al. 2022), for an answer a, a question q and a passage p."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from workbench.evidence import Candidate

FACTORS = ("P(a|q,p)", "P(q|a,p)", "P(a|p)", "P(q|p)", "prior", "P(p|q)")
RAG = {"P(a|q,p)": 1.0, "prior": 1.0}
NOISY_CHANNEL = {"P(q|a,p)": 1.0, "P(a|p)": 1.0, "P(q|p)": -1.0}
EXPERTS = dict.fromkeys(FACTORS, 0.0) | {"P(a|q,p)": 1.0, "P(q|a,p)": 1.0, "prior": 1.0, "P(p|q)": 1.0}
"""The weights of a product of experts until they are tuned."""

FLOOR = 1e-6
"""The least prior, so that a passage with no score has a logarithm."""


def prior(scores: Sequence[float]) -> list[float]:
    """Each passage's share of the retriever's scores. It is uniform if none is above 0.

    >>> prior([3, 1]), prior([0, 0])
    ([0.75, 0.25], [0.5, 0.5])
    """
    positive = [max(score, 0.0) for score in scores]
    total = sum(positive)
    return [max(score / total, FLOOR) if total else 1 / len(scores) for score in positive]


def ranked(candidates: Sequence[Candidate], weights: Mapping[str, float]) -> list[Candidate]:
    """By falling weighted sum of their factors. Ties keep their order."""
    scored = (
        replace(one, score=sum(weight * one.factors[name] for name, weight in weights.items() if weight))
        for one in candidates
    )
    return sorted(scored, key=lambda one: -one.score)


def totals(candidates: Sequence[Candidate], summed: bool) -> dict[str, float]:
    """Each answer's log score: that of its best passage, or the sum over all of them."""
    combine = np.logaddexp if summed else max
    found: dict[str, float] = {}
    for one in candidates:
        found[one.answer] = float(combine(found.get(one.answer, -np.inf), one.score))
    return found


def fit(
    questions: Sequence[tuple[NDArray[np.float64], NDArray[np.float64]]], start: Sequence[float]
) -> list[float]:
    """The weights under which good candidates are likeliest, from each question's factors and gains.

    A Gaussian prior holds them near `start`, because a few dozen questions cannot fix six numbers.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    def loss(weights: NDArray[np.float64]) -> float:
        scores = [(factors @ weights, gains) for factors, gains in questions]
        missed = sum(logsumexp(each) - logsumexp(each, b=gains) for each, gains in scores)
        return float(missed + np.square(weights - start).sum() / 2)

    return [round(weight, 3) for weight in minimize(loss, start, method="L-BFGS-B").x.tolist()]
