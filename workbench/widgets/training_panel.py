"""A lesson's panel: run any function that trains, and watch its losses fall."""

import math
import time
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import ipywidgets as w
import numpy as np

import workbench as wb
from workbench.training.progress import COLOURS, Training, watching
from workbench.widgets.comparison_view import ComparisonView
from workbench.widgets.jobs import Job, JobRunner
from workbench.widgets.panel import Panel
from workbench.widgets.parts import Outcome, asset, column, div, field, row, say, show

WIDTH, HEIGHT, LEFT, BOTTOM = 760, 230, 44, 34
DASHES = ("none", "7 4", "2 3", "9 3 2 3")
POINTS = 400
"""The most on a curve. Beyond that, each is the mean of some steps."""
PAUSE = 0.2
"""The least seconds between two drawings of a training that is under way."""


class TrainingPanel(Panel):
    """Train calls `work(**knobs)` on a thread, and plots each training that it starts.

    Each knob gets a control: a list becomes a menu, and a number, a text or a flag is the first value.
    `result` is what `work` last returned, and `trainings` are those on show.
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
        self.knobs = {name: _control(name, value) for name, value in knobs.items()}
        self.runner = JobRunner("Train", self._prepare)
        self.plot, self.outcome = Outcome("Press Train. Stop keeps the steps made so far."), Outcome()
        self.comparison = ComparisonView()
        self._ending = column(self.outcome, self.comparison, classes="section")
        stylesheet = w.HTML(f"<style>{asset('training.css')}</style>")
        for hidden in (self._ending, stylesheet):
            show(hidden, False)
        self.lay_out(
            column(row(*self.knobs.values(), classes="top"), self.runner, classes="section setup")
            if knobs
            else column(self.runner, classes="section setup"),
            column(self.plot, classes="section"),
            self._ending,
            stylesheet,
        )
        self.watch(self._outdate, *self.knobs.values())

    def __repr__(self) -> str:
        return "TrainingPanel(): run this cell in JupyterLab to train, with a live plot of the loss"

    def _outdate(self) -> None:
        self.plot.outdate()
        self._ending.add_class("wb-stale")

    def _prepare(self) -> Job:
        values = {name: control.value for name, control in self.knobs.items()}
        draw, states, drawn = self.plot.drawer(), dict[str, Training](), -math.inf
        self.result, self.trainings = None, []
        show(self._ending.remove_class("wb-stale"), False)
        draw(say("quiet", "The plot begins with the first step of training."))

        def watch(state: Training) -> None:
            nonlocal drawn
            states[state.key] = state
            self.trainings = list(states.values())
            if len(state.losses) == state.steps or time.monotonic() - drawn >= PAUSE:
                drawn = time.monotonic()
                draw(_view(self.trainings))

        def job() -> None:
            try:
                with watching(watch):
                    self._show(self._work(**values))
            finally:
                draw(_view(self.trainings) if states else say("quiet", "Nothing was trained."))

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


def _view(trainings: Sequence[Training]) -> str:
    keys = [
        f'<svg viewBox="0 0 28 8"><path d="M0 4H28" {_stroke(place)}/></svg>'
        + say("target", f"{place + 1}. {each.method}" if len(trainings) > 1 else each.method)
        + say("quiet", each.summary)
        for place, each in enumerate(trainings)
    ]
    return div("stack", _curves(trainings), div("trainings", *keys))


def _stroke(place: int) -> str:
    return f'stroke="{COLOURS[place % len(COLOURS)]}" stroke-dasharray="{DASHES[place % len(DASHES)]}"'


def _ticks(most: float) -> list[float]:
    """Round values from 0 that reach `most`.

    >>> _ticks(2.3), _ticks(40)
    ([0.0, 0.5, 1.0, 1.5, 2.0, 2.5], [0.0, 10.0, 20.0, 30.0, 40.0])
    """
    unit = 10.0 ** math.floor(math.log10(most / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 5 >= most)
    return [gap * count for count in range(math.ceil(most / gap) + 1)]


def _curves(trainings: Sequence[Training]) -> str:
    across = _ticks(max(5, *(each.steps for each in trainings)))
    up = _ticks(max((max(each.losses) for each in trainings if each.losses), default=0.0) or 1.0)

    def x(step: float) -> str:
        return f"{LEFT + step / across[-1] * (WIDTH - LEFT - 20):.1f}"

    def y(loss: float) -> str:
        return f"{HEIGHT - BOTTOM - loss / up[-1] * (HEIGHT - BOTTOM - 22):.1f}"

    marks = [f'<path class="wb-grid" d="M{x(0)} {y(loss)}H{x(across[-1])}"/>' for loss in up]
    marks += [f'<text x="{LEFT - 18}" y="{y(loss)}">{loss:.3g}</text>' for loss in up]
    marks += [f'<text x="{x(step)}" y="{HEIGHT - BOTTOM + 12}">{step:,.0f}</text>' for step in across]
    marks += [f'<text x="{LEFT - 18}" y="7">Loss</text><text x="{WIDTH / 2}" y="{HEIGHT - 7}">Step</text>']
    for place, each in enumerate(trainings):
        if each.losses:
            parts = np.array_split(list(enumerate(each.losses, 1)), min(POINTS, len(each.losses)))
            points = [(x(step), y(loss)) for step, loss in (part.mean(0) for part in parts)]
            path, (left, top) = " ".join(f"{a},{b}" for a, b in points), points[-1]
            marks.append(f'<polyline points="{path}" {_stroke(place)}/>')
            marks.append(f'<circle cx="{left}" cy="{top}" r="3" fill="{COLOURS[place % len(COLOURS)]}"/>')
    title = 'role="img" aria-label="The loss at each step"'
    return f'<svg class="wb-losses" {title} viewBox="0 0 {WIDTH} {HEIGHT}">{"".join(marks)}</svg>'
