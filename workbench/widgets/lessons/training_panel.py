"""A lesson's panel: run any function that trains, and watch its losses fall."""

import math
import time
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench.training import TrainedModel, Training, watching
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, div, field, row, say, show, styled
from workbench.widgets.core.plot import Plot
from workbench.widgets.views.comparison_view import ComparisonView

PAUSE = 0.5
"""The least seconds between two drawings of a training that is under way."""


class TrainingPanel(Panel):
    """Train calls `work(**knobs)` on a thread, and plots each training that it starts.

    Each knob gets a control: a list becomes a menu, and a number, a text or a flag is the first value.
    `result` is what `work` last returned, and `trainings` are those on show. `model` is the last model
    that it trained, so `panel.model.save(folder)` keeps that.
    """

    def __init__(self, work: Callable[..., Any], /, **knobs: Any) -> None:
        super().__init__()
        if not callable(work):
            raise wb.SetupError(
                f"The panel takes a function, not {type(work).__name__}. "
                "Write TrainingPanel(lambda: training.fine_tune(model, records))."
            )
        self._work = work
        self.result: Any = None
        self.trainings: list[Training] = []
        self._model: TrainedModel | None = None
        self.knobs = {name: _control(name, value) for name, value in knobs.items()}
        self.runner = JobRunner("Train", self._prepare)
        self.plot, self.outcome = Outcome("Press Train. Stop keeps the steps made so far."), Outcome()
        self.comparison = ComparisonView()
        self._ending = column(self.outcome, self.comparison, classes="section")
        self.curves = styled(Plot(), "captioned")
        show(self._ending, False)
        self.lay_out(
            column(row(*self.knobs.values(), classes="top"), self.runner, classes="section setup")
            if knobs
            else column(self.runner, classes="section setup"),
            self._ending,
            column(self.curves, self.plot, classes="section"),
        )
        self.watch(self._outdate, *self.knobs.values())

    def __repr__(self) -> str:
        return "TrainingPanel(): run this cell in JupyterLab to train, with a live plot of the loss"

    @property
    def model(self) -> TrainedModel:
        """The last model that Train finished."""
        if self._model is None:
            raise wb.SetupError("The panel has finished no model yet. Press Train, and let it end.")
        return self._model

    def _keep(self, model: TrainedModel) -> None:
        self._model = model

    def _outdate(self) -> None:
        self.plot.outdate()
        self._ending.add_class("wb-stale")

    def _prepare(self) -> Job:
        values = {name: control.value for name, control in self.knobs.items()}
        draw, states, drawn = self.plot.drawer(), dict[str, Training](), -math.inf
        self.result, self.trainings = None, []
        show(self._ending.remove_class("wb-stale"), False)
        self.curves.draw(None)
        draw(say("quiet", "The plot begins with the first step of training."))

        def plot() -> None:
            first, *others = self.trainings
            self.curves.draw(first.plot(*others))
            draw(_summaries(self.trainings))

        def watch(state: Training) -> None:
            nonlocal drawn
            states[state.key] = state
            self.trainings = list(states.values())
            if len(state.losses) == state.steps or time.monotonic() - drawn >= PAUSE:
                drawn = time.monotonic()
                plot()

        def job() -> None:
            try:
                with watching(watch, self._keep):
                    self._show(self._work(**values))
            finally:
                if states:
                    plot()
                else:
                    draw(say("quiet", "Nothing was trained."))

        return job

    def _show(self, result: Any) -> None:
        self.result, compared = result, isinstance(result, wb.Comparison)
        self.comparison.show(result if compared else None)
        rich = None if compared else getattr(result, "_repr_html_", lambda: None)()
        self.outcome.value = "" if compared else rich or say("text", str(result)[:10_000])
        show(self.outcome, not compared)
        show(self.comparison, compared)
        show(self._ending, result is not None)


def _control(name: str, value: Any) -> Any:
    label = name.replace("_", " ").capitalize()
    if isinstance(value, bool):
        return field(label, w.Dropdown(options={"yes": True, "no": False}, value=value))
    if isinstance(value, Real):
        box = w.IntText(int(value)) if isinstance(value, Integral) else w.FloatText(float(value))
        return field(label, box, "number knob")
    if isinstance(value, str):
        return field(label, w.Textarea(value, rows=min(value.count("\n") + 1, 6)), "code grow")
    if isinstance(value, list | tuple) and value:
        return field(label, w.Dropdown(options=[(str(getattr(v, "__name__", v)), v) for v in value]))
    raise wb.SetupError(
        f"The knob {name}={value!r:.60} has no control. Pass a number, a text, True or False, or a list "
        "of choices. Put anything else inside the function."
    )


def _summaries(trainings: Sequence[Training]) -> str:
    return div("trainings", *(say("target", each.method) + say("quiet", each.summary) for each in trainings))
