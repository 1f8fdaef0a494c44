"""What a panel's controls say, and the run that they make."""

from dataclasses import dataclass, replace

import pandas as pd

import workbench as wb
from workbench import routing, tuning
from workbench._progress import Progress
from workbench.evaluation.judge import Judge
from workbench.evaluation.metrics import Metric
from workbench.evaluation.units import columns_named
from workbench.items import cell_text, rows_of
from workbench.routing import REFERENCE
from workbench.solvers import Solver
from workbench.tuning import tasks
from workbench.tuning.tasks import guess_task as guess_task
from workbench.tuning.tasks import labels_of as labels_of
from workbench.tuning.tasks import starting_prompt as starting_prompt
from workbench.widgets.core.data import Data
from workbench.widgets.core.parts import count

TASKS = tasks.TASKS | {"similarity": "Free text, similar meaning", "judge": "Free text, a model judges"}
"""By the name of the metric that scores each."""

REPLY_TOKENS, WORKING_TOKENS = 128, 256
"""The usual room for an answer, and for a chain or a program."""


@dataclass(frozen=True)
class Settings:
    """All that the user has set, apart from the model and the data.

    Only the task `label` has `labels`. Only `judge` has a `rubric`, and in `judge` the name of its model.
    """

    prompt: wb.Prompt
    task: str
    labels: tuple[str, ...]
    shots: int
    seed: int
    max_tokens: int
    items: int
    selector: str = "at_random"
    order: str = "chosen"
    calibrate: bool = False
    reasoning: str = "direct"
    votes: int = 1
    rubric: str = ""
    judge: str = ""

    @property
    def technique(self) -> tuning.Settings:
        shared = ("selector", "shots", "order", "seed", "calibrate", "reasoning", "votes", "max_tokens")
        options = {name: getattr(self, name) for name in shared}
        return tuning.Settings(solver_task(self.task), self.prompt, self.labels, **options)

    def solver(self, model: wb.Model, data: Data) -> Solver:
        return self.checked(data).build(model, data.pool)

    def checked(self, data: Data) -> tuning.Settings:
        """The technique, unless `data` or the labels fall short of it."""
        if self.shots > len(data.pool):
            raise wb.SetupError(
                f"{count(self.shots, 'shot')} asked for, but {data.name} has {count(len(data.pool), 'row')} "
                "for demonstrations. Lower Shots, or add rows with targets."
            )
        if self.task == "label" and len(self.labels) < 2:
            raise wb.SetupError(
                f"Picking a label needs two or more, and there {'is one' if self.labels else 'are none'}. "
                "Type them under Labels, parted by commas, or choose another task."
            )
        return self.technique


def solver_task(task: str) -> str:
    """To a solver, all free text is alike, however it is scored."""
    return task if task in tasks.TASKS else "f1"


@dataclass(frozen=True, eq=False)
class Plan:
    """A run that has not begun. Making one refuses what would fail on every item."""

    settings: Settings
    model: wb.Model
    data: Data
    judge: Judge | None = None

    def __post_init__(self) -> None:
        self.settings.checked(self.data)

    @property
    def solver(self) -> Solver:
        return self.settings.solver(self.model, self.data)

    @property
    def items(self) -> pd.DataFrame:
        items = to_score(self.data, self.settings.prompt, self.settings.task).head(self.settings.items)
        if items.empty:
            raise wb.SetupError(
                f"Similarity needs reference answers, and {self.data.name} has no target or {REFERENCE}. "
                "Let a model judge instead, or run another task and type targets under Results."
            )
        return items

    @property
    def counted(self) -> "Plan":
        """This plan, with the number of items that it really has: another prompt may tell fewer apart."""
        return replace(self, settings=replace(self.settings, items=len(self.items)))

    @property
    def metric(self) -> str | Metric | None:
        if self.settings.task == "similarity":
            return routing.similarity()
        return self.judge or (self.settings.task if self.data.targets and "target" in self.items else None)

    def run(self, progress: Progress) -> wb.Run:
        return wb.evaluate(self.solver, self.items, self.metric, progress=progress)

    def to_tune(self) -> tuple[wb.Model, pd.DataFrame, wb.Prompt, dict[str, object]]:
        """The arguments of `wb.tune`, which parts all the rows that have a target in its own way."""
        settings, rows = self.settings, tuning.worked(self.data.whole, "target")
        if rows.empty:
            raise wb.SetupError(
                f"Tune needs targets, and {self.data.name} has none. Choose its target column, or type some "
                "under Results."
            )
        options: dict[str, object] = {
            "task": solver_task(settings.task),
            "labels": settings.labels or None,
            "metric": None if settings.task in tasks.TASKS else self.metric,
            "max_tokens": max(settings.max_tokens, WORKING_TOKENS),
            "seed": settings.seed,
        }
        return self.model, scorable(rows, settings.task), settings.prompt, options


def to_score(data: Data, prompt: wb.Prompt, task: str) -> pd.DataFrame:
    """Each item once: a copy would cost a call and add no evidence."""
    return scorable(data.distinct(columns_named(data.items, prompt)), task)


def scorable(table: pd.DataFrame, task: str) -> pd.DataFrame:
    """For similarity, the rows with a reference: their own, or else their target. Otherwise all."""
    if task != "similarity":
        return table
    references = [
        cell_text(row.get(REFERENCE)).strip() or cell_text(row.get("target")).strip()
        for row in rows_of(table.filter([REFERENCE, "target"]))
    ]
    table = table.assign(**{REFERENCE: references})
    return table[table[REFERENCE] != ""]
