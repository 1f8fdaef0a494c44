"""Confirm: one version against the first, on the rows that no Run has had."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.items import fingerprint
from workbench.widgets.core.data import FEWEST_KEPT, Data
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker
from workbench.widgets.core.parts import NotChosen, Notice, Part, column, count, field, say, show
from workbench.widgets.playground.history import History
from workbench.widgets.playground.plan import Plan
from workbench.widgets.store.versions import RunSettings, Version
from workbench.widgets.views.comparison_view import ComparisonView

NONE_KEPT = (
    f"No rows are kept for Confirm. That takes at least {FEWEST_KEPT} besides the items that the Playground "
    "was opened with. Add rows, or open it with a lower items= or a higher confirm=."
)


class Confirm(Part):
    """The kept rows are never listed, since a prompt that is edited to suit them can no longer be tested."""

    def __init__(self, history: History, models: ModelPicker) -> None:
        super().__init__("confirm")
        self._history, self._models = history, models
        self._data: Data | None = None
        self.choice = field("Test", w.Dropdown(), "inline grow")
        self.runner = JobRunner("Confirm", self._prepare)
        self.runner.controls.children = (self.choice, *self.runner.controls.children)
        self._about, self.compared, self.usage = w.HTML(), ComparisonView(), Notice()
        self._found = column(self.usage, self.compared)
        self.children = (self._about, self.runner, self.notice, self._found)
        self.watch(self._describe, self.choice)

    def follow(self, data: Data | None) -> None:
        """Take up `data`, and leave behind a verdict that is about other rows or targets."""
        if not (data and self._data and data.kept.equals(self._data.kept)):
            self._clear()
        self._data = data
        self.refresh()

    def refresh(self) -> None:
        """List the versions, and choose the one that Results shows."""
        versions = self._versions
        titles = {number: title for title, number in self._history.shown.options}
        with self.muted():
            self.choice.options = [(titles.get(v.number, v.name), v.number) for v in reversed(versions)]
            shown = self._history.shown.value
            if any(version.number == shown for version in versions):
                self.choice.value = shown
            elif versions:
                self.choice.index = 0
        self._describe()

    @property
    def _versions(self) -> list[Version]:
        return [each for each in self._history.versions if self._history.is_current(each) and each.complete]

    @property
    def _pair(self) -> tuple[Version, Version]:
        """The first version of the chosen one's task, and the chosen one."""
        versions = self._versions
        if chosen := next((each for each in versions if each.number == self.choice.value), None):
            first = next(each for each in versions if each.settings.task == chosen.settings.task)
            if first is not chosen:
                return first, chosen
        raise NotChosen("Confirm tests a later version against the first. Run two, and choose the later one.")

    def _clear(self) -> None:
        self.compared.show(None)
        self.usage.tell("")
        self.runner.clear()

    def _describe(self) -> None:
        kept = len(self._data.kept) if self._data else 0
        show(self.runner, bool(kept))
        against = "the first"
        with suppress(NotChosen):
            against = f"{self._pair[0].name}, the first,"
        about = (
            f"{count(kept, 'row')} are kept out of Run, the grid, Tune and the demonstrations. When you have "
            f"finished editing, test your best version against {against} on those."
        )
        self._about.value = say("", about if kept else NONE_KEPT)

    def _plan(self, data: Data, version: Version, settings: RunSettings) -> Plan:
        pool = data.pool if version.pool is None else version.pool
        model = self._models.of(version.model, f"{version.name}'s model")
        judge = self._models.of(settings.judge, "The judge") if settings.kind.judged else None
        return Plan(settings, model, replace(data, items=data.kept, kept=data.kept.head(0), pool=pool), judge)

    def _prepare(self) -> Job:
        if (data := self._data) is None or data.kept.empty:
            raise NotChosen(NONE_KEPT)
        pair = self._pair
        scoring = pair[1].settings.edit(items=len(data.kept))
        plans = [self._plan(data, version, version.settings.scored_like(scoring)) for version in pair]
        if plans[1].metrics is None:
            raise wb.SetupError(
                f"{pair[1].name} has no score to confirm. Give the data targets, add checks or let a model "
                "judge, and run it again."
            )
        versions = [each for each in self._history.versions if each.data == data.name]
        self._clear()

        def job() -> str | None:
            runs: list[wb.Run] = []

            def progress(finished: int, items: int) -> None:
                self.runner.progress(len(runs) * items + finished, 2 * items)

            for version, plan in zip(pair, plans, strict=True):
                runs.append(run := replace(plan.run(progress), name=version.name))
                if run.stopped:
                    return f"{run.stopped} Press Confirm again to finish."
            for version, run in zip(pair, runs, strict=True):
                version.save_confirmation(run)  # before it is shown, so that every look is on record
            if self._data and self._data.key == data.key:
                uses = earlier_uses(data.kept, versions, pair)
                self.usage.tell(
                    uses or "No other version has seen these rows.", "warning" if uses else "quiet"
                )
                self.compared.show(wb.compare(runs[0], runs[1]))
            return None

        return job


def earlier_uses(kept: pd.DataFrame, versions: Sequence[Version], pair: Sequence[Version]) -> str:
    """What makes the `kept` rows less than a fresh test of `pair`. It is empty if nothing does."""
    inputs = set(map(fingerprint, kept["input"]))

    def among(table: pd.DataFrame | None) -> set[str]:
        return set() if table is None else inputs & set(map(fingerprint, table["input"]))

    tested, ran, seen, unread = [], [], set[str](), []
    for version in map(replace, versions):  # copies, so that their runs do not stay in memory
        try:
            if version not in pair and (run := version.confirmation) and among(run.examples):
                tested.append(version.name)
            if found := among(version.run.examples) | among(version.pool):
                ran.append(version.name)
                seen |= found
        except (OSError, wb.SetupError):
            unread.append(version.name)
    sentences = {
        f"These rows have tested {', '.join(tested)} too, and the best of several is partly lucky.": tested,
        f"{len(seen):,} of these rows were in the runs of {', '.join(ran)}, so they are not new.": ran,
        f"{', '.join(unread)} cannot be read, and may have had these rows.": unread,
    }
    said = [sentence for sentence, names in sentences.items() if names]
    return " ".join([*said, "Only new rows give a score that does not flatter."]) if said else ""
