"""The fold that chooses a technique: selector, order, calibration, threshold, reasoning and votes."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import tuning
from workbench.tuning import MAX_VOTES, ORDERS, TASKS, TECHNIQUES
from workbench.widgets.core.parts import Part, column, field, row, say, show

CONTROLS = ("selector", "order", "calibrate", "threshold", "votes")


class TechniquePicker(Part):
    """Controls that the task cannot use are hidden, and count as unset. `on_change` follows every edit."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__("fold technique")
        self.selector = field("Selector", w.Dropdown(), "grow")
        self.order = field("Order", w.Dropdown(options=_menu(ORDERS)), "grow")
        self.reasoning = field("Reasoning", w.Dropdown(), "grow")
        self.calibrate = field("Calibration", w.Dropdown(options=[("Off", False), ("On", True)]), "grow")
        self.votes = field("Votes", w.BoundedIntText(1, min=1, max=MAX_VOTES), "number")
        self.threshold = field("Threshold", w.BoundedFloatText(0, max=1, step=0.05), "number", "threshold")
        self._hint, self._task = w.HTML(), next(iter(TASKS))
        self._with_shots: tuple[str, ...] = ()
        controls = row(self.selector, self.order, self.reasoning, self.calibrate, self.threshold, self.votes)
        self.fold = w.Accordion([column(controls, self._hint)], titles=["Technique"])
        self.children = (self.fold, self.notice)
        self.offer(self._task, pd.DataFrame())
        self.watch(on_change, *controls.children)

    @property
    def picks(self) -> bool:
        """Whether a label is picked directly, with no text to generate."""
        return tuning.Settings(self._task, wb.Prompt(), reasoning=self.reasoning.value).picks

    @property
    def options(self) -> dict[str, Any]:
        """The fields of `Settings` that are set here."""
        return {name: getattr(self, name).value for name in ("reasoning", *self._applying)}

    @property
    def _applying(self) -> list[str]:
        if self.picks:
            return [name for name in CONTROLS if name != "votes"]
        return list(TECHNIQUES[self.reasoning.value].controls)

    def offer(self, task: str, pool: pd.DataFrame) -> None:
        """List what `task` supports. A model that cannot calibrate says so in the preview."""
        self._task = task
        choices = tuning.choices(None, pool, self._task)
        self._with_shots = choices.with_shots
        with self.muted():
            for control, menu in ((self.selector, choices.selectors), (self.reasoning, choices.reasoning)):
                kept = control.value if control.value in menu else next(iter(menu))
                control.options = _menu(menu)
                control.value = kept

    def load(self, settings: tuning.Settings) -> None:
        """Set the controls, without calling `on_change`."""
        with self.muted():
            for name in ("reasoning", *CONTROLS):
                getattr(self, name).value = getattr(settings, name)

    def describe(self, shots: int) -> None:
        """Bring the title, the hint and the choice of controls up to date."""
        for name in CONTROLS:
            show(getattr(self, name), name in self._applying)
        settings = tuning.Settings(self._task, wb.Prompt(), shots=shots, **self.options)
        self.fold.titles = [f"Technique: {settings.name}"]
        method = settings.method
        if method.working and method.name not in self._with_shots:
            hint = f"No demonstration has a {method.working} column to show, so keep Shots at 0."
        elif settings.threshold:
            hint = "Where the best label is less likely than the threshold, the model abstains."
        elif own := method.hint or (settings.selection and settings.selection.hint):
            hint = own
        elif not shots:
            hint = "The selector and the order apply to demonstrations: raise Shots to use them."
        elif self.picks:
            hint = (
                "Calibration divides out the prompt's lean towards each label. It needs a model that scores."
            )
        else:
            hint = "Each vote is one more sampled answer, and the commonest wins."
        self._hint.value = say("quiet", hint)


def _menu(titles: dict[str, str]) -> list[tuple[str, str]]:
    return [(title, name) for name, title in titles.items()]
