"""The judge of free text: its model and its rubric."""

from collections.abc import Callable

import ipywidgets as w

import workbench as wb
from workbench.evaluation import RUBRIC, Judge
from workbench.widgets.core.model_picker import ModelPicker, OtherModel
from workbench.widgets.core.parts import Part, field, row, say

HINT = "Small models judge poorly. Rate some rows under Results, to see whether the judge agrees with you."


class JudgePicker(Part):
    """It offers the models that `models` knows."""

    def __init__(self, models: ModelPicker, rubric: str | None, on_change: Callable[[], None]) -> None:
        super().__init__("judge")
        self._models = models
        self.choice = OtherModel("Judge", "The model that answers", models)
        self.rubric = field("Rubric", w.Textarea(RUBRIC if rubric is None else rubric, rows=2), "rubric")
        self.children = (
            row(self.rubric, self.choice, classes="top"),
            w.HTML(say("quiet", HINT)),
            self.notice,
        )
        self.watch(on_change, self.choice, self.rubric)

    @property
    def judge(self) -> Judge:
        return wb.judge(self.choice.model or self._models.model, self.rubric.value)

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
        with self.muted():
            self.choice.refresh(choice)
