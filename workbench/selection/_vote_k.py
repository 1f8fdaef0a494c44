"""Vote-k (Su et al. 2022): which unlabelled items are worth labelling.

Every item votes for its k nearest others. Each pick that an item has voted for divides the weight of its
votes by rho, so later picks go where nothing has been picked yet. Unlike the authors' code, the second stage
keeps those weights up to date.
"""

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
    ballot = Ballot(unit(rows), k, rho, exact)
    for _ in range(min(n, len(rows))):
        ballot.pick(ballot.best())
    return ballot.picks


def confidence(solver: Prompted, item: Item) -> float:
    """The mean log-probability of the tokens of the solver's own prediction."""
    call = solve(solver, item).calls[0]
    if call.completion is None:
        return float(np.mean(max(call.scores, key=lambda score: score.logprob).token_logprobs))
    if not call.completion.text:
        return -np.inf
    return float(np.mean(solver.model.score(call.prompt, [call.completion.text])[0].token_logprobs))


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
    vectors, k = embed(embedder, table["input"]), min(150, max(2, len(table) // 10)) if k is None else k
    if solver is None:
        return table.iloc[fast_vote_k(vectors, n, k, rho)]

    ballot = Ballot(vectors, k, rho)
    if labelled is None:
        for _ in range(max(1, n // 10)):
            ballot.pick(ballot.best())
        labelled = table.iloc[ballot.picks]
    else:
        require_columns(labelled, "labelled examples", "input")
        fields = [name for name in likely_fields(table) if name in labelled]
        places = {key: position for position, key in enumerate(item_keys(table, fields))}
        for key in dict.fromkeys(item_keys(labelled, fields)):
            if key in places:
                ballot.pick(places[key])
    if "target" not in labelled or not all(map(fingerprint, labelled["target"])):
        raise SetupError(
            f"The second stage needs labels for the first picks. Label vote_k(pool, {max(1, n // 10)}), "
            "and pass those rows as labelled=."
        )
    if (wanted := n - len(ballot.picks)) > 0:
        rest = np.setdiff1d(np.arange(len(table)), ballot.picks)
        prompted = with_demos(solver, nearest(labelled, shots, embedder=embedder))
        sure = each(lambda row: confidence(prompted, row), rows_of(table.iloc[rest]), progress)
        doubtful = rest[np.argsort(sure, kind="stable")][: max(wanted, len(rest) - len(rest) // 10)]
        for band in np.array_split(doubtful, wanted):
            ballot.pick(ballot.best(band))
    return table.iloc[ballot.picks[:n]]
