"""A model as the judge of free text, and how far its verdicts agree with a person's."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.evaluation import stats
from workbench.evaluation.run import Run
from workbench.items import Item, Row, as_item, cell_text
from workbench.models import Model, scope
from workbench.prompts import Prompt
from workbench.solvers import Answer, classify

RUBRIC = "A good answer is correct, and does what the request asks."
INSTRUCTION = "Judge an answer by this rubric, and reply with yes or no.\n\nRubric: "
QUESTION = "Answer to judge: {answer}\nDoes the answer meet the rubric, yes or no?\nVerdict: {target}"
FEWEST_RATINGS = 20
VERDICT_TOKENS = 512


@dataclass(frozen=True, eq=False)
class Judge:
    model: Model
    rubric: str
    max_tokens: int = VERDICT_TOKENS

    @property
    def __name__(self) -> str:
        """Runs are compared only if their metrics have one name, so two judges or rubrics never are."""
        stamp = hashlib.sha256(self.rubric.encode(errors="replace")).hexdigest()[:6]
        return f"judged by {self.model.name}, rubric {stamp}"

    def __call__(self, answer: Answer, row: Item) -> float:
        verdict = self.verdict(answer, row)
        return float(verdict.value == "yes") if verdict.status == "ok" else math.nan

    def verdict(self, answer: Answer | str, row: "str | Item") -> Answer:
        """The judge's own answer, `yes` or `no`, with its exact prompt and reply."""
        prompt, fields = case(self.rubric, answer, row)
        solver = classify(self.model, prompt, ("yes", "no"), max_tokens=self.max_tokens)
        with scope.changed(sample=None, on_text=None):
            return solver(fields)


def case(rubric: str, answer: Answer | str, row: "str | Item") -> tuple[Prompt, Row]:
    """The judge's prompt for one answer, and the fields to fill it with."""
    fields = as_item(row)
    given = () if isinstance(row, str) else (row.get("gold_reference"), row.get("target"))
    reference = next(filter(None, (cell_text(cell).strip() for cell in given)), "")
    lines = ["Context: {context}"] * bool(cell_text(fields.get("context")))
    lines += ["Request: {input}", *["Reference answer: {reference}"] * bool(reference), QUESTION]
    said = answer.value if isinstance(answer, Answer) else answer
    return Prompt("\n".join(lines), INSTRUCTION + rubric), fields | {"answer": said, "reference": reference}


def judge(model: Model, rubric: str = RUBRIC, *, max_tokens: int = VERDICT_TOKENS) -> Judge:
    """A metric: 1 if `model` says that an answer meets `rubric`, and 0 if it says that it does not.

    It reads the row's `input` and `context`, and its `gold_reference` or `target` if it has one.
    A judge that writes its verdict has `max_tokens` to reason in, and is asked again if it is unclear.
    The rubric can name any other column in braces. Check the verdicts with `agreement` before you trust them.
    """
    if not isinstance(model, Model):
        raise SetupError(
            f"The judge must be a model, not {type(model).__name__}. "
            "Make one with wb.LocalModel(name) or wb.OpenAIModel(name)."
        )
    if not isinstance(rubric, str) or not rubric.strip():
        raise SetupError(f"The rubric is {rubric!r:.60}. Say in a sentence or two what a good answer does.")
    check_count("max_tokens", max_tokens)
    return Judge(model, rubric.strip(), max_tokens)


@dataclass(frozen=True, repr=False)
class Agreement:
    """The items that both a metric and a person judged, counted by what each of them said."""

    both_good: int
    both_bad: int
    too_lenient: int
    too_strict: int

    @property
    def items(self) -> int:
        return self.both_good + self.both_bad + self.too_lenient + self.too_strict

    @property
    def share(self) -> float:
        return (self.both_good + self.both_bad) / self.items if self.items else math.nan

    @property
    def interval(self) -> stats.Interval:
        """The 95% interval of `share`."""
        return stats.wilson(self.both_good + self.both_bad, self.items) if self.items else (math.nan,) * 2

    @cached_property
    def kappa(self) -> float:
        """Cohen's: 1 for full agreement, and 0 for what chance gives, or a judge that always says the same.

        >>> round(Agreement(20, 15, 10, 5).kappa, 2), Agreement(9, 0, 1, 0).kappa
        (0.4, 0.0)
        """
        if self.items in (self.both_good, self.both_bad):  # with one verdict alone, chance agrees too
            return math.nan
        from sklearn.metrics import cohen_kappa_score

        counts = self.both_good, self.both_bad, self.too_lenient, self.too_strict
        return float(cohen_kappa_score([1, 0, 1, 0], [1, 0, 0, 1], sample_weight=counts))

    def __repr__(self) -> str:
        if not self.items:
            return "No answer has both a verdict and a rating yet."
        low, high = self.interval
        kappa = "" if math.isnan(self.kappa) else f"; kappa {self.kappa:.2f}, where 0 is chance"
        few = f" Rate at least {FEWEST_RATINGS}, good and bad, before you trust this."
        return (
            f"The judge agrees on {self.both_good + self.both_bad:,} of {self.items:,} rated answers "
            f"({self.share:.0%}, 95% interval {low:.0%} to {high:.0%}{kappa}). "
            f"It passed {self.too_lenient:,} rated bad, and failed {self.too_strict:,} rated good."
        ) + few * (self.items < FEWEST_RATINGS or math.isnan(self.kappa))


def agreement(run: Run, ratings: Iterable[bool | None]) -> Agreement:
    """How far `run`'s verdicts match `ratings`: for each row, True (good), False (bad) or None."""
    given = list(ratings)
    if len(given) != len(run):
        raise SetupError(
            f"There are {len(given):,} ratings for {len(run):,} rows. Give one for each, None where unrated."
        )
    if not run.in_percent or run.metric is None:
        raise SetupError("Agreement needs scores that are 0 or 1. Use run.rescore(wb.judge(model, rubric)).")
    found: Counter[tuple[bool, bool]] = Counter()
    for result, rating in zip(run.results, given, strict=True):
        if pd.api.types.is_scalar(rating) and pd.isna(rating):
            continue
        if not isinstance(rating, int | float | np.generic) or rating not in (0, 1):
            raise SetupError(f"{rating!r:.60} is not a rating. Give True (good), False (bad) or None.")
        if result.status == "ok" and result.score is not None:
            found[bool(result.score), bool(rating)] += 1
    return Agreement(found[True, True], found[False, False], found[True, False], found[False, True])
