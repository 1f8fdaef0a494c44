"""The one test, on rows that the search never saw: the winner against three baselines."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from workbench._progress import each
from workbench.errors import BudgetSpent
from workbench.evaluation import Comparison, Run, compare, identity, stats, units
from workbench.evaluation.evaluate import seconds_of
from workbench.evaluation.result import Result, judge
from workbench.items import Item, cell_text, fingerprint, rows_of
from workbench.models.base import Model
from workbench.models.embeddings import Embed, embed
from workbench.solvers import Solver
from workbench.tuning.search import Contest
from workbench.tuning.settings import Settings
from workbench.tuning.splitting import LEAST_TEST

RANDOM, EMBEDDINGS = "4 random shots (five draws)", "embeddings alone"
DRAWS = 5
STEP = 32
STRETCH = 5
"""Unit vectors are so short that the regression's usual penalty would flatten it."""


def random_prompts(settings: Settings, model: Model, pool: pd.DataFrame) -> Solver:
    """Each item meets one of five draws. One draw can be lucky, and this costs no more than one."""
    solvers = [settings.edit(seed=settings.seed + draw).build(model, pool) for draw in range(DRAWS)]
    return lambda item: solvers[zlib.crc32(fingerprint(item["input"]).encode(errors="replace")) % DRAWS](item)


def embeddings_alone(pool: pd.DataFrame, embedder: Embed | None) -> Solver | None:
    """Logistic regression on the pool's embeddings, with no language model. None if it has one label."""
    from sklearn.linear_model import LogisticRegression

    targets = [cell_text(target).strip() for target in pool["target"]]
    if len(set(targets)) < 2:
        return None
    fitted = LogisticRegression(max_iter=1000).fit(STRETCH * embed(embedder, pool["input"]), targets)

    def classify(item: Item) -> str:
        return str(fitted.predict(STRETCH * embed(embedder, [item["input"]]))[0])

    return classify


def final_runs(
    contest: Contest, solvers: Mapping[str, Solver], priced: list[Settings], test: pd.DataFrame
) -> dict[str, Run]:
    """Every solver on as many of the first rows as the allowance pays for. No score bears on how many."""
    rows, results = rows_of(test), list[list[Result]]()

    def attempt(pair: tuple[Solver, int]) -> Result:
        started, row = time.perf_counter(), rows[pair[1]]
        answer = contest.ask(pair[0], row)
        return judge(answer, row, contest.metric, seconds_of(answer, started))

    def attempts(pairs: list[tuple[Solver, int]]) -> list[Result]:
        """A few failures are tried once more, since one would withhold the verdict."""
        made = each(attempt, pairs, False, workers=64)
        failed = [at for at, result in enumerate(made) if result.mendable]
        if 2 * len(failed) < len(made):
            for at, result in zip(failed, each(attempt, [pairs[at] for at in failed], False), strict=True):
                made[at] = result
        return made

    price = sum(contest.price(settings, most=True) for settings in priced) or 1e-9
    while count := int(
        min(STEP, len(rows) - len(results), max(0, 1 - contest.allowance.spent()) / price + 1e-9)
    ):
        if contest.allowance.tokens or contest.allowance.usd:  # estimates, so lose little if one is low
            count = min(count, STEP // 4)
        pairs = [(solver, len(results) + at) for at in range(count) for solver in solvers.values()]
        try:
            made = attempts(pairs)
        except BudgetSpent:
            if len(results) < LEAST_TEST:
                raise
            break
        results += [made[at : at + len(solvers)] for at in range(0, len(made), len(solvers))]
    if len(results) < LEAST_TEST:
        raise BudgetSpent(
            f"The budget pays for only {len(results)} test rows of the {LEAST_TEST} needed. Raise it."
        )
    fields = tuple(units.columns_named(test, contest.space.yours.prompt)) or ("input",)
    metric = contest.metric_name
    with identity.stamped(contest.metric) as stamp:
        return {
            name: Run(test.head(len(results)), column, metric, name, name, fields=fields, metric_stamp=stamp)
            for name, column in zip(solvers, zip(*results, strict=True), strict=True)
        }


def against_baselines(runs: Mapping[str, Run], winner: str) -> dict[str, Comparison]:
    """The winner against each other run, with Holm's correction over them all."""
    pairs = {name: compare(run, runs[winner]) for name, run in runs.items() if name != winner}
    corrected = stats.holm([pair.p_value for pair in pairs.values()])
    return {name: replace(pair, p_value=p) for (name, pair), p in zip(pairs.items(), corrected, strict=True)}
