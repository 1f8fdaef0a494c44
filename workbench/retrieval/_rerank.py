"""Sample answers from each passage, then rerank them (Lazaridou et al. 2022).

Every distinct answer is scored against every passage. Departures: each passage's first answer is greedy, and
P(p|q) is a mean over tokens, because the sum would only pick the shortest passage.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real

import numpy as np
import pandas as pd

from workbench._arguments import check_choice, check_count, invalid
from workbench._progress import Progress
from workbench.answers import normalize_text
from workbench.answers.phrases import leads_in
from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.evaluation import evaluate, metrics
from workbench.evaluation.trials import checked_rows, score_of
from workbench.evidence import Candidate, Evidence, Passage
from workbench.fields import fill
from workbench.items import Item, Row
from workbench.models import scope
from workbench.models.base import Model
from workbench.prompts import Prompt, Request
from workbench.retrieval import _rerank_factors
from workbench.retrieval._open_book import (
    DEMOS,
    LINE_END,
    PROMPT,
    Reading,
    citing,
    lines_of,
    no_hits,
    reported,
)
from workbench.retrieval._rerank_factors import FACTORS
from workbench.retrieval.passages import Retriever
from workbench.solvers.base import Answer, checked_prompt
from workbench.solvers.classify import normalise

DIRECT, CHANNEL, REVERSE = (
    ("evidence", "input", "target"),
    ("evidence", "target", "input"),
    ("input", "evidence"),
)
# Each factor is one field of one few-shot layout. Two that share a layout also share the work on its passage.
CONDITIONALS = {
    "P(a|q,p)": (DIRECT, "target"),
    "P(q|p)": (DIRECT, "input"),
    "P(a|p)": (CHANNEL, "target"),
    "P(q|a,p)": (CHANNEL, "input"),
    "P(p|q)": (REVERSE, "evidence"),
}
OF_THE_ANSWER = ("P(a|q,p)", "P(a|p)", "P(q|a,p)")


@dataclass(frozen=True, eq=False)
class Reranker(Reading):
    """It ranks pairs of an answer and a passage by `weights`. With `summed`, an answer's pairs add up."""

    samples: int
    temperature: float
    weights: Mapping[str, float]
    summed: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("samples", self.samples)
        lines_of(self.prompt)
        numbers = all(isinstance(weight, Real) and math.isfinite(weight) for weight in self.weights.values())
        if not (numbers and any(self.weights.values()) and self.weights.keys() <= set(FACTORS)):
            raise invalid("weights", self.weights, f"Give numbers, not all 0, to: {', '.join(FACTORS)}.")
        self.model.require("score")

    def _solve(self, item: Item) -> Answer:
        if not (found := self.search(item["input"])):
            return no_hits()
        demos = demonstrations(self.demos, item)
        evidence = self._evidence(item, found, demos)
        passages = evidence.passages
        answers = self._propose(item, passages, demos)
        if not answers:
            return Answer(status="unparsed", notes=("No passage gave a whole answer.",), evidence=evidence)
        priors = dict(
            zip(passages, _rerank_factors.prior([passage.score for passage in passages]), strict=True)
        )
        measured = scope.together(lambda p: self._candidates(item, p, priors[p], answers, demos), passages)
        candidates = _rerank_factors.ranked([one for each in measured for one in each], self.weights)
        shares = normalise(_rerank_factors.totals(candidates, self.summed))
        best = Answer(max(shares, key=shares.__getitem__), probs=shares)
        return citing(best, replace(evidence, candidates=tuple(candidates)))

    def _request(self, item: Item) -> Request:
        demos, found = demonstrations(self.demos, item), self.first_search(item)
        first = self._evidence(item, found, demos).passages[0] if found else Passage("", "no passage")
        return Request(self._asked(item, first, demos), len(demos))

    def _evidence(self, item: Item, found: list[Passage], demos: list[Row]) -> Evidence:
        """Each passage has prompts of its own, so only one that is too long alone is dropped."""
        fits = {
            p: self.model.fits(self._before(DIRECT, "target", _pair(item, p), demos), self.max_tokens + 8)
            for p in found
        }
        return reported([p for p in fits if fits[p]], [p for p in fits if not fits[p]], self.model)

    def _asked(self, item: Item, passage: Passage, demos: list[Row]) -> str:
        """The prompt from which answers are drawn."""
        return self._before(DIRECT, "target", _pair(item, passage), demos).rstrip(" ")

    def _propose(self, item: Item, passages: Sequence[Passage], demos: list[Row]) -> list[str]:
        """The distinct answers, each in the spelling that came first."""

        def draw(asked: tuple[int, Passage]) -> str:
            index, text = asked[0], self._asked(item, asked[1], demos)
            heat = self.temperature if index else 0.0
            [reply] = self.model.generate(text, self.max_tokens, heat, LINE_END, seed=index)
            return "" if reply.finish_reason != "stop" or leads_in(reply.text) else reply.text.strip()

        distinct: dict[str, str] = {}
        for said in filter(None, scope.together(draw, list(product(range(self.samples), passages)))):
            distinct.setdefault(normalize_text(said), said)
        return list(distinct.values())

    def _candidates(
        self, item: Item, passage: Passage, prior: float, answers: list[str], demos: list[Row]
    ) -> list[Candidate]:
        def logprob(asked: tuple[str, str]) -> float:
            name, row = asked[0], _pair(item, passage) | {"target": asked[1]}
            if name == "prior":
                return math.log(prior)
            layout, field = CONDITIONALS[name]
            # The line's end is scored too, or the start of an answer would always beat the whole of it.
            [score] = self.model.score(self._before(layout, field, row, demos), [f"{row[field]}\n"])
            return score.logprob / (len(score.token_logprobs) if field == "evidence" else 1)

        def key(name: str, said: str) -> tuple[str, str]:
            return name, said if name in OF_THE_ANSWER else ""

        wanted = list(dict.fromkeys(key(name, said) for name in self.weights for said in answers))
        known = dict(zip(wanted, scope.together(logprob, wanted), strict=True))
        return [
            Candidate(said, passage, {name: known[key(name, said)] for name in self.weights})
            for said in answers
        ]

    def _before(self, layout: tuple[str, ...], field: str, row: Row, demos: list[Row]) -> str:
        """The few-shot prompt with its fields in the order of `layout`, up to where `field` would stand."""
        lines, prompt = lines_of(self.prompt), self.prompt
        template = "\n".join(lines[name] for name in layout)
        shots = [*(fill(template, demo) for demo in demos), fill(template.partition(f"{{{field}}}")[0], row)]
        opening = (
            [fill(part, row) for part in (prompt.system, prompt.instruction)] if layout == DIRECT else []
        )
        return "\n\n".join(filter(None, [*opening, prompt.separator.join(shots)]))


def _pair(item: Item, passage: Passage) -> Row:
    return {**item, "evidence": str(passage)}


def rerank(
    model: Model,
    retriever: Retriever,
    method: str = "product_of_experts",
    k: int = 5,
    demos: Demos = DEMOS,
    *,
    samples: int = 4,
    temperature: float = 0.7,
    weights: Mapping[str, float] | None = None,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = 32,
) -> Reranker:
    """A solver that draws `samples` answers from each of `k` passages, and picks one by `method`.

    That is `rag`, `noisy_channel` or `product_of_experts`, which alone takes `weights`.
    An answer's `.evidence.candidates` hold every factor.

    Until tuned, P(a|q,p), P(q|a,p), P(p|q) and the prior weigh 1, and the others 0. With n distinct answers,
    an item takes up to `k * (samples + 3 * n + 2)` calls.
    """
    usual = {
        "rag": _rerank_factors.RAG,
        "noisy_channel": _rerank_factors.NOISY_CHANNEL,
        "product_of_experts": _rerank_factors.EXPERTS,
    }
    check_choice("method", method, usual)
    if weights is not None and method != "product_of_experts":
        raise SetupError(f"{method} has fixed weights. Leave them out, or pass method='product_of_experts'.")
    prompt, chosen = checked_prompt(model, prompt, demos), dict(usual[method] if weights is None else weights)
    return Reranker(
        model, prompt, demos, retriever, k, max_tokens, samples, temperature, chosen, method == "rag"
    )


def tune_weights(
    solver: Reranker,
    held_out: pd.DataFrame,
    metric: str | metrics.Metric = "f1",
    *,
    workers: int = 4,
    progress: bool | Progress = True,
) -> Reranker:
    """`solver`, a product of experts, with its weights fitted on questions that you will not test on.

    It maximises the likelihood of the better candidates, under a prior that holds the weights near their
    start.
    """
    if not isinstance(solver, Reranker) or solver.summed:
        raise SetupError("Only a product of experts has weights to tune. Make one with retrieval.rerank.")
    rows, function = checked_rows(held_out, "held-out questions", metric)
    run = evaluate(solver, pd.DataFrame(rows), function, workers=workers, progress=progress).whole()
    questions = []
    for answer, row in zip(run.answers, rows, strict=True):
        candidates = answer.evidence.candidates if answer and answer.evidence else ()
        gains = np.array([score_of(Answer(one.answer), row, function) for one in candidates])
        if len(set(gains)) > 1:
            table = np.array([[one.factors[name] for name in solver.weights] for one in candidates])
            questions.append((table, gains - gains.min()))
    if not questions:
        raise SetupError(
            f"In none of the {len(rows):,} held-out questions was one candidate better than another, "
            "so there is nothing to learn. Add questions, or raise samples."
        )
    fitted = _rerank_factors.fit(questions, list(solver.weights.values()))
    return replace(solver, weights=dict(zip(solver.weights, fitted, strict=True)))
