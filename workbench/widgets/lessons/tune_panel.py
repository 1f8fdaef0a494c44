"""A panel that tunes one prompt on one table."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.solvers import Solver
from workbench.solvers.base import with_prompt
from workbench.tuning import Allowance, Tuned
from workbench.tuning.start import start_of
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, count, field, row, say
from workbench.widgets.views.tuner import Tuner


class TunePanel(Panel):
    """The arguments are those of `wb.tune`. `result` is what the last search returned."""

    def __init__(
        self,
        model: wb.Model | Sequence[wb.Model] | Solver,
        examples: pd.DataFrame,
        prompt: wb.Prompt | str | None = None,
        *,
        max_calls: int | None = None,
        fixed: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        task, labels, schema, metric = map(options.get, ("task", "labels", "schema", "metric"))
        given = start_of(model, examples, prompt, task, labels, schema, metric is not None)
        start, self._name = given.settings, given.models[0].name
        self._model, self._examples, self._options = model, examples, options
        self._prompt, self._given = start.prompt, prompt is not None
        self.instruction = field(
            "Your instruction", w.Textarea(start.prompt.instruction, rows=2), "code grow"
        )
        self.template = field("Your template", w.Textarea(start.prompt.template, rows=2), "code grow")
        self.tuner = Tuner(self._source, max_calls=Allowance(max_calls, None, None).calls or 0)
        self.tuner.fixed.value, self.runner = bool(fixed), self.tuner.runner
        listed = f": {', '.join(start.labels):.200}" if start.labels else ""
        about = w.HTML(say("", f"{count(len(examples), 'row')} · {start.kind.title}{listed}"))
        self.lay_out(
            column(about, row(self.instruction, self.template, classes="top"), classes="section setup"),
            column(self.tuner, classes="section"),
        )
        self.watch(self.tuner.outdate, self.instruction, self.template)

    @property
    def result(self) -> Tuned | None:
        return self.tuner.result

    def __repr__(self) -> str:
        return f"TunePanel({self._name}): run this cell in JupyterLab to tune your prompt"

    def _source(self) -> tuple[Any, ...]:
        prompt = self._prompt.edit(instruction=self.instruction.value, template=self.template.value)
        if callable(self._model):
            return with_prompt(self._model, prompt), self._examples, None, self._options
        return (
            self._model,
            self._examples,
            prompt if self._given or prompt != self._prompt else None,
            self._options,
        )
