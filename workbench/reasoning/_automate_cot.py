"""Automate-CoT (Shum et al. 2023): augment labelled questions with chains, prune the wrong, select the best.

The selection follows the paper's formula, with the loss 1 - accuracy, and with plain steps in place of Adam.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench._arguments import check_count
from workbench._progress import Progress, each, reporting
from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.evaluation.trials import checked_rows, score_of, until_stopped
from workbench.items import Row
from workbench.reasoning._complexity import steps
from workbench.reasoning._found import Found
from workbench.selection._pool import distinct
from workbench.solvers import solve
from workbench.solvers.base import Prompted, with_demos

Floats = NDArray[np.float64]
Ints = NDArray[np.int_]


def gradient(p: Floats, picks: Ints, losses: Floats) -> Floats:
    """For one slot, from the example that each sampled prompt had there. The mean loss is the baseline.

    >>> gradient(np.array([0.5, 0.5]), np.array([0, 1]), np.array([0.2, 0.8])).round(4)
    array([-0.6,  0.6])
    """
    return np.bincount(picks, losses - losses.mean(), len(p)) / p / (len(picks) - 1)


def project(v: Floats, floor: float = 0.0) -> Floats:
    """The nearest distribution that has no probability below `floor`.

    >>> project(np.array([0.8, 0.5, -0.1])).round(4)
    array([0.65, 0.35, 0.  ])
    """
    excess = np.sort(v - floor)[::-1].cumsum() - (1 - floor * len(v))
    shift = float(np.max(excess / np.arange(1, len(v) + 1)))
    return np.maximum(v - shift, floor)


def descend(
    p: Floats, losses_of: Callable[[Ints], Floats], prompts: int, rate: float, random: np.random.Generator
) -> float:
    """One step on each slot's distribution, a row of `p`, in place. It returns the prompts' mean loss."""
    picks = np.column_stack([random.choice(len(slot), prompts, p=slot) for slot in p])
    losses = losses_of(picks)
    for slot, picked in zip(p, picks.T, strict=True):
        slot[:] = project(slot - rate * gradient(slot, picked, losses), floor=0.01 / len(slot))
    return float(losses.mean())


def likeliest(p: Floats) -> list[int]:
    """Each slot's likeliest example, but none twice: the surest slot chooses first."""
    left, chosen = p.round(12), {}
    for _ in p:
        slot, example = np.unravel_index(left.argmax(), left.shape)
        chosen[int(slot)], left[slot], left[:, example] = int(example), -1, -1
    return [chosen[slot] for slot in range(len(p))]


def _batches(rows: Sequence[Row], size: int, epochs: int, random: np.random.Generator) -> Iterator[list[Row]]:
    for _ in range(epochs):
        for part in np.array_split(random.permutation(len(rows)), max(1, len(rows) // size)):
            yield [rows[at] for at in part]


def automate_cot(
    solver: Prompted,
    examples: pd.DataFrame,
    k: int = 8,
    *,
    questions: int = 100,
    validation: int = 100,
    prompts: int = 10,
    batch: int = 10,
    epochs: int = 5,
    rate: float | None = None,
    metric: str | metrics.Metric = "exact",
    seed: int = 0,
    progress: bool | Progress = True,
) -> Found:
    """`k` demonstrations for `solver`, chosen from its own right chains by how well they teach it.

    Up to `questions` rows get a chain, and up to `validation` others judge `prompts` sampled prompts in each
    step. `rate` defaults to 10 / pool size², because the gradient grows as the probabilities shrink.

    A step judges a `batch` of rows, and the loss is the error rate. The steps are plain projected ones, where
    the authors' code uses Adam.
    """
    counts = {"k": k, "questions": questions, "validation": validation, "batch": batch, "epochs": epochs}
    for name, value in counts.items():
        check_count(name, value)
    check_count("prompts", prompts, least=2)
    with_demos(solver, None)
    shuffled = distinct(examples, k, "k").sample(frac=1, random_state=seed)
    rows, function = checked_rows(shuffled, "examples", metric, least=2)
    held = min(validation, len(rows) // 2)
    random, asked = np.random.default_rng(seed), rows[held : held + questions]
    batches, written = list(_batches(rows[:held], batch, epochs, random)), dict[int, Row]()

    def augment(at: int) -> None:
        answer = solve(solver, asked[at], catch=True)
        chain = "\n".join(steps(answer.rationale))
        right = score_of(answer, asked[at], function) >= 1 and bool(chain)
        written[at] = asked[at] | {"rationale": chain, "kept": right}

    with until_stopped() as ending:
        each(augment, range(len(asked)), progress)
    tried = pd.DataFrame([written[at] for at in sorted(written)])
    if tried.empty or not tried["kept"].any():
        ending.raise_if_stopped()
        raise SetupError(
            f"None of the {len(tried)} chains reached its target, so there is nothing to select from. "
            "Give the solver a few demonstrations, or use easier questions or a stronger model."
        )
    pool = tried[tried["kept"]].drop(columns="kept")
    p, losses = np.full((min(k, len(pool)), len(pool)), 1 / len(pool)), list[float]()

    def losses_on(items: list[Row]) -> Callable[[Ints], Floats]:
        def losses_of(picks: Ints) -> Floats:
            tries = [(with_demos(solver, pool.iloc[prompt]), row) for prompt in picks for row in items]
            scores = each(
                lambda pair: score_of(solve(*pair, catch=True), pair[1], function), tries, False, workers=64
            )
            means: Floats = np.reshape(scores, (len(picks), -1)).mean(axis=1)
            return 1 - means

        return losses_of

    if not ending.cause:
        with until_stopped() as ending, reporting(progress, len(batches), "step") as report:
            for items in batches:
                losses.append(descend(p, losses_on(items), prompts, rate or 10 / len(pool) ** 2, random))
                report(len(losses), len(batches))
    demos = pool.iloc[likeliest(p)].reset_index(drop=True)
    return Found(with_demos(solver, demos), tried, ending.reason, tuple(losses))
