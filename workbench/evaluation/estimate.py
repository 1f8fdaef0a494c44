"""What would a run cost? The solver is walked through its items, and no request is sent.

A call that the cache holds gets its real reply. A new one is counted, and gets a blank of the greatest
length that it allows. A blank states no answer, so a method of several steps goes its longest way.
"""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import pandas as pd

from workbench._arguments import check_solver
from workbench._progress import Progress, each
from workbench.evaluation import metrics
from workbench.evaluation.evaluate import checked_examples
from workbench.items import Row, rows_of
from workbench.models import LocalModel, Model, OpenAIModel, scope
from workbench.models.calls import Completion, Reply, Score, Text
from workbench.models.costs import Cost, price_text
from workbench.models.hosted.prices import Usage
from workbench.models.rehearsing import NOT_RUN
from workbench.models.tool_use.offers import ToolLike
from workbench.solvers import Answer, Solver, solve

_LETTERS = str.maketrans("0123456789", "ghijklmnop")


@dataclass(frozen=True, repr=False)
class Estimate:
    """The new `calls`, with their `tokens` and price. `cached` more calls are stored already, and free.

    Every reply is counted at its limit. `upper_bound` says that the calls, too, may turn out fewer.
    `exact_counts` says that prompts were counted by the model's tokenizer. `failed` items raised an error.
    `tools_skipped` says that prompts lack what the user's tools or environment would have given.
    """

    calls: int
    cached: int
    tokens: int
    usd: float | None
    upper_bound: bool
    exact_counts: bool
    failed: int = 0
    tools_skipped: bool = False

    def __repr__(self) -> str:
        parts = ["No new calls"]
        if self.calls:
            price = price_text(self.usd)
            calls = f"{self.calls:,} new {'call' if self.calls == 1 else 'calls'}"
            parts = [
                f"At most {calls}" if self.upper_bound else calls,
                f"up to {'' if self.exact_counts else 'about '}{self.tokens:,} tokens",
                price,
            ]
        if self.cached:
            parts.append(f"{self.cached:,} already stored")
        if self.failed:
            parts.append(f"{self.failed:,} items raised an error, so calls may be missing")
        if self.tools_skipped:
            parts.append("your tools were not run, so their results are not counted")
        return " · ".join(parts)


class Rehearsal:
    """Counts the calls of all that it `walk`s through. A call that several of them share counts once."""

    def __init__(self, rough: bool = False) -> None:
        self._rough, self._lock = rough, threading.Lock()
        self._new: dict[object, Cost] = {}
        self._cached: set[str] = set()
        self._seen: Counter[str] = Counter()

    def walk(
        self,
        solver: Solver,
        examples: pd.DataFrame,
        metric: metrics.Choice | None = None,
        progress: bool | Progress = False,
    ) -> None:
        check_solver(solver)
        examples = checked_examples(solver, examples, None)
        functions = [function for _, function in metrics.resolve_all(metric).values()]

        def item(row: Row) -> list[str]:
            with scope.trace() as log:
                answer = solve(solver, row, catch=True)
                blanks = [call.completion for call in log.calls if call.source == "live" and call.completion]
                for function in filterfalse(metrics.reads_target, functions):
                    if answer.status == "ok":
                        function(answer, row)
                    elif blanks:  # the real reply may be readable
                        function(Answer(blanks[-1].text), row)
            facts = {
                "failed": answer.status == "failed",
                "steps": bool(blanks and log.calls[1:]),
                "skipped": NOT_RUN in log.notes,
            }
            return [fact for fact, holds in facts.items() if holds]

        with scope.changed(rehearse=self._reply, on_text=None):
            self._seen.update(fact for facts in each(item, rows_of(examples), progress, 1) for fact in facts)

    @property
    def estimate(self) -> Estimate:
        new, seen = sum(self._new.values(), Cost()), self._seen
        skipped = bool(seen["skipped"])
        doubts = bool(seen["steps"]) or skipped, not seen["rough"], seen["failed"], skipped
        return Estimate(new.calls, len(self._cached), new.tokens, new.usd, *doubts)

    def _reply(self, model: Model, key: str, prompt: Text, parameters: dict[str, Any]) -> dict[str, Any]:
        if found := model._stored(key, prompt):
            self._cached.add(key)
            return dict(found[0], source=found[1])
        rough = self._rough or not model.exact_counts
        cost = _worst(model, prompt, parameters, rough)
        with self._lock:
            self._new[key if model.cache else object()] = cost
            self._seen["rough"] += rough
        if "continuations" in parameters:
            return Reply(scores=(Score(-1.0, (-1.0,)),) * len(parameters["continuations"])).to_json()
        # Its first word is its own, for real replies differ, and so do the calls that follow from them.
        blank = key[:8].translate(_LETTERS) + " the" * parameters["max_tokens"]
        return Reply(completion=Completion(blank)).to_json()


def _worst(model: Model, prompt: Text, parameters: dict[str, Any], rough: bool) -> Cost:
    def count(text: Text, tools: Sequence[ToolLike] = ()) -> int:
        return Model.count_tokens(model, text, tools) if rough else model.count_tokens(text, tools)

    endings, tools = parameters.get("continuations", ()), parameters.get("tools", ())
    if not isinstance(model, OpenAIModel):
        tokens = count(prompt, tools) + parameters.get("max_tokens", 0) + sum(map(count, endings))
        if isinstance(model, LocalModel) and model._think and not endings:
            tokens += model._reasoning_tokens
        return Cost(1, tokens, 0.0 if isinstance(model, LocalModel) else None)
    if endings:  # a server reads the prompt again for each
        usage = Usage(sum(count(prompt) + count(ending) for ending in endings), len(endings))
    else:
        to_reason = model._reasoning_tokens * model._dialect.reasons
        usage = Usage(count(model.render(prompt), tools), parameters["max_tokens"] + to_reason)
    return Cost(1, usage.prompt + usage.completion, model._usd(usage))


def estimate(
    solver: Solver,
    examples: pd.DataFrame,
    metric: metrics.Choice | None = None,
    *,
    progress: bool | Progress = True,
) -> Estimate:
    """What `evaluate` would spend on the same arguments. Pass the `metric` if it calls a model.

    No text is generated or scored, and no weights of a language model load. Your tools and environments are
    not run, though a solver's embedder and retriever are. To be sure of a limit, run under `wb.budget`.
    """
    rehearsal = Rehearsal()
    rehearsal.walk(solver, examples, metric, progress)
    return rehearsal.estimate
