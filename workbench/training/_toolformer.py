"""Toolformer (Schick et al. 2023): a model is trained on texts into which it has put the calls that help it.

Departure from the paper: there is no loss on a result, which the model will never have to write.
"""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from workbench._progress import Progress, each
from workbench.errors import SetupError
from workbench.items import Row
from workbench.models.base import Model
from workbench.training.core.records import Record
from workbench.training.core.rounds import Learned, Trainer, check_trainer, learning, train, yielded
from workbench.training.core.trainer import fine_tune
from workbench.training.tool_use.annotating import (
    Annotators,
    Candidate,
    annotators_of,
    check_text,
    kept,
)
from workbench.training.tool_use.inline import closing, written
from workbench.training.tool_use.live_calls import with_tools

ADVICE = "Use texts whose next words a tool can supply, more samples, a lower threshold or a larger model."
MOST_TEXTS = 100_000


def augmented(text: str, calls: Sequence[Candidate]) -> Record:
    """`text` with these calls in their places, as a record whose results are given.

    >>> augmented("It is 42.", [Candidate(5, 1.0, "calculator(6 * 7)", "42")]).target
    'It is [calculator(6 * 7) -> 42] 42.\\n'
    """
    target, given, done = "", [], 0
    for one in sorted(calls, key=lambda one: one.position):
        target += text[done : one.position] + written(one.call, one.result)
        given.append((len(target) - len(closing(one.result)), len(target)))
        done = one.position
    return Record("", target + text[done:] + "\n", tuple(given))


def toolformer(
    model: Model,
    texts: "Sequence[str] | pd.Series[str]",
    tools: Annotators,
    *,
    parse: Callable[[str], Any] | None = None,
    trainer: Trainer = fine_tune,
    progress: bool | Progress = True,
) -> Learned:
    """Annotate `texts` with calls to `tools`, and train `model` on those texts that keep any.

    Each of `tools` is a built-in one, or an `annotator`. The solver is `with_tools`, and reads its answer
    with `parse`. Round 0 is the untrained model, with no calls.
    """
    annotators = annotators_of(tools)
    usable = [one.tool for one in annotators]
    untrained = with_tools(model, usable, max_calls=0, parse=parse)
    check_trainer(trainer, model)
    model.require("score")
    corpus = _checked(texts)

    def annotate(text: str) -> tuple[list[Row], list[Candidate]]:
        found = [(one, each_tool.threshold) for each_tool in annotators for one in each_tool(model, text)]
        chosen = kept([one for one, _ in found], [threshold for _, threshold in found])
        return [_described(text, one, threshold, chosen) for one, threshold in found], chosen

    with learning(untrained, progress) as learned:
        annotated = each(annotate, corpus, progress, workers=8)
        if yielded(learned, [row for rows, _ in annotated for row in rows], ADVICE):
            records = [
                augmented(text, calls) for text, (_, calls) in zip(corpus, annotated, strict=True) if calls
            ]
            train(learned, trainer, records, with_tools(model, usable, parse=parse))
    return learned


def _checked(texts: "Sequence[str] | pd.Series[str]") -> list[str]:
    if not isinstance(texts, list | tuple | pd.Series) or not 1 <= len(texts) <= MOST_TEXTS:
        raise SetupError(f"The texts must be a list, or a table's column, of 1 to {MOST_TEXTS:,} strings.")
    for text in texts:
        check_text(text)
    return list(dict.fromkeys(text.strip() for text in texts))


def _described(text: str, one: Candidate, threshold: float, chosen: Sequence[Candidate]) -> Row:
    return {
        "text": text,
        "position": one.position,
        "call": one.call,
        "result": one.result,
        "gain": one.gain if one.losses else float("nan"),
        "outcome": one.verdict(threshold, chosen),
    }
