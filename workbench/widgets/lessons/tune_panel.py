"""A panel that tunes one prompt on one table."""

from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.tuning import Allowance, Tuned, starting_point
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, count, field, row, say
from workbench.widgets.views.tuner import Tuner


class TunePanel(Panel):
    """The arguments are those of `wb.tune`. `result` is what the last search returned."""

    def __init__(
        self,
        model: wb.Model,
        examples: pd.DataFrame,
        prompt: wb.Prompt | str | None = None,
        *,
        max_calls: int | None = None,
        fixed: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        start = starting_point(model, examples, prompt, options.get("task"), options.get("labels"))
        self._model, self._examples, self._options = model, examples, options
        self._prompt, self._given = start.prompt, prompt is not None
        self.instruction = field(
            "Your instruction", w.Textarea(start.prompt.instruction, rows=2), "code grow"
        )
        self.template = field("Your template", w.Textarea(start.prompt.template, rows=2), "code grow")
        self.tuner = Tuner(self._source, max_calls=Allowance(max_calls, None, None).calls or 0)
        self.tuner.fixed.value, self.runner = bool(fixed), self.tuner.runner
        labels = f": {', '.join(start.labels):.200}" if start.labels else ""
        task = w.HTML(say("", f"{count(len(examples), 'row')} · {start.kind.title}{labels}"))
        self.lay_out(
            column(task, row(self.instruction, self.template, classes="top"), classes="section setup"),
            column(self.tuner, classes="section"),
        )
        self.watch(self.tuner.outdate, self.instruction, self.template)

    @property
    def result(self) -> Tuned | None:
        return self.tuner.result

    def __repr__(self) -> str:
        return f"TunePanel({self._model.name}): run this cell in JupyterLab to tune your prompt"

    def _source(self) -> tuple[Any, ...]:
        prompt = self._prompt.edit(instruction=self.instruction.value, template=self.template.value)
        return (
            self._model,
            self._examples,
            prompt if self._given or prompt != self._prompt else None,
            self._options,
        )
