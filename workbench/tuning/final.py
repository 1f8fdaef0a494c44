"""The one test, on rows that the search never saw: the winner, the cheapest near it, and baselines."""

import zlib

import pandas as pd

from workbench.evaluation import Run, units
from workbench.items import Item, fingerprint
from workbench.search._halving import HEARING
from workbench.search._splitting import has_targets
from workbench.solvers import Solver
from workbench.tuning.candidates import SHOTS, Candidate
from workbench.tuning.classifier import embeddings_alone
from workbench.tuning.contest import Contest, Standing

RANDOM, EMBEDDINGS = "4 random shots (five draws)", "embeddings alone"
DRAWS = 5


def cheapest(contest: Contest, margin: float) -> Standing:
    """The cheapest whose score, on the rows that both met, is within `margin` of the leader's.

    Cost is in money, if every price is known, then by the order of the models, and then in tokens.
    """
    leader, models = contest.leader, contest.space.start.models

    def is_near(other: Standing) -> bool:
        depth = min(len(other.results), len(leader.results))
        gap = contest.figures(leader, depth)[0] - contest.figures(other, depth)[0]
        return depth >= min(2 * HEARING, len(leader.results)) and gap <= margin + 1e-9

    is_priced = all(contest.cost(name).usd is not None for name in contest.entries)

    def cost(standing: Standing) -> tuple[float, int, float]:
        if not standing.paid:
            return 0, -1, 0
        mean = contest.cost(standing.paid)
        return (mean.usd or 0) if is_priced else 0, models.index(standing.candidate.model), mean.tokens

    return min(filter(is_near, contest.shown()), key=cost)


def final_runs(contest: Contest, chosen: list[Standing], test: pd.DataFrame) -> dict[str, Run]:
    space, own, table = contest.space, contest.space.start.settings, contest.table
    yours = next(iter(contest.entries))
    solvers, priced = {yours: contest.entries[yours].solver}, {space.yours}
    if has_targets(table) and not (space.start.solver or own.reading):
        random = Candidate(space.direct.edit(shots=SHOTS), space.yours.model)
        solvers[RANDOM] = _random_prompts(random, table)
        priced.add(random)
    if own.kind.picks and own.labels and space.embeds and has_targets(table):
        solvers[EMBEDDINGS] = embeddings_alone(table, own.labels, contest.embedder)
    for standing in chosen:
        solvers[standing.name] = contest.solver(standing)
        priced |= {contest.entries[standing.paid].candidate} if standing.paid else set()
    fields = tuple(units.columns_named(test, own.prompt)) or ("input",)
    return contest.marker.test(solvers, test, sum(map(contest.price, priced)), fields)


def _random_prompts(candidate: Candidate, pool: pd.DataFrame) -> Solver:
    """Each item meets one of five draws. One draw can be lucky, and this costs no more than one."""
    settings, model = candidate
    solvers = [settings.edit(seed=settings.seed + draw).build(model, pool) for draw in range(DRAWS)]

    def solver(item: Item) -> object:
        return solvers[zlib.crc32(fingerprint(item["input"]).encode(errors="replace")) % DRAWS](item)

    return solver
