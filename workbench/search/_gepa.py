"""GEPA's loop (Agrawal et al. 2025) is the `gepa` package's. Every call that it asks for is made here.

It picks a prompt that is best on some validation row, runs it on a few training rows, has it rewritten, and
keeps the new one if that does better on those rows. We give it the runs, the teacher and the time to stop.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from statistics import fmean, median
from typing import Any

from workbench.errors import ModelError, SetupError
from workbench.evaluation.result import Result
from workbench.items import Row
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.search._marking import Marker, by_each_metric, worth
from workbench.search._rewriting import REQUEST, Failure, Part, Rewrite, failure, rewritten
from workbench.solvers import Solver
from workbench.solvers.base import innermost

Texts = Mapping[Part, str]

BATCH, MOST_REWRITES = 8, 100
PATIENCE = 3
"""So many unusable replies in a row show that the teacher cannot do the job."""


def parts_to_rewrite(prompt: Prompt) -> tuple[Part, ...]:
    """Those that the user wrote or, if none, the one that suits the prompt."""
    parts: tuple[Part, ...] = ("instruction", "system")
    return tuple(p for p in parts if getattr(prompt, p).strip()) or (parts[prompt.is_verbatim],)


@dataclass
class Reflector:
    """`build` makes a solver from a prompt. `scores` has each prompt's mean on the validation rows."""

    start: Prompt
    build: Callable[[Prompt], Solver]
    teacher: Model
    marker: Marker
    request: str = REQUEST
    on_rewrite: Callable[[Sequence[Rewrite]], None] | None = None
    scores: dict[Prompt, float] = field(default_factory=dict)
    rewrites: list[Rewrite] = field(default_factory=list)
    trouble: str = ""
    """Why the teacher was given up on, if it was."""
    price: float = 0.0
    """The share of the allowance that the dearest prompt takes for a row."""
    _tries: int = 0
    _wasted: int = 0
    _fatal: SetupError | None = None
    _shown: tuple[Failure, ...] = ()
    _before: float = 0.0
    _new: tuple[Part, str, str] | None = None
    _validation: Sequence[Row] = ()

    def __post_init__(self) -> None:
        self.build = lru_cache(maxsize=4)(self.build)  # building a reader indexes its documents

    @property
    def ranked(self) -> list[Prompt]:
        """The best first. The start, or else the older, wins a tie."""
        return sorted(self.scores, key=lambda prompt: -self.scores[prompt]) or [self.start]

    @cached_property
    def _labels(self) -> Sequence[str]:
        inner = innermost(self.build(self.start))
        return tuple(getattr(inner, "labels", getattr(inner, "tags", ())))

    def run(self, train: Sequence[Row], validation: Sequence[Row], until: float, seed: int) -> None:
        """Search until the share `until` of the allowance is spent. A validation takes a tenth of that."""
        from gepa import api

        allowance, first = self.marker.allowance, validation[:BATCH]
        self.marker.check_start(self._results(self.start, first))
        affordable = (until - allowance.spent()) / max(self.price, 1e-9)
        self._validation = validation[: max(BATCH, int(affordable / 10))]
        step = 2 * BATCH + 1 + len(self._validation)

        def is_over(state: Any) -> bool:
            # Replies that are cached cost nothing, so a prompt with no failures would never spend it all.
            is_idle = self._tries >= MOST_REWRITES or state.i > max(self._tries, 1) * len(train) / BATCH
            return bool(self.trouble) or is_idle or allowance.spent() + step * self.price > until

        optimize: Any = api.optimize
        optimize(
            {part: getattr(self.start, part) for part in parts_to_rewrite(self.start)},
            list(train),
            list(self._validation),
            adapter=self,
            reflection_minibatch_size=min(BATCH, len(train)),
            skip_perfect_score=False,
            stop_callbacks=is_over,
            logger=self,
            seed=seed,
        )
        if self._fatal:
            raise self._fatal

    def _results(self, prompt: Prompt, rows: Sequence[Row]) -> list[Result]:
        allowance, solver = self.marker.allowance, self.build(prompt)
        spent = allowance.spent()
        results = self.marker.mark_all([(solver, row) for row in rows])
        self.price = max(self.price, (allowance.spent() - spent) / len(rows))
        return results

    # What `gepa` calls.

    def evaluate(self, batch: Sequence[Row], candidate: Texts, capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        prompt = self.start.edit(**{str(part): text for part, text in candidate.items()})
        results = self._results(prompt, batch)
        lost = [any(mark.mendable for mark in by_each_metric(result)) for result in results]
        if 2 * sum(lost) > len(lost):
            worth(results[lost.index(True)])  # which raises the outage
        mean = fmean(worth(result) for result, failed in zip(results, lost, strict=True) if not failed)
        # A row whose call failed says nothing for or against the prompt.
        scores = [mean if failed else worth(result) for result, failed in zip(results, lost, strict=True)]
        self._record(prompt, mean, batch[0] is self._validation[0])
        # Scores above 1 have no known full marks, so there the worse half are the failures.
        passing = 1 if self.marker.highest <= 1 else math.nextafter(median(scores), math.inf)
        traces = [
            failure(prompt, row, result) if score < passing and not failed else None
            for row, result, score, failed in zip(batch, results, scores, lost, strict=True)
        ]
        return EvaluationBatch(results, scores, traces)

    def _record(self, prompt: Prompt, mean: float, validated: bool) -> None:
        if validated:
            self.scores[prompt] = mean
            self.rewrites[-1:] = [replace(last, score=mean) for last in self.rewrites[-1:]]
        elif self._new:
            self.rewrites.append(Rewrite(*self._new, tuple(dict.fromkeys(self._shown)), (self._before, mean)))
            self._new = None
        else:
            self._before = mean
        if self.on_rewrite:
            self.on_rewrite(tuple(self.rewrites))

    def make_reflective_dataset(
        self, candidate: Texts, batch: Any, parts: list[Part]
    ) -> dict[Part, list[Any]]:
        self._shown = tuple(filter(None, batch.trajectories))
        return {part: [each._asdict() for each in self._shown] for part in parts}

    def propose_new_texts(self, candidate: Texts, dataset: object, parts: list[Part]) -> Texts:
        """`gepa` would swallow the teacher's errors and ask again, so they are kept here."""
        if not self._shown:
            return {}
        [part], cause = parts, "Its replies were empty, cut short or the same as before."
        self._tries += 1
        try:
            with self.marker.allowance.meter.counting():
                new = rewritten(
                    self.teacher, candidate[part], self._shown, self._labels, self.request, self._tries
                )
        except ModelError as error:
            new, cause = None, str(error)
        except SetupError as error:
            new, cause, self._fatal, self._wasted = None, str(error), error, PATIENCE
        self._wasted = 0 if new else self._wasted + 1
        if self._wasted >= PATIENCE:
            self.trouble = (
                f"The teacher, {self.teacher.name}, gave no usable rewrite {PATIENCE} times running. {cause}"
            )
        self._new = (part, candidate[part], new) if new else None
        return {part: new} if new else {}

    def log(self, message: str) -> None:
        """Its running commentary would be printed otherwise."""
