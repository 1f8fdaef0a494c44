"""Choosing examples one at a time by Q-learning (Zhang, Feng and Tan 2022).

A state is the examples so far. An action adds a candidate, whose label is seen only afterwards, or stops.
The reward is the change in validation accuracy. This is the authors' offline stage, conservative Q-learning
on random episodes, without their online stage. No feature depends on the number or order of the labels, so a
policy carries over to other tasks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench._storage.arrays import opened_arrays, save_arrays
from workbench._storage.formats import decoded
from workbench.errors import SetupError
from workbench.evaluation import evaluate, stats
from workbench.items import fingerprint, require_columns, rows_of
from workbench.models import scope
from workbench.models.local.files import importing
from workbench.selection._pool import distinct
from workbench.selection._random import shuffled
from workbench.solvers.base import with_demos
from workbench.solvers.classify import Classifier, label_probs, require_probs

if TYPE_CHECKING:
    from torch import Tensor

Features = NDArray[np.float64]

HIDDEN = 16


def actions(solver: Classifier, shown: pd.DataFrame, candidates: pd.DataFrame, steps: int) -> Features:
    """A row for each candidate: its top probability, margin and entropy, and the step as one 1 among 0s.

    A last row of zeros stands for stopping. The network has no bias, so it values that at 0, as is right.
    """
    probs = np.sort(label_probs(with_demos(solver, shown), rows_of(candidates)), axis=1)
    entropy = np.array([stats.entropy(row) for row in probs]) / math.log(probs.shape[1])
    step = np.eye(steps)[[len(shown)] * len(probs)]
    rows = np.column_stack([probs[:, -1], probs[:, -1] - probs[:, -2], entropy, step])
    return np.vstack([rows, np.zeros(rows.shape[1])])


@dataclass(frozen=True, eq=False)
class Step:
    """The `actions` that were open, the one `taken`, and its `reward`."""

    actions: Features
    taken: int
    reward: float


def play_episodes(
    pool: pd.DataFrame,
    solver: Classifier,
    validation: pd.DataFrame,
    *,
    episodes: int = 20,
    steps: int = 4,
    candidates: int = 100,
    seed: int = 0,
    progress: bool | Progress = True,
) -> list[list[Step]]:
    """Episodes of random choices, each among its own `candidates` rows of `pool`, outside `validation`."""
    require_probs(solver)
    for name, value in {"episodes": episodes, "steps": steps, "candidates": candidates}.items():
        check_count(name, value)
    require_columns(pool, "pool of examples", "input", "target")
    require_columns(validation, "validation examples", "input", "target")
    table = distinct(pool, steps, "steps")
    table = table[~table["input"].map(fingerprint).isin(set(map(fingerprint, validation["input"])))]
    if min(len(table), candidates) < steps:
        raise SetupError(
            f"{steps} steps need as many candidates, and there are {min(len(table), candidates)} outside "
            "the validation examples. Use a larger pool, raise candidates= or lower steps=."
        )

    def accuracy(shown: pd.DataFrame) -> float:
        return evaluate(with_demos(solver, shown), validation, progress=False).whole().score

    zero_shot = accuracy(table.head(0))

    def play(episode: int) -> list[Step]:
        drawn = table.iloc[shuffled(len(table), seed * 1_000_003 + episode)[:candidates]]
        scores = [zero_shot, *(accuracy(drawn[: step + 1]) for step in range(steps))]
        # The candidates are in a random order, so taking the first is a random choice.
        return [
            Step(actions(solver, drawn[:t], drawn[t:], steps), 0, scores[t + 1] - scores[t])
            for t in range(steps)
        ]

    return each(play, range(episodes), progress, workers=1)


def conservative_penalty(values: "Tensor", taken: "Tensor") -> "Tensor":
    """Holds down the values of actions that were not tried.

    >>> import torch
    >>> round(conservative_penalty(torch.tensor([1.0, 0.0]), torch.tensor(1.0)).item(), 4)
    0.3133
    """
    return values.logsumexp(dim=-1) - taken


def _q(weights: Sequence[Any], features: Any) -> Any:
    """The network, on numpy's arrays or torch's."""
    first, second, direct = weights
    return (features @ first).clip(0) @ second + features @ direct


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A trained Q-network for prompts of up to `steps` examples. `losses` is by round of 100 updates."""

    weights: tuple[Features, ...]
    steps: int
    losses: tuple[float, ...]

    def __repr__(self) -> str:
        return f"Policy({self.steps} steps, loss {self.losses[0]:.3f} → {self.losses[-1]:.3f})"

    def values(self, features: Features) -> Features:
        return np.asarray(_q(self.weights, features))

    def choose(
        self, pool: pd.DataFrame, solver: Classifier, *, candidates: int = 100, seed: int = 0
    ) -> pd.DataFrame:
        """Pick greedily among `candidates` random rows of `pool`. It may stop early."""
        require_probs(solver)
        check_count("candidates", candidates)
        table = distinct(pool, candidates, "candidates")
        left, picks = shuffled(len(table), seed)[:candidates], list[int]()
        while left and len(picks) < self.steps:
            best = int(
                self.values(actions(solver, table.iloc[picks], table.iloc[left], self.steps))
                .round(9)
                .argmax()
            )
            if best == len(left):
                break
            picks.append(left.pop(best))
        return table.iloc[picks]

    def save(self, path: str | Path) -> Path:
        """Write a file that `load_policy` reads."""
        arrays = dict(zip(("first", "second", "direct"), self.weights, strict=True))
        return save_arrays(path, "selection policy", {"steps": self.steps, "losses": self.losses}, arrays)


def load_policy(path: str | Path) -> Policy:
    """Read the policy that `Policy.save` wrote."""
    with opened_arrays(path, "selection policy") as (about, arrays):
        weights = arrays["first"], arrays["second"], arrays["direct"]
        return Policy(weights, decoded(int, about["steps"]), decoded(tuple[float, ...], about["losses"]))


def train_policy(
    episodes: Sequence[Sequence[Step]],
    *,
    rounds: int = 30,
    alpha: float = 0.2,
    learning_rate: float = 3e-4,
    batch: int = 16,
    seed: int = 0,
) -> Policy:
    """Fit Q to the reward plus the next state's best value, by a copy of the network renewed each round.

    The network sees the step, and the top probability, margin and entropy of the model's answer to a
    candidate, but not its label. `alpha` weighs the conservative penalty.
    """
    with importing():
        import torch

    check_count("rounds", rounds)
    check_count("batch", batch)
    if not (steps := [step for episode in episodes for step in episode]):
        raise SetupError("There are no episodes to learn from. Make them with play_episodes.")
    if len({len(episode) for episode in episodes}) > 1:
        raise SetupError("These episodes differ in length. Play them all with the same steps=.")
    pad = torch.nn.utils.rnn.pad_sequence
    features = pad([torch.tensor(step.actions) for step in steps], batch_first=True)
    closed = pad(
        [torch.zeros(len(step.actions)) for step in steps], batch_first=True, padding_value=-math.inf
    )
    taken = torch.tensor([step.taken for step in steps])
    rewards = torch.tensor([step.reward for step in steps])
    last = torch.tensor([step is episode[-1] for episode in episodes for step in episode])

    dice = np.random.RandomState(seed)  # its stream is the same in every release of numpy
    shapes = (features.shape[-1], HIDDEN), (HIDDEN,), (features.shape[-1],)
    weights = [torch.tensor(dice.uniform(-0.1, 0.1, shape), requires_grad=True) for shape in shapes]
    optimiser, losses = torch.optim.Adam(weights, learning_rate), []
    for _ in range(rounds):
        scope.current().check()
        best = (_q(weights, features).detach() + closed).amax(dim=1)
        targets, total = rewards + best.roll(-1).masked_fill(last, 0), 0.0
        for rows in torch.tensor(dice.randint(len(steps), size=(100, batch))):
            values = _q(weights, features[rows]) + closed[rows]
            tried = values.gather(1, taken[rows, None])[:, 0]
            loss = ((tried - targets[rows]).abs() + alpha * conservative_penalty(values, tried)).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        losses.append(total / 100)
    return Policy(tuple(w.detach().numpy() for w in weights), max(map(len, episodes)), tuple(losses))
