"""The order of the examples (Lu et al. 2022): how much it matters, and how to choose one without labels.

Where the authors block repeated n-grams while the model invents probes, this drops repeated probes.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench._arguments import check_choice, check_count
from workbench._progress import Progress, each
from workbench.errors import SetupError
from workbench.evaluation import evaluate, stats
from workbench.evaluation.run import Run
from workbench.items import fingerprint, require_columns, rows_of
from workbench.models import scope
from workbench.selection._random import shuffled
from workbench.solvers.base import Prompted, with_demos
from workbench.solvers.classify import Classifier, label_probs, require_probs

Order = tuple[int, ...]

_HOLE = "\0"


def orders(count: int, n: int = 24, seed: int = 0) -> list[Order]:
    """All orders of `count` examples or, if they are more than `n`, the given one and others at random.

    >>> orders(2)
    [(0, 1), (1, 0)]
    """
    check_count("n", n)
    if math.factorial(count) <= n:
        return list(itertools.permutations(range(count)))
    found, tries = {tuple(range(count)): None}, itertools.count(seed * 1_000_003)
    while len(found) < n:
        found[tuple(shuffled(count, next(tries)))] = None
    return list(found)


def _arranged(demos: pd.DataFrame, n: int, seed: int) -> dict[Order, pd.DataFrame]:
    require_columns(demos, "demonstrations", "input", "target")
    if demos.empty:
        raise SetupError("There are no demonstrations to put in order. Pass a table of a few examples.")
    return {order: demos.iloc[list(order)] for order in orders(len(demos), n, seed)}


def order_spread(
    solver: Prompted,
    demos: pd.DataFrame,
    examples: pd.DataFrame,
    metric: str | None = None,
    *,
    n: int = 24,
    seed: int = 0,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """The `score` and the `run` on `examples` of each `order` of `demos`, for up to `n` orders."""
    arranged = _arranged(demos, n, seed)

    def run(order: Order) -> Run:
        done = evaluate(
            with_demos(solver, arranged[order]), examples, metric, name=str(order), progress=False
        )
        return done.whole()

    runs = each(run, list(arranged), progress, workers=1)
    return pd.DataFrame(
        {"order": list(arranged), "score": [r.score for r in runs], "run": pd.Series(runs, dtype=object)}
    )


def probe_set(
    solver: Prompted,
    demos: pd.DataFrame,
    *,
    n: int = 24,
    per_order: int = 2,
    seed: int = 0,
    max_tokens: int = 48,
) -> list[str]:
    """Inputs that the model invents when it continues each order of `demos`, pooled for all orders.

    It writes `per_order` for each, at temperature 2 with top-k 20. Repeats are left out.
    """
    prompt, model = with_demos(solver, None).prompt, solver.model
    if prompt.fields != ("input",):
        raise SetupError(
            f"Probes can be invented only for a template whose one field is {{input}}, and this has "
            f"{', '.join(prompt.fields)}. Pass unlabelled rows of your own as probes=."
        )

    def invent(table: pd.DataFrame) -> list[str]:
        start, _, after = str(prompt.render(_HOLE, table, "raw")).rpartition(_HOLE)
        stop = list(filter(None, ["\n", after.strip()]))
        samples = model.generate(start.rstrip(" "), max_tokens, 2.0, stop, per_order, seed, top_k=20)
        return [sample.text.strip() for sample in samples if sample.finish_reason != "refusal"]

    known = {"", *map(fingerprint, demos["input"])}
    texts = itertools.chain(*scope.together(invent, list(_arranged(demos, n, seed).values())))
    return list({key: text for text in texts if (key := fingerprint(text)) not in known}.values())


def global_entropy(probs: ArrayLike) -> float:
    """GlobalE: the entropy of the predicted labels over the probes (the rows).

    >>> round(global_entropy([[0.9, 0.1], [0.1, 0.9]]), 4), global_entropy([[0.6, 0.4], [0.6, 0.4]])
    (0.6931, 0.0)
    """
    predicted = np.argmax(probs, axis=1)
    return stats.entropy([count / len(predicted) for count in Counter(predicted).values()])


def local_entropy(probs: ArrayLike) -> float:
    """LocalE: the mean entropy of each probe's label probabilities.

    >>> round(local_entropy([[0.9, 0.1], [0.1, 0.9]]), 4), round(local_entropy([[0.6, 0.4], [0.6, 0.4]]), 4)
    (0.3251, 0.673)
    """
    return float(np.mean([stats.entropy(row) for row in np.asarray(probs)]))


def rank_orders(
    solver: Classifier,
    demos: pd.DataFrame,
    by: str = "global",
    *,
    probes: Sequence[str] | pd.DataFrame | None = None,
    n: int = 24,
    seed: int = 0,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """Each `order` with its `global` and `local` entropy on one probe set, the highest `by` first.

    All orders are ranked if there are at most `n`, and otherwise the given one and a sample. The solver must
    be a classifier that scores. For a template with other fields than `{input}`, pass rows as `probes`.
    """
    check_choice("by", by, ("global", "local"))
    require_probs(solver)
    arranged = _arranged(demos, n, seed)
    if probes is None:
        probes = probe_set(solver, demos, n=n, seed=seed)
    items = rows_of(probes) if isinstance(probes, pd.DataFrame) else list(probes)
    if not items:
        raise SetupError("The probe set is empty. Try another seed, or pass unlabelled inputs as probes=.")
    probs = each(
        lambda table: label_probs(with_demos(solver, table), items),
        list(arranged.values()),
        progress,
        workers=2,
    )
    table = pd.DataFrame(
        {
            "order": list(arranged),
            "global": list(map(global_entropy, probs)),
            "local": list(map(local_entropy, probs)),
        }
    )
    return table.sort_values(by, ascending=False, kind="stable", ignore_index=True)


def best_order(
    solver: Classifier,
    demos: pd.DataFrame,
    by: str = "global",
    *,
    n: int = 24,
    seed: int = 0,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """`demos` in the order that `rank_orders` puts first."""
    return demos.iloc[list(rank_orders(solver, demos, by, n=n, seed=seed, progress=progress)["order"][0])]
