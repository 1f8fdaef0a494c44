"""A lesson's panel: a model chains its calls, and a person chooses among each one's results."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

import ipywidgets as w

import workbench as wb
from workbench.items import cell_text
from workbench.models import scope
from workbench.training import ToolUser, with_choice
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, asset, column, div, field, row, say, show, styled

MOST_RESULTS = 20
NO_CHOICE = "No call gave more than one result, so there was nothing to choose. Try a broader question."


class ChoicePanel(Panel):
    """`solver` is from `training.chained` or `training.with_tools`. You choose among several results.

    `offered` are the results that wait for `choose`, and `answer` is the last answer.
    """

    def __init__(self, solver: ToolUser, questions: Examples = "") -> None:
        super().__init__()
        if not isinstance(solver, ToolUser):
            raise wb.SetupError(f"{solver!r:.60} writes no calls. Pass training.chained(model, tools).")
        rows = items_of(questions)
        self._solver = replace(solver, tools=tuple(with_choice(one, self._offer) for one in solver.tools))
        self._choice: Future[int | str | None] = Future()
        self._asked_again = self._chose = False
        self.answer: wb.Answer | None = None
        self.offered: Sequence[str] = ()
        self.outcome = Outcome(
            "Press Ask. Where a tool gives several results, you choose what the model reads."
        )
        self.item = ItemPicker(self.outcome.outdate, "Question")
        self.runner = JobRunner("Ask", self._prepare)
        self.query, self._call = field("Another query", w.Text(), "grow"), w.HTML()
        self._texts = [styled(w.HTML(), "grow") for _ in range(MOST_RESULTS)]
        self._rows = [
            row(self.button(f"Use {at + 1}", lambda at=at: self.choose(at)), text, classes="offer")  # type: ignore[misc]
            for at, text in enumerate(self._texts)
        ]
        again = self.button("Try it", lambda: self.choose(self.query.value))
        others = row(self.query, again, self.button("None fits", lambda: self.choose(None)))
        self._offers = column(self._call, *self._rows, others)
        show(self._offers, False)
        show(style := w.HTML(f"<style>{asset('calls.css')}</style>"), False)
        desk = row(
            column(self.item, self.runner),
            column(self._offers, self.outcome),
            classes="section split annotating",
        )
        self.lay_out(desk, style)
        self.item.offer(rows)

    def __repr__(self) -> str:
        return f"ChoicePanel({self._solver.model.name}): run this cell in JupyterLab to ask a question"

    def choose(self, choice: int | str | None) -> None:
        """Answer the waiting call: a result's position from 0, another query, or None."""
        if isinstance(choice, str) and not choice.strip():
            raise wb.SetupError("The query is empty. Type one, or choose a result.")
        if self.offered and not self._choice.done():
            self._choice.set_result(choice)

    def _offer(self, call: str, results: Sequence[str]) -> int | str | None:
        if len(results) < 2 and not self._asked_again:
            return 0 if results else None
        left_out = max(0, len(results) - MOST_RESULTS)
        self._call.value = say("verdict odd", f"Choose for {call}") + say(
            "quiet", f"{left_out:,} more are not shown."
        ) * bool(left_out)
        for at, (line, text) in enumerate(zip(self._rows, self._texts, strict=True)):
            text.value = say("words", results[at]) if at < len(results) else ""
            show(line, at < len(results))
        self._choice, self._chose = Future(), True
        self.offered = results or ("",)
        show(self._offers, True)
        show(self.outcome, False)
        try:
            choice = scope.wait(self._choice)
        finally:
            self.offered = ()
            show(self._offers, False)
            show(self.outcome, True)
        self._asked_again = isinstance(choice, str)
        if self._asked_again:
            self.query.value = ""
        return choice

    def _prepare(self) -> Job:
        item, draw = self.item.item, self.outcome.drawer()
        self._asked_again = self._chose = False
        if not cell_text(item.get("input")).strip():
            raise wb.SetupError("The question is empty. Type one.")

        def job() -> None:
            self.answer = self._solver(item)
            draw(_outcome(self.answer) + ("" if self._chose else say("quiet", NO_CHOICE)))

        return job


def _outcome(answer: wb.Answer) -> str:
    done = answer.status == "ok"
    verdict = (
        say("verdict plain", answer.value) if done else say("verdict odd", f"No answer: {answer.why_none}.")
    )
    calls = answer.calls_html()
    return div("stack", verdict, say("text", answer.rationale or ""), say("quiet", answer.facts), calls)
