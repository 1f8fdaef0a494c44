"""What the methods that write their own training data share: a trainer, rounds, and an account of each."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from workbench import _html
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.evaluation.metrics import Metric
from workbench.evaluation.trials import score_of, until_stopped
from workbench.items import Row
from workbench.models.base import Model
from workbench.solvers.base import Answer, Prompted
from workbench.training.core.progress import watching
from workbench.training.core.records import Record
from workbench.training.core.trainer import fine_tune, require_gradients

Trainer = Callable[..., Model]
"""`trainer(model, records)` gives a new model: `fine_tune`, a `partial` of it with options, or your own."""

KEPT = "kept"


def check_trainer(trainer: Trainer, model: Model) -> None:
    """Refuse a model that `fine_tune` cannot train. Any other trainer decides for itself what it takes."""
    if not callable(trainer):
        raise SetupError(
            f"trainer={trainer!r:.60} is not a function. Pass partial(training.fine_tune, epochs=2), say."
        )
    if (trainer.func if isinstance(trainer, partial) else trainer) is fine_tune:
        require_gradients(model)


@dataclass(frozen=True, eq=False, repr=False)
class Round:
    """`solver` uses the model that was trained on `records`. `score` is on held-out rows, if any."""

    solver: Prompted
    records: tuple[Record, ...] = ()
    score: float | None = None

    @property
    def model(self) -> Model:
        return self.solver.model

    def __repr__(self) -> str:
        return f"Round({self.model.name}, {len(self.records):,} records)"


@dataclass(eq=False, repr=False)
class Learned:
    """`rounds[0]` is the untrained model, and each later one a training. `stopped` says why they ended early.

    `solver`, `model` and `records` are those of the last round or, where rows were held out, of the best.
    """

    rounds: list[Round]
    stopped: str | None = None
    _tried: list[Row] = field(default_factory=list)

    @property
    def _best(self) -> Round:
        if self.rounds[0].score is None:
            return self.rounds[-1]
        return max(self.rounds, key=lambda one: -math.inf if one.score is None else one.score)

    @property
    def solver(self) -> Prompted:
        return self._best.solver

    @property
    def model(self) -> Model:
        return self._best.model

    @property
    def records(self) -> tuple[Record, ...]:
        return self._best.records

    @property
    def tried(self) -> pd.DataFrame:
        """Everything that a model wrote, with the `round` that it was for and its `outcome`."""
        return pd.DataFrame(self._tried, columns=None if self._tried else ["round", "outcome"])

    @property
    def table(self) -> pd.DataFrame:
        """A row for each round: what was tried for it, how many records it had, and how training went."""
        rows = []
        for number, one in enumerate(self.rounds):
            row: dict[str, Any] = {"round": number, "tried": self._tally(number), "records": len(one.records)}
            if number and (training := getattr(one.model, "training", None)):
                row["training"] = training.summary
            rows.append(row | ({} if one.score is None else {"validation": round(one.score, 3)}))
        return pd.DataFrame(rows, dtype=object).fillna("")

    def _tally(self, number: int) -> str:
        outcomes = self.tried.loc[lambda rows: rows["round"] == number, "outcome"].value_counts()
        return ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())

    @property
    def summary(self) -> str:
        at = self.rounds.index(self._best)
        said = f"The model of round {at}, trained on {len(self.records):,} records." if at else "Untrained."
        if not at and len(self.rounds) > 1:
            said = "Untrained, since no round beat that on the held-out rows."
        return " ".join(filter(None, [said, self.stopped]))

    def __repr__(self) -> str:
        return f"Learned({self.summary})"

    def _repr_html_(self) -> str:
        table = self.table
        return _html.card(_html.line(self.summary), _html.table(table.columns, table.to_numpy().tolist()))


def yielded(learned: Learned, tried: Sequence[Row], advice: str) -> bool:
    """Log what was `tried` for the next round. If none of it was kept, say why, and what to do."""
    number = len(learned.rounds)
    learned._tried += [{"round": number} | row for row in tried]
    if any(row["outcome"].startswith(KEPT) for row in tried):
        return True
    why = learned._tally(number) or "nothing was proposed"
    learned.stopped = f"Round {number} yielded no new examples: {why}. {advice}"
    warnings.warn(learned.stopped, stacklevel=3)
    return False


def outcome(answer: Answer, row: Row, metric: Metric, threshold: float = 1.0) -> str:
    """`KEPT` for an answer that scores `threshold` or more, and otherwise what was the matter with it."""
    if score_of(answer, row, metric) >= threshold and answer.status == "ok":
        return KEPT
    return "wrong" if answer.status == "ok" else answer.status


def train(
    learned: Learned, trainer: Trainer, records: Sequence[Record], solver: Prompted, **options: Any
) -> None:
    """Train the **untrained** model on `records`, and add a round in which `solver` has the result."""
    model = trainer(learned.rounds[0].model, list(records), **options)
    if not isinstance(model, Model):
        raise SetupError(f"The trainer gave {model!r:.60}. Make it return the trained model.")
    learned.rounds.append(Round(replace(solver, model=model), tuple(records)))


@contextmanager
def learning(untrained: Prompted, progress: bool | Progress) -> Iterator[Learned]:
    """Stop, an interrupt, a spent budget or a failed call leaves the block, and keeps any trained round."""
    learned = Learned([Round(untrained)])
    # A training that is watched draws no bar of its own.
    with until_stopped() as ending, nullcontext() if progress is True else watching(lambda state: None):
        yield learned
    if len(learned.rounds) == 1:
        ending.raise_if_stopped()
    learned.stopped = ending.reason or learned.stopped
