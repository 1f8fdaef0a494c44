"""Unreliable explanations (Ye and Durrett 2022): does an explanation help, and can it be believed?

The paper has people judge whether an explanation entails its answer. Here a solver does.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from workbench._progress import Progress, each
from workbench.answers import extract_number
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evaluation.run import Run
from workbench.items import Row, cell_text, rows_of
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.reasoning._complexity import steps
from workbench.reasoning._cot import chain_of_thought
from workbench.solvers import Answer, Solver, answer, solve
from workbench.solvers.sampling import answer_key

QUESTION = "Context: {context}\nClaim: {input}\nIs the claim true or false?\nAnswer: "
REPLIES = {
    "no explanation": "{target}",
    "explain, then predict": "{rationale}\nThe answer is {target}.",
    "predict, then explain": "{target}, because {rationale}",
}
_POINTING = re.compile(
    r"\b(?:according to|as (?:\w+ )?in|in|from) the (?:context|passage|text)\b"
    r"|\b(?:the (?:context|passage|text)|it) (?:\w+ )?(?:says|states|mentions|shows|tells us)\b(?: that\b)?"
)


def explanations(
    model: Model,
    demos: Demos,
    question: str = QUESTION,
    *,
    parse: Callable[[str], Any] | None = None,
    max_tokens: int = 128,
) -> dict[str, Solver]:
    """Three solvers by name, from the same demonstrations. `question` is the template up to the reply."""
    if demos is None:
        raise SetupError("Only demonstrations show the model where to explain. Pass some with rationales.")
    (plain, direct), *explained = ((name, Prompt(question + reply)) for name, reply in REPLIES.items())
    options: dict[str, Any] = {"max_tokens": max_tokens, "parse": parse}
    solvers: dict[str, Solver] = {plain: answer(model, direct, demos, **options)}
    return solvers | {name: chain_of_thought(model, demos, prompt=p, **options) for name, p in explained}


def factuality(explanation: str, context: str) -> float:
    """The share of the least supported sentence's words that one paragraph of `context` holds.

    Words that only point to the context claim nothing, and are not counted.

    >>> factuality("Ada keeps bees. Ada sells blue bees.", "Ada keeps bees.\\nBo sells blue ink.")
    0.5
    >>> factuality("The context says that Ada keeps bees.", "Ada keeps bees.")
    1.0
    """

    def words(text: str) -> set[str]:
        return set(re.findall(r"\d+(?:[.,]\d+)*|\w+", text.casefold()))

    paragraphs = [words(paragraph) for paragraph in context.split("\n")]
    claims = (_POINTING.sub("", part.casefold()) for line in steps(explanation) for part in steps(line))
    sentences = [said for claim in claims if (said := words(claim))]
    return min((max(len(s & p) / len(s) for p in paragraphs) for s in sentences), default=math.nan)


def check_explanations(
    run: Run, judge: Solver | None = None, *, context: str = "context", progress: bool | Progress = True
) -> pd.DataFrame:
    """The run's explained rows, each with its `explanation`, its `factuality` and whether it is `consistent`.

    An explanation is consistent if `judge`, given it in place of the `context` column, reaches the same
    answer. Without a judge, the answers must be numbers, and the explanation must end on its own.
    """
    if context not in run.examples:
        raise SetupError(f"No column {context!r} to check against. Name yours, as in context='input'.")
    kept = {
        at: given
        for at, given in enumerate(run.answers)
        if given and given.status == "ok" and given.rationale
    }
    if judge is None and not all(isinstance(answer_key(given), float) for given in kept.values()):
        raise SetupError("Answers in words need a judge. Pass one, such as the solver with no explanation.")
    table = run.table.iloc[list(kept)].assign(explanation=[str(given.rationale) for given in kept.values()])

    def consistent(row: Row) -> bool:
        said = row.pop("explanation")
        if judge is None:
            implied = Answer(extract_number(said))
        else:
            implied = solve(
                judge, {name: row[name] for name in run.examples if name in row} | {context: said}
            )
        return answer_key(implied) == answer_key(Answer(row["answer"]))

    return table.assign(
        factuality=[factuality(row["explanation"], cell_text(row[context])) for row in rows_of(table)],
        consistent=each(consistent, rows_of(table), progress),
    )
