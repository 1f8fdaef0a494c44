"""One row's outcome, and the one way in which an answer gets its score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.items import Item, cell_text, value_text
from workbench.solvers import Answer
from workbench.solvers.base import cause_of, is_lasting

UNJUDGED = "The metric's own call failed. "


class Mark(NamedTuple):
    """What a further metric made of an answer."""

    status: str
    score: float | None
    reason: str
    error: str | None
    lasting: bool


@dataclass(frozen=True)
class Result:
    """One row's outcome. `answer` is None if it is `unfinished`, and `score` if there is nothing to judge.

    `reason` is the metric's own. `others` holds the marks of a run's further metrics, by their names.
    """

    answer: Answer | None = None
    status: str = "unfinished"
    score: float | None = None
    seconds: float = 0.0
    reason: str = ""
    others: Mapping[str, Mark] = field(default_factory=dict)

    @property
    def error(self) -> str | None:
        return self.answer.error if self.answer else None

    @property
    def outcome(self) -> str:
        """`right`, `partly right` or `wrong`; `answered` if it has no score; or the status of no answer."""
        if self.status != "ok":
            return self.status
        if self.score is None:
            return "answered"
        return "right" if self.score >= 1 else "partly right" if self.score > 0 else "wrong"

    @property
    def said(self) -> str:
        """The answer as text or, where there is none, what came instead."""
        if (answer := self.answer) is None:
            return ""
        if answer.status == "ok":
            return value_text(answer.value)
        return answer.error or (answer.calls[-1].reply_text if answer.calls else "")

    @property
    def mendable(self) -> bool:
        """Whether it failed in a way that running again may mend."""
        return self.status == "failed" and not (self.answer and self.answer.lasting)

    @property
    def objections(self) -> list[str]:
        """The metric's reason, and each further metric that the answer fell short of, with its reason."""
        short = {
            name: mark for name, mark in self.others.items() if mark.score is not None and mark.score < 1
        }
        named = (f"✗ {name}: {mark.reason}".removesuffix(": ") for name, mark in short.items())
        return [*filter(None, [self.reason]), *(named if self.answer and self.answer.status == "ok" else ())]

    def under(self, name: str) -> "Result":
        """This row by one of the further metrics."""
        if self.answer is None:
            return self
        status, score, reason, error, lasting = self.others[name]
        return Result(replace(self.answer, error=error, lasting=lasting), status, score, self.seconds, reason)


def judge(answer: Answer, row: Item, metric: metrics.Metric | None, seconds: float) -> Result:
    if answer.status == "ok" and (answer.error or "").startswith(UNJUDGED):
        answer = replace(answer, error=None, lasting=False)
    if metric is None or (metrics.skips_blanks(metric) and not cell_text(row["target"]).strip()):
        return Result(answer, answer.status, None, seconds)
    if answer.status != "ok":
        return Result(answer, answer.status, 0.0, seconds)
    try:
        given = metric(answer, row)
    except SetupError:
        raise
    except Exception as error:  # the answer is kept, so that it can be scored again
        kept = replace(answer, error=UNJUDGED + cause_of(error), lasting=is_lasting(error))
        return Result(kept, "failed", 0.0, seconds)
    score, reason = _score_and_reason(given)
    status, score = ("unparsed", 0.0) if math.isnan(score) else ("ok", score)
    return Result(answer, status, score, seconds, reason)


def _score_and_reason(given: object) -> tuple[float, str]:
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], str | None)
    score, reason = given if isinstance(given, tuple) and is_pair else (given, getattr(given, "reason", ""))
    if not isinstance(score, Real | np.bool_) or math.isinf(score):
        raise SetupError(
            f"The metric gave {given!r:.60}. Make it return a finite number, True or False, "
            "or a pair of that and a reason."
        )
    return float(score), reason or ""


def judge_by_all(answer: Answer, row: Item, named: Mapping[str, metrics.Metric], seconds: float) -> Result:
    """The result by the first metric, with the marks of the others."""
    if not named:
        return judge(answer, row, None, seconds)
    first, *rest = (judge(answer, row, metric, seconds) for metric in named.values())
    marks = (Mark(r.status, r.score, r.reason, r.error, bool(r.answer and r.answer.lasting)) for r in rest)
    return replace(first, others=dict(zip(list(named)[1:], marks, strict=True)))
