"""What the Playground's controls say, as a run that has not begun."""

from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

import workbench as wb
from workbench import tuning
from workbench._progress import Progress
from workbench.evaluation import Metric
from workbench.items import cell_text, rows_of
from workbench.solvers import Solver
from workbench.tuning import targets
from workbench.widgets.core.data import Data
from workbench.widgets.core.parts import count
from workbench.widgets.playground.task_picker import fewest_labels
from workbench.widgets.store.checks import metrics_of
from workbench.widgets.store.versions import RunSettings

REPLY_TOKENS, WORKING_TOKENS = 128, 256
"""The usual room for an answer, and for a chain, a program or a record."""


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
        if settings.kind.labels and len(settings.labels) < fewest_labels(settings.kind):
            needs = "Picking a label needs two or more" if settings.kind.picks else "Tagging needs some tags"
            raise wb.SetupError(
                f"{needs}, and there {'is one' if settings.labels else 'are none'}. "
                "Type them under Labels, parted by commas, or choose another task."
            )
        if settings.kind.options and not settings.options:
            raise wb.SetupError("Under “Options column”, choose the column that lists each row's options.")
        for check, row in product(settings.checks, rows_of(data.items.head(1))):
            try:
                check.metric(wb.Answer(""), row)
            except wb.SetupError:
                raise wb.SetupError(
                    f"The check {check.title} names a column that {data.name} lacks. It has: "
                    f"{', '.join(row)}. Remove the check under “Checks”, and add it with one of those."
                ) from None

    @property
    def pool(self) -> pd.DataFrame:
        return self.data.named_twice(self.data.pool, self.settings.prompt.names)

    def solver(self, progress: bool | Progress = False) -> Solver:
        """This may embed the pool, or have the model write demonstrations. So call it in a job."""
        return self.settings.build(self.model, self.pool, progress=progress)

    @property
    def items(self) -> pd.DataFrame:
        task = self.settings.kind
        if (items := _first(to_score(self.data, self.settings), self.settings)).empty:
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
        """The task's own, if there is enough for it to score. A few targets do not displace checks."""
        task = self.settings.kind
        if task.needs_targets and not (self.data.targets and "target" in self.items):
            return None
        if task.needs_targets and self.settings.checks:
            items = self.items
            if 2 * len(tuning.worked(items, "target")) < len(items):
                return None
        return task.scorer(self.judge or self.model, self.settings.rubric)

    @property
    def metrics(self) -> str | Metric | dict[str, str | Metric] | None:
        """`metric`, and then any checks."""
        metric, settings = self.metric, self.settings
        if not settings.checks:
            return metric
        return {**({settings.task: metric} if metric else {}), **metrics_of(settings.checks)}

    def run(self, progress: Progress) -> wb.Run:
        items, metrics = self.items, self.metrics
        asked = self.data.named_twice(items, self.settings.prompt.names)
        run = wb.evaluate(self.solver(progress), asked, metrics, progress=progress)
        # Ratings and corrections find a row by all its columns, so the run keeps the input under one name.
        fields = dict.fromkeys(name if name in items else "input" for name in run.fields)
        return replace(run, examples=items, fields=tuple(fields))

    def to_tune(self) -> tuple[wb.Model, pd.DataFrame, wb.Prompt, dict[str, object]]:
        """The arguments of `wb.tune`, which parts anew the rows that are not kept for Confirm."""
        settings, unkept = self.settings, replace(self.data, kept=pd.DataFrame()).whole
        scored = tuning.worked(unkept, "target") if self.metric and settings.kind.needs_targets else unkept
        rows = self.data.named_twice(scored, settings.prompt.names)
        if self.metrics is None:
            raise wb.SetupError(
                f"Tune needs targets, and {self.data.name} has none. Choose its target column, label some "
                "rows, add checks, or let a model judge."
            )
        if settings.options not in ("", tuning.options_column(rows)):
            raise wb.SetupError(f"Tune finds options in a column called choices. Rename {settings.options}.")
        options: dict[str, object] = {
            "task": settings.task,
            "labels": settings.labels or None,
            "schema": targets.schema_in(settings.schema) if settings.kind.schema else None,
            "metric": self.metrics,
            "max_tokens": max(settings.max_tokens, WORKING_TOKENS),
            "seed": settings.seed,
        }
        return self.model, rows, settings.prompt, options


def _first(items: pd.DataFrame, settings: RunSettings) -> pd.DataFrame:
    """So many items, in their order. One that was given a target by hand goes before those without."""
    is_blank = [not cell_text(cell).strip() for cell in items.get("target", [""] * len(items))]
    places = range(len(items))
    wanted = sorted(places, key=is_blank.__getitem__) if settings.kind.needs_targets else places
    return items.iloc[sorted(wanted[: settings.items])].reset_index(drop=True)


def to_score(data: Data, settings: tuning.Settings) -> pd.DataFrame:
    """Each item once: a copy would cost a call and add no evidence."""
    task, items = settings.kind, data.distinct(data.shown_by(settings.prompt, settings.options))
    if task.blank and data.targets:  # the source's blanks are filled, so any others are yet to be typed
        return tuning.worked(items, "target")
    return items if task.blank else task.scorable(items)
