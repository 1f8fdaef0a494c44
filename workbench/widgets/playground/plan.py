"""What the Playground's controls say, as a run that has not begun."""

from dataclasses import dataclass, replace

import pandas as pd

import workbench as wb
from workbench import tuning
from workbench._progress import Progress
from workbench.evaluation import Metric, columns_named
from workbench.solvers import Solver
from workbench.widgets.core.data import Data
from workbench.widgets.core.parts import count
from workbench.widgets.store.versions import RunSettings

REPLY_TOKENS, WORKING_TOKENS = 128, 256
"""The usual room for an answer, and for a chain or a program."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A run that has not begun. Making one refuses what would fail on every item."""

    settings: RunSettings
    model: wb.Model
    data: Data
    judge: wb.Model | None = None

    def __post_init__(self) -> None:
        settings, data = self.settings, self.data
        if settings.shots > len(data.pool):
            raise wb.SetupError(
                f"{count(settings.shots, 'shot')} asked for, but {data.name} has "
                f"{count(len(data.pool), 'row')} for demonstrations. Lower Shots, or add rows with targets."
            )
        if settings.kind.labels and len(settings.labels) < 2:
            there = "is one" if settings.labels else "are none"
            raise wb.SetupError(
                f"Picking a label needs two or more, and there {there}. "
                "Type them under Labels, parted by commas, or choose another task."
            )

    def solver(self, progress: bool | Progress = False) -> Solver:
        """This may embed the pool, or have the model write demonstrations. So call it in a job."""
        return self.settings.build(self.model, self.data.pool, progress=progress)

    @property
    def items(self) -> pd.DataFrame:
        task = self.settings.kind
        if (items := to_score(self.data, self.settings.prompt, task).head(self.settings.items)).empty:
            raise wb.SetupError(
                f"{task.name.capitalize()} needs reference answers, and {self.data.name} has no target or "
                f"{task.reference}. Let a model judge instead, or run another task and type targets under "
                "Results."
            )
        return items

    @property
    def counted(self) -> "Plan":
        """This plan, with the number of items that it really has: another prompt may tell fewer apart."""
        return replace(self, settings=self.settings.edit(items=len(self.items)))

    @property
    def metric(self) -> str | Metric | None:
        task = self.settings.kind
        if task.needs_targets and not (self.data.targets and "target" in self.items):
            return None
        return task.scorer(self.judge or self.model, self.settings.rubric)

    def run(self, progress: Progress) -> wb.Run:
        items, metric = self.items, self.metric
        return wb.evaluate(self.solver(progress), items, metric, progress=progress)

    def to_tune(self) -> tuple[wb.Model, pd.DataFrame, wb.Prompt, dict[str, object]]:
        """The arguments of `wb.tune`, which parts all the rows that have a target in its own way."""
        settings, rows = self.settings, tuning.worked(self.data.whole, "target")
        if rows.empty:
            raise wb.SetupError(
                f"Tune needs targets, and {self.data.name} has none. Choose its target column, or type some "
                "under Results."
            )
        options: dict[str, object] = {
            "task": settings.task,
            "labels": settings.labels or None,
            "metric": self.metric,
            "max_tokens": max(settings.max_tokens, WORKING_TOKENS),
            "seed": settings.seed,
        }
        return self.model, rows, settings.prompt, options


def to_score(data: Data, prompt: wb.Prompt, task: tuning.Task) -> pd.DataFrame:
    """Each item once: a copy would cost a call and add no evidence."""
    return task.scorable(data.distinct(columns_named(data.items, prompt)))
