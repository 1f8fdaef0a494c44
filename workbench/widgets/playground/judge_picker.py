"""The judge of free text: its model and its rubric."""

from collections.abc import Callable

import ipywidgets as w

import workbench as wb
from workbench.evaluation import RUBRIC, Judge
from workbench.widgets.core.model_picker import ModelPicker
from workbench.widgets.core.parts import Part, field, row, say

SAME = ""
HINT = "Small models judge poorly. Rate some rows under Results, to see whether the judge agrees with you."


class JudgePicker(Part):
    """It offers the models that `models` knows."""

    def __init__(self, models: ModelPicker, rubric: str | None, on_change: Callable[[], None]) -> None:
        super().__init__("judge")
        self._models = models
        self._held: dict[str, wb.Model] = {}
        self.choice = field("Judge", w.Dropdown(), "grow")
        self.rubric = field("Rubric", w.Textarea(RUBRIC if rubric is None else rubric, rows=2), "rubric")
        self.children = (
            row(self.rubric, self.choice, classes="top"),
            w.HTML(say("quiet", HINT)),
            self.notice,
        )
        self.refresh()
        self.watch(on_change, self.choice, self.rubric)

    @property
    def judge(self) -> Judge:
        if (name := self.choice.value) == SAME:
            return wb.judge(self._models.model, self.rubric.value)
        if name not in self._held:  # held, so that its weights stay loaded from one run to the next
            self._held = {name: self._models.named(name)}
        return wb.judge(self._held[name], self.rubric.value)

    def missing(self, name: str) -> str:
        """What to tell the user if the judge `name` cannot be chosen."""
        if name in self._models.known:
            return ""
        return (
            f"Its judge, {name}, is not set up here, so “Judge” is left at “{self.choice.label}”. "
            "To use the same judge, set it up in the Model menu and choose it under “Judge”."
        )

    def refresh(self, choice: str | None = None) -> None:
        """List the models known now, and choose `choice` if it is one of them."""
        known = self._models.known
        with self.muted():
            kept = next((name for name in (choice, self.choice.value) if name in known), SAME)
            self.choice.options = [("The model that answers", SAME), *((known[name], name) for name in known)]
            self.choice.value, self._held = kept, {}
