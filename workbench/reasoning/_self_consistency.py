"""Self-consistency (Wang et al. 2022): sample many chains, and let their answers vote."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from workbench._arguments import check_solver
from workbench.errors import SetupError
from workbench.items import Item
from workbench.solvers.base import Answer, Solver, solve
from workbench.solvers.sampling import answer_key, check_sampling, sample_answers

Verifier = Callable[[Answer, Item], float]
"""The weight of an answer's vote, given the item without its target. True is 1, and False rejects it."""


def groups(answers: Sequence[Answer]) -> list[list[int]]:
    """The positions of each distinct answer, in order of first occurrence. Those not `ok` are in none."""
    found: dict[Hashable, list[int]] = {}
    for position, answer in enumerate(answers):
        if answer.status == "ok":
            found.setdefault(answer_key(answer), []).append(position)
    return list(found.values())


def spelt(answer: Answer) -> str:
    return f"{answer.value:.15g}" if isinstance(answer.value, float) else str(answer.value)


def tally(answers: Sequence[Answer]) -> dict[str, list[Answer]]:
    """The samples behind each distinct answer, the commonest first.

    >>> tally([Answer(3), Answer("$1,000"), Answer(1000)])
    {'$1,000': [Answer('$1,000'), Answer(1000)], '3': [Answer(3)]}
    """
    ranked = sorted(groups(answers), key=len, reverse=True)
    return {spelt(answers[group[0]]): [answers[at] for at in group] for group in ranked}


def vote(answers: Sequence[Answer], weights: Sequence[float] | None = None) -> Answer:
    """The commonest answer, with each one's share of the votes as `probs`. Ties go to the first.

    >>> vote([Answer(18), Answer("26"), Answer("18.0"), *[Answer(status="unparsed")] * 3]).value
    18
    """
    given = [1.0] * len(answers) if weights is None else weights
    voters = [kept for group in groups(answers) if (kept := [at for at in group if given[at] > 0])]
    calls = tuple(call for answer in answers for call in answer.calls)
    if failed := [answer for answer in answers if answer.status == "failed"]:
        return replace(failed[0], calls=calls)
    if not voters:
        if groups(answers):
            return Answer(status="unparsed", notes=("No sample passed the verifier.",), calls=calls)
        cut_short = {answer.status for answer in answers} == {"truncated"}
        return Answer(status="truncated" if cut_short else "unparsed", calls=calls)
    totals = [math.fsum(given[at] for at in group) for group in voters]
    firsts = [answers[group[0]] for group in voters]
    winner, whole = firsts[totals.index(max(totals))], math.fsum(totals)
    shares = {spelt(first): total / whole for first, total in zip(firsts, totals, strict=True)}
    return Answer(
        winner.value,
        rationale=winner.rationale,
        probs=shares,
        calls=calls,
        evidence=winner.evidence,
        steps=winner.steps,
    )


class Voter(ABC):
    """A solver that gathers several answers and decides among them."""

    def __call__(self, item: "str | Item") -> Answer:
        return solve(lambda fields: self.decide(self.samples(fields), fields), item)

    @abstractmethod
    def samples(self, item: "str | Item") -> list[Answer]:
        """The answers that vote on `item`."""

    def decide(self, answers: Sequence[Answer], item: Item) -> Answer:
        return vote(answers)


@dataclass(frozen=True, eq=False)
class SelfConsistent(Voter):
    solver: Solver
    n: int
    temperature: float
    top_k: int | None
    seed: int
    verifier: Verifier | None

    def __post_init__(self) -> None:
        check_solver(self.solver, "reasoning.chain_of_thought")
        check_sampling(self.n, self.temperature)

    def samples(self, item: "str | Item") -> list[Answer]:
        return sample_answers(self.solver, item, self.n, self.temperature, self.seed, self.top_k)

    def decide(self, answers: Sequence[Answer], item: Item) -> Answer:
        if self.verifier is None:
            return vote(answers)
        weights = [self.verifier(answer, item) if answer.status == "ok" else 0 for answer in answers]
        for weight in weights:
            if not isinstance(weight, Real | np.bool_) or not 0 <= weight < math.inf:
                raise SetupError(
                    f"The verifier gave {weight!r:.60}. Make it return True, False or a weight of 0 or more."
                )
        return vote(answers, weights)


def self_consistency(
    solver: Solver,
    n: int = 40,
    *,
    temperature: float = 0.7,
    top_k: int | None = 40,
    seed: int = 0,
    verifier: Verifier | None = None,
) -> SelfConsistent:
    """A solver that takes the commonest of `n` sampled answers of any `solver`. Unreadable ones abstain.

    With a `verifier(answer, item)`, only the answers that pass it vote.

    A verifier may also give a weight, and its item has no target. `probs` holds the shares of the vote.
    """
    return SelfConsistent(solver, n, temperature, top_k, seed, verifier)
