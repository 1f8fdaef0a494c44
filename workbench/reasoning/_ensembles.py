"""Rationale-augmented ensembles (Wang et al. 2022): vote over prompts that differ in their examples."""

import math
import random
from dataclasses import dataclass
from itertools import cycle, islice

import pandas as pd

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench.demos import Selector
from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.evaluation.trials import checked_rows, score_of
from workbench.items import Item
from workbench.models import scope
from workbench.reasoning._self_consistency import Voter
from workbench.solvers import Answer, Solver, solve
from workbench.solvers.base import Prompted, with_demos
from workbench.solvers.sampling import sample_answers


@dataclass(frozen=True, eq=False)
class Ensemble(Voter):
    members: tuple[Solver, ...]

    def samples(self, item: "str | Item") -> list[Answer]:
        with scope.changed(on_text=None):
            return scope.together(lambda member: solve(member, item), self.members)


@dataclass(frozen=True, eq=False)
class Shuffled:
    """The `index`th of a run of random orders, none of which comes again before all have been used."""

    demos: Selector | pd.DataFrame
    index: int
    seed: int

    def __call__(self, item: Item) -> pd.DataFrame:
        table = self.demos(item) if callable(self.demos) else self.demos
        dice, orders = random.Random(self.seed), dict[tuple[int, ...], None]()
        wanted = self.index % math.factorial(len(table))
        while len(orders) <= wanted:
            orders[tuple(dice.sample(range(len(table)), len(table)))] = None
        return table.iloc[list(list(orders)[wanted])]


def shuffled_orders(solver: Prompted, n: int = 40, *, seed: int = 0) -> Ensemble:
    """A solver that votes over `n` orders of the demonstrations."""
    check_count("n", n)
    if (demos := getattr(solver, "demos", None)) is None:
        raise SetupError("This solver has no demonstrations to shuffle. Build it with demos=.")
    return Ensemble(tuple(with_demos(solver, Shuffled(demos, index, seed)) for index in range(n)))


def rewritten_rationales(
    solver: Prompted,
    n: int = 40,
    *,
    samples: int = 16,
    metric: str | metrics.Metric = "exact",
    seed: int = 0,
    progress: bool | Progress = True,
) -> Ensemble:
    """A solver that votes over `n` prompts, each with one rationale replaced by one of the model's own.

    It now draws `samples` chains for each demonstration, after the others, and keeps those that end right.
    """
    check_count("n", n)
    if not isinstance(demos := getattr(solver, "demos", None), pd.DataFrame) or "rationale" not in demos:
        raise SetupError(
            "This needs a solver whose demonstrations are a table with rationales, not a selector."
        )
    rows, function = checked_rows(demos, "demonstrations", metric)

    def rewrite(at: int) -> list[tuple[int, str]]:
        others = with_demos(solver, pd.DataFrame(rows[:at] + rows[at + 1 :], columns=demos.columns))
        answers = sample_answers(others, rows[at], samples, seed=seed)
        return [(at, a.rationale) for a in answers if a.rationale and score_of(a, rows[at], function) >= 1]

    kept = list(dict.fromkeys(pair for pairs in each(rewrite, range(len(rows)), progress) for pair in pairs))
    if not kept:
        raise SetupError(
            f"None of the model's {samples * len(rows)} chains reached its demonstration's target. "
            "Raise samples=, or use easier demonstrations or a stronger model."
        )
    random.Random(seed).shuffle(kept)
    tables = (
        pd.DataFrame([*rows[:at], rows[at] | {"rationale": chain}, *rows[at + 1 :]])
        for at, chain in islice(cycle(kept), n)
    )
    return Ensemble(tuple(with_demos(solver, table) for table in tables))
