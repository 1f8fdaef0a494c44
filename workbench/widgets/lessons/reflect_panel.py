"""A panel in which a teacher rewrites a solver's prompt, and each change stands beside its failures."""

from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.search import REQUEST, Reflection, rewrites_html
from workbench.solvers import Solver
from workbench.solvers.base import prompted, with_prompt
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, field, row


class ReflectPanel(Panel):
    """The arguments are those of `wb.search.reflect`. `result` is what the last search returned."""

    def __init__(
        self,
        solver: Solver,
        examples: pd.DataFrame,
        metric: Any = None,
        *,
        request: str = REQUEST,
        **options: Any,
    ) -> None:
        super().__init__()
        self._solver, self._examples, self._options = solver, examples, options | {"metric": metric}
        self._prompt = prompted(solver).prompt
        self.result: Reflection | None = None
        self.instruction = field(
            "Your instruction", w.Textarea(self._prompt.instruction, rows=2), "code grow"
        )
        self.system = field("Your system message", w.Textarea(self._prompt.system, rows=2), "code grow")
        self.request = field("What the teacher is asked", w.Textarea(request, rows=8), "code", "request")
        self.runner = JobRunner("Reflect", self._prepare)
        self.verdict, self.rewrites = Outcome("Press Reflect, and watch the teacher's rewrites."), Outcome()
        fold = w.Accordion([self.request], titles=["The teacher's prompt"])
        self.lay_out(
            column(row(self.instruction, self.system, classes="top"), classes="section setup"),
            column(fold, classes="fold"),
            column(self.runner, self.verdict, self.rewrites, classes="section"),
        )
        for outcome in (self.verdict, self.rewrites):
            self.watch(outcome.outdate, self.instruction, self.system, self.request)

    def __repr__(self) -> str:
        return "ReflectPanel: run this cell in JupyterLab to have a teacher rewrite your prompt"

    def _prepare(self) -> Job:
        prompt = self._prompt.edit(instruction=self.instruction.value, system=self.system.value)
        solver, verdict, draw = (
            with_prompt(self._solver, prompt),
            self.verdict.drawer(),
            self.rewrites.drawer(),
        )
        options: dict[str, Any] = self._options | {
            "request": self.request.value,
            "progress": self.runner.progress,
            "on_rewrite": lambda rewrites: draw(rewrites_html(rewrites)),
        }
        verdict("")

        def job() -> str | None:
            self.result = result = wb.search.reflect(solver, self._examples, **options)
            verdict(result.to_html())
            return result.stopped

        return job
