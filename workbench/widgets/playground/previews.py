"""The solver to preview. Unlike the one for a run, it is built with no call and no download."""

from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

import workbench as wb
from workbench import tuning
from workbench.evaluation import Rehearsal
from workbench.items import Item
from workbench.prompts import Form, Preview
from workbench.solvers import Solver, solve
from workbench.widgets.core.preview import NO_EMBEDDER, Previewable
from workbench.widgets.playground.plan import Plan

UNWRITTEN = "The model writes the demonstrations at the next Run or Try it, so this lacks them."


@dataclass(frozen=True)
class Sketch:
    """A preview of any `solver`, even a plain function, with `notes` on what it lacks."""

    solver: Solver
    model: wb.Model
    prompt: wb.Prompt
    notes: tuple[str, ...] = ()

    def __call__(self, item: Item) -> wb.Answer:
        return solve(self.solver, item)

    def preview(self, item: Item) -> Preview:
        if hasattr(self.solver, "preview"):
            shown: Preview = self.solver.preview(item)
            return replace(shown, notes=(*shown.notes, *self.notes))
        model, text = self.model, tuning.first_request(self.solver, item)[0]
        form: Form = "raw" if isinstance(text, str) else "chat"
        return Preview(model.render(text), form, 0, model.count_tokens(text), model.exact_counts, self.notes)

    def rough_preview(self, item: Item, *, demos: bool = True) -> Preview:
        return Preview(self.prompt.render(item), self.prompt.form(None), 0)


def previewable(plan: Plan) -> Previewable:
    """The solver behind one vote. Examples that the model writes are shown once the cache holds them."""
    plan = replace(plan, settings=plan.settings.edit(votes=1))
    built, rehearsal = list[Solver](), Rehearsal(rough=True)
    try:
        if plan.settings.writing_calls:
            rehearsal.walk(lambda _: built.append(plan.solver()), pd.DataFrame({"input": [""]}))
        else:
            built.append(plan.solver())
        notes = (UNWRITTEN,) if rehearsal.estimate.calls or not built else ()
    except wb.DownloadNeeded:
        notes = (UNWRITTEN if plan.settings.writing_calls else NO_EMBEDDER,)
    solver = replace(plan, settings=plan.settings.edit(shots=0)).solver() if notes else built[0]
    if hasattr(solver, "preview") and not notes:
        return cast(Previewable, solver)
    return Sketch(solver, plan.model, plan.settings.sent_prompt, notes)
