"""Active-Prompt (Diao et al. 2023): have a person explain the questions that the model is least sure of."""

import statistics
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import pandas as pd

from workbench._arguments import check_choice, check_count
from workbench._progress import Progress, each
from workbench.errors import SetupError
from workbench.evaluation import stats
from workbench.items import rows_of
from workbench.selection._pool import distinct
from workbench.solvers import Answer, Solver
from workbench.solvers.sampling import answer_key, sample_answers

Values = Sequence[Hashable]
"""One item's sampled answers. None stands for any that could not be read."""


def disagreement(values: Values) -> float:
    """
    >>> disagreement([3, 3, 3, 5, 7])
    0.6
    """
    return len(set(values)) / len(values)


def entropy(values: Values) -> float:
    """
    >>> round(entropy([3, 3, 3, 5, 7]), 4)
    0.9503
    """
    return stats.entropy(count / len(values) for count in Counter(values).values())


def variance(values: Values) -> float:
    """Of the answers that are numbers, over k - 1 as in the paper.

    >>> variance([3, 3, 3, 5, 7])
    3.2
    """
    numbers = [float(value) for value in values if isinstance(value, int | float) and abs(value) < 1e150]
    return statistics.variance(numbers) if len(numbers) > 1 else 0.0


MEASURES: dict[str, Callable[[Values], float]] = {f.__name__: f for f in (entropy, disagreement, variance)}


def active_prompt(
    pool: pd.DataFrame,
    n: int,
    solver: Solver,
    *,
    measure: str = "entropy",
    samples: int = 10,
    temperature: float = 0.7,
    seed: int = 0,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """The `n` rows on which `samples` answers of `solver` differ most, with `uncertainty` and `sampled`.

    `measure` is `entropy`, `disagreement`, or `variance` for numbers. No target is read.

    Unreadable answers count as one more answer, and are left out of a variance. A classifier that gives
    probabilities is asked once a row, and its labels are drawn from those.
    """
    check_choice("measure", measure, MEASURES)
    not_numbers = SetupError(
        "Variance needs answers that are numbers. Give the solver parse=wb.answers.extract_number, "
        "or choose measure='entropy'."
    )
    labels = getattr(solver, "labels", ())
    if measure == "variance" and any(isinstance(answer_key(Answer(label)), str) for label in labels):
        raise not_numbers
    check_count("samples", samples, least=2)
    table = distinct(pool, n)
    sampled = each(
        lambda row: [
            answer_key(answer) for answer in sample_answers(solver, row, samples, temperature, seed)
        ],
        rows_of(table),
        progress,
    )
    if measure == "variance" and n and not any(isinstance(v, float) for values in sampled for v in values):
        raise not_numbers
    ranked = table.assign(
        uncertainty=[round(MEASURES[measure](values), 12) for values in sampled],
        sampled=pd.Series(sampled, table.index, dtype=object).array,
    )
    return ranked.sort_values("uncertainty", ascending=False, kind="stable").head(n)
