"""What a run would cost, shown before it starts."""

from collections.abc import Callable, Sequence
from functools import cache

import ipywidgets as w

import workbench as wb
from workbench.evaluation import Estimate, Rehearsal
from workbench.solvers import Solver
from workbench.widgets.core import preview
from workbench.widgets.core.jobs import Latest
from workbench.widgets.core.parts import EXPECTED, Part, row, say, show
from workbench.widgets.playground.plan import Plan

MOST_UNASKED = 2000
"""An estimate of more calls than this takes seconds, so it waits for a click."""


class Forecast(Part):
    """Call `refresh` whenever `plans()` may have changed. `estimate` is the one on show, or None."""

    def __init__(self, plans: Callable[[], Sequence[Plan]]) -> None:
        super().__init__("forecast")
        self._plans = plans
        self.estimate: Estimate | None = None
        self.notice = self._latest = Latest(preview.DELAY)
        self._view = w.HTML()
        self.ask_button = self.button("Estimate the cost", lambda: self.refresh(asked=True), "small")
        show(self.ask_button, False)
        self.children = (row(self._view, self.ask_button, classes="level"), self.notice)

    def refresh(self, asked: bool = False) -> None:
        self.estimate = None
        self._view.add_class("wb-stale")
        if asked:
            self._view.value = say("quiet", "Estimating…")
            show(self.ask_button, False)
        self._latest.submit(lambda: self._compute(asked), self._show)

    def _compute(self, asked: bool) -> Estimate | str | None:
        """None if it waits to be asked. Faults in the setup are for the preview and Run to report."""
        try:
            plans = self._plans()
            calls = sum(s.items * s.calls + s.writing_calls for s in (plan.settings for plan in plans))
            if calls > MOST_UNASKED and not asked:
                return None
            # A panel that shows recorded replies opens with no tokenizer, and this must not load one.
            rehearsal = Rehearsal(not all(plan.model.ready_to_count for plan in plans))
            for plan in plans:
                rehearsal.walk(_built_on_the_way(plan), plan.items, plan.metric if plan.judge else None)
            return rehearsal.estimate if plans else ""
        except wb.DownloadNeeded:
            return "No estimate until the download that Run will ask about."
        except EXPECTED as error:
            return str(error) * asked

    def _show(self, found: Estimate | str | None) -> None:
        self.estimate = found if isinstance(found, Estimate) else None
        self._view.value = say("quiet", found) if found else ""
        self._view.remove_class("wb-stale")
        show(self.ask_button, found is None)


def _built_on_the_way(plan: Plan) -> Solver:
    """The first item builds the solver, so that any calls which that takes are counted, and not sent."""
    built = cache(plan.solver)
    return lambda item: built()(item)
