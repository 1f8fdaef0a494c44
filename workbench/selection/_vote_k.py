"""Vote-k (Su et al. 2022): which unlabelled items are worth labelling.

Every item votes for its k nearest others. A vote weighs rho ** -(the picks that its voter has voted for), and
an item's score is the weight of its votes, so later picks go where nothing has been picked yet. Unlike the
authors' code, the second stage keeps those weights up to date.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench.demos import likely_fields
from workbench.errors import SetupError
from workbench.items import Item, fingerprint, item_keys, require_columns, rows_of
from workbench.models.embeddings import Embed, embed, unit
from workbench.selection._ballot import Ballot
from workbench.selection._knn import nearest
from workbench.selection._pool import MAX_POOL, distinct
from workbench.solvers.base import Prompted, solve, with_demos


def first_stage(ballot: Ballot, n: int) -> list[int]:
    """Pick the item with the highest score, which discounts its voters, until there are `n`."""
    while len(ballot.picks) < n:
        ballot.pick(ballot.best())
    return ballot.picks


def second_stage(ballot: Ballot, n: int, confidences: Sequence[float]) -> list[int]:
    """Cut the unpicked items into buckets by the model's confidence, and pick the best of each."""
    buckets = n - len(ballot.picks)
    least_sure_first = ballot.unpicked[np.argsort(confidences, kind="stable")]
    without_surest_tenth = max(buckets, len(confidences) - len(confidences) // 10)
    for bucket in np.array_split(least_sure_first[:without_surest_tenth], buckets):
        ballot.pick(ballot.best(among=bucket))
    return ballot.picks


def confidence(solver: Prompted, item: Item) -> float:
    """The mean log-probability of the tokens of the solver's own prediction."""
    call = solve(solver, item).calls[0]
    if call.completion is None:
        return float(np.mean(max(call.scores, key=lambda score: score.logprob).token_logprobs))
    if not call.completion.text:
        return -np.inf
    return float(np.mean(solver.model.score(call.prompt, [call.completion.text])[0].token_logprobs))


def fast_vote_k(
    embeddings: ArrayLike, n: int, k: int = 150, rho: float = 10, *, exact: bool | None = None
) -> list[int]:
    """The row numbers of `n` picks (or of all rows, if there are fewer), in the order picked.

    A `k` that reaches the number of rows becomes a tenth of them. Above 20,000 rows, the neighbours are
    approximate unless `exact=True`.

    >>> angles = np.radians([0, 10, 22, 37, 90, 100, 115])
    >>> fast_vote_k(np.column_stack([np.cos(angles), np.sin(angles)]), 3, k=2)
    [1, 4, 2]
    """
    check_count("n", n, least=0)
    if not n:
        return []
    rows = np.asarray(embeddings)
    if not rows.size or len(rows) > MAX_POOL:
        raise SetupError(
            f"vote-k picks from 1 to {MAX_POOL:,} embeddings, and got an array of shape {rows.shape}."
        )
    return first_stage(Ballot(unit(rows), k, rho, exact), min(n, len(rows)))


def vote_k(
    pool: pd.DataFrame,
    n: int = 100,
    solver: Prompted | None = None,
    *,
    labelled: pd.DataFrame | None = None,
    shots: int = 4,
    k: int | None = None,
    rho: float = 10,
    embedder: Embed | None = None,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """The `n` rows of `pool` to label, in the order picked. Without a `solver`, this is fast vote-k.

    With one, votes pick the first tenth. The solver, shown the `shots` nearest of those, answers the rest,
    and one pick comes from each band of its confidence. The first picks' labels are the pool's targets, or
    else come in `labelled`. `k` defaults to 150, or a tenth of a pool of under 1,500.
    """
    table = distinct(pool, n)
    n = min(n, len(table))
    if not n:
        return table.head(0)
    if solver is not None:
        with_demos(solver, None).model.require("score")
    if k is None:
        k = min(150, max(2, len(table) // 10))
    vectors = embed(embedder, table["input"])
    if solver is None:
        return table.iloc[fast_vote_k(vectors, n, k, rho)]

    ballot, tenth = Ballot(vectors, k, rho), max(1, n // 10)
    if labelled is None:
        labelled = table.iloc[first_stage(ballot, tenth)]
    else:
        for row in _rows_in(table, labelled):
            ballot.pick(row)
    if "target" not in labelled or not all(map(fingerprint, labelled["target"])):
        raise SetupError(
            f"The second stage needs labels for the first picks. Label vote_k(pool, {tenth}), "
            "and pass those rows as labelled=."
        )
    if len(ballot.picks) >= n:
        return table.iloc[ballot.picks[:n]]
    prompted = with_demos(solver, nearest(labelled, shots, embedder=embedder))
    confidences = each(partial(confidence, prompted), rows_of(table.iloc[ballot.unpicked]), progress)
    return table.iloc[second_stage(ballot, n, confidences)]


def _rows_in(table: pd.DataFrame, labelled: pd.DataFrame) -> list[int]:
    """Where in `table` the `labelled` examples stand, of those that it holds."""
    require_columns(labelled, "labelled examples", "input")
    fields = [name for name in likely_fields(table) if name in labelled]
    places = {key: position for position, key in enumerate(item_keys(table, fields))}
    return [places[key] for key in dict.fromkeys(item_keys(labelled, fields)) if key in places]
