"""For a table with no targets: a model drafts labels and a prompt, and a person labels the best rows."""

from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as w

import workbench as wb
from workbench.items import Row, cell_text, rows_of
from workbench.search._splitting import LEAST_TEST
from workbench.tuning import Draft, worked
from workbench.widgets.core.data import Data
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker, OtherModel
from workbench.widgets.core.parts import Part, column, field, row, say, show, styled
from workbench.widgets.store.notes import Notes

PAGE, TO_TUNE = 6, 3 * LEAST_TEST


class Drafter(Part):
    """`on_draft` gets each `result` and the one before. `on_labelled` follows each target that is stored."""

    def __init__(
        self,
        models: ModelPicker,
        notes: Notes,
        on_draft: Callable[[Draft, Draft | None], None],
        on_labelled: Callable[[], None],
    ) -> None:
        super().__init__("drafter")
        self._models, self._notes, self._on_draft, self._on_labelled = models, notes, on_draft, on_labelled
        self._data: Data | None = None
        self._labels: Sequence[str] = ()
        self.result: Draft | None = None
        self._page = 0
        goal = w.Text(placeholder="Sort these by what the customer wants")
        self.goal = field("No labels yet? Say what the texts should be sorted by", goal, "rubric", "goal")
        self.writer = OtherModel("Drafted by", "The model that answers", models)
        self.runner = JobRunner("Draft labels", self._prepare)
        self.texts = [styled(w.HTML(), "grow") for _ in range(PAGE)]
        self.menus = [field(f"Label {place + 1}", w.Dropdown(), "inline") for place in range(PAGE)]
        self._lines = [row(*pair, classes="level") for pair in zip(self.texts, self.menus, strict=True)]
        self._tally = styled(w.HTML(), "grow")
        self.back, self.next = (
            self.button(t, partial(self._turn, by)) for t, by in (("Back", -1), ("More rows", 1))
        )
        self._sheet = column(*self._lines, row(self._tally, self.back, self.next, classes="level"))
        self.children = (row(self.goal, self.writer), self.runner, self._sheet, self.notice)
        for place, menu in enumerate(self.menus):
            self.watch(partial(self._label, place), menu)

    def follow(self, source: Data | None, corrected: Data | None, labels: Sequence[str]) -> None:
        """It shows only where the `source` has no targets. `labels` are those that the task has now."""
        if not (corrected and self._data and corrected.key == self._data.key):
            self.result = None
        self._data, self._labels = corrected, labels
        show(self, source is not None and not source.targets)
        self._draw()

    @property
    def _picks(self) -> list[Row]:
        """The rows to label, with their targets as they are now."""
        if not (self.result and self._data):
            return []
        rows = {each["input"]: each for each in rows_of(self._data.whole)}
        return [rows[text] for text in self.result.to_label["input"]]

    def _prepare(self) -> Job:
        if (data := self._data) is None:
            raise wb.SetupError("Choose some data first.")
        model, goal = self.writer.model or self._models.model, self.goal.value

        def job() -> str:
            made = wb.draft(model, data.items, goal)
            if not self._data or self._data.key != data.key:
                return "The data has changed, so the draft was not used."
            last, self.result, self._page = self.result, made, 0
            self._on_draft(made, last)
            return "Correct the labels and the prompt if you like. Then label these rows."

        return job

    def _turn(self, by: int) -> None:
        self._page += by
        self._draw()

    def _label(self, place: int) -> None:
        if self._data:
            self._notes.correct(
                self._data.name, self._picks[self._page * PAGE + place], self.menus[place].value or ""
            )
            self._on_labelled()

    def _draw(self) -> None:
        picks = self._picks
        show(self._sheet, bool(picks and self._labels))
        shown = picks[self._page * PAGE :][:PAGE]
        for place, line in enumerate(self._lines):
            show(line, place < len(shown))
        with self.muted():
            for pick, text, menu in zip(shown, self.texts, self.menus, strict=False):
                target = cell_text(pick.get("target"))
                text.value = say("", f"{cell_text(pick['input']):.400}")
                menu.options = tuple(dict.fromkeys(["", *self._labels, target]))
                menu.value = target
        self.back.disabled, self.next.disabled = not self._page, (self._page + 1) * PAGE >= len(picks)
        done = len(worked(self._data.distinct(["input"]), "target")) if self._data else 0
        step = "The Tune tab can now give a verdict" if done >= TO_TUNE else f"Tune needs {TO_TUNE}"
        self._tally.value = say(
            "quiet", f"{done:,} labelled, and saved. Run scores the prompt on those. {step}."
        )
