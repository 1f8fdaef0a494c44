"""Edit the descriptions of tools, and see one big prompt and two stages side by side."""

import textwrap
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import _html, routing
from workbench.demos import Demos
from workbench.evidence import Step
from workbench.items import Row, cell_text, rows_of
from workbench.models import Embed
from workbench.routing import REFERENCE, Tools, route_of
from workbench.solvers import Solver
from workbench.widgets.core.browser import Table
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, default_of, div, field, row, say, show, styled
from workbench.widgets.views.comparison_view import ComparisonView

HINTS = {
    "Control": "One prompt lists every tool.",
    "Experiment": "Select tools, then answer with only those.",
}
CALLING, WRITING, SCORING = "Native tool calls", "Writing their names", "Scoring their names"
NO_REFERENCES = "Similarity needs a column gold_reference. routing.with_references can add one."
MAX_TOKENS = default_of(routing.two_stage, "max_tokens")


class RoutingPanel(Panel):
    """`questions` with a `target` are scored for routing, and with a `gold_reference` for similarity.

    `runs` holds the last comparison's runs, by arm. `items` is how many questions it takes at first.
    `demos` are shown only where names are written or scored, so with `native=True` they wait for that.
    """

    def __init__(
        self,
        model: wb.Model,
        tools: Tools,
        questions: Examples = "",
        demos: Demos = None,
        *,
        items: int = 12,
        native: bool | None = None,
        by_score: bool = False,
        embedder: Embed | None = None,
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        super().__init__()
        shown = None if native else demos
        first = routing.two_stage(model, tools, shown, native=native, by_score=by_score, embedder=embedder)
        self._tools, self._demos, self._rows = first.tools, demos, items_of(questions)
        self._similarity = routing.similarity(embedder)
        self._makers: dict[str, Callable[..., Solver]] = {
            "Control": partial(routing.one_prompt, model, max_tokens=max_tokens),
            "Experiment": partial(routing.two_stage, model, embedder=embedder, max_tokens=max_tokens),
        }
        self.runs: dict[str, wb.Run] = {}
        self.descriptions = {
            one.name: field(one.name, w.Textarea(one.description, rows=3)) for one in self._tools
        }
        way = CALLING if first.native else SCORING if by_score else WRITING
        self.way = field("Pick tools by", w.Dropdown(options=[CALLING, WRITING, SCORING], value=way))
        self.solvers  # noqa: B018, bad arguments are refused in the cell that gave them
        self.answers = {arm: Outcome(HINTS[arm]) for arm in HINTS}
        self.routing, self.similarity = ComparisonView(), ComparisonView()
        self.tokens, self.table = Outcome(), styled(Table(), "listing")
        self.item = ItemPicker(self._outdate_answers, "Question")
        self.items = field("Questions", w.BoundedIntText(items, min=1, max=len(self._rows)), "number inline")
        self.ask, self.compare = JobRunner("Ask", self._prepare_one), JobRunner("Compare", self._prepare_many)
        self.compare.controls.children = (self.items, *self.compare.controls.children)
        verdicts = _side_by_side({"Routing accuracy": self.routing, "Similarity": self.similarity})
        self._results = column(verdicts, self.tokens, self.table)
        self._edits = self._compared = 0
        show(self._results, False)
        self.lay_out(
            row(*self.descriptions.values(), self.way, classes="section setup split"),
            column(self.item, self.ask, _side_by_side(self.answers), classes="section"),
            column(self.compare, self._results, classes="section"),
        )
        self.watch(self._edited, *self.descriptions.values(), self.way)
        self.watch(self._open, self.table, trait="selected")
        self.item.offer(self._rows)

    def __repr__(self) -> str:
        return "RoutingPanel: run this cell in JupyterLab to edit the tools' descriptions"

    @property
    def solvers(self) -> dict[str, Solver]:
        """The control and the experiment as edited, ready for `wb.evaluate`."""
        tools = [replace(one, description=self.descriptions[one.name].value.strip()) for one in self._tools]
        native, by_score = self.way.value == CALLING, self.way.value == SCORING
        demos = None if native else self._demos
        return {
            arm: make(tools, demos, native=native, by_score=by_score) for arm, make in self._makers.items()
        }

    def _outdate_answers(self) -> None:
        for view in self.answers.values():
            view.outdate()

    def _edited(self) -> None:
        self._edits += 1
        self._outdate_answers()
        self._results.add_class("wb-stale")

    def _run(self, name: str, solver: Solver, rows: list[Row], runner: JobRunner) -> wb.Run:
        otherwise = routing.routing_accuracy if _all_have(rows, "target") else None
        metric = self._similarity if _all_have(rows, REFERENCE) else otherwise
        run = wb.evaluate(solver, pd.DataFrame(rows), metric, name=name, progress=runner.progress)
        return run.whole() if run.stopped else run

    def _prepare_one(self) -> Job:
        item, solvers = self.item.item, self.solvers
        draw = {arm: view.drawer() for arm, view in self.answers.items()}
        if not cell_text(item.get("input")).strip():
            raise wb.SetupError("The question is empty. Type one.")
        if not any(item is one for one in self._rows):  # typed over, so the reference is another question's
            item = {name: value for name, value in item.items() if name != REFERENCE}

        def job() -> None:
            for arm, solver in solvers.items():
                draw[arm](_answer(self._run(arm, solver, [item], self.ask), 0))

        return job

    def _prepare_many(self) -> Job:
        rows, solvers, edits = self._rows[: self.items.value], self.solvers, self._edits
        if not _all_have(rows, "input"):
            raise wb.SetupError("There are no questions to compare on. Pass a table of them.")

        def job() -> None:
            self.runs = runs = {arm: self._run(arm, one, rows, self.compare) for arm, one in solvers.items()}
            routes = [routing.routes_of(run) for run in runs.values()] if _all_have(rows, "target") else []
            similar = list(runs.values()) if _all_have(rows, REFERENCE) else []
            for view, pair, lack in (
                (self.routing, routes, "Routing accuracy needs a target for each question."),
                (self.similarity, similar, NO_REFERENCES),
            ):
                view.show(wb.compare(pair[0], pair[1]) if pair else None)
                view.notice.tell(_about(pair) if pair else lack)
            self.tokens.value = _tokens(runs)
            self.table.selected = None
            self.table.fill(*_listing(runs, bool(similar)))
            self._compared = edits
            (self._results.remove_class if edits == self._edits else self._results.add_class)("wb-stale")
            show(self._results, True)

        return job

    def _open(self) -> None:
        """Show both answers to the question that was clicked."""
        if (at := self.table.selected) is None:
            return
        self.item.offer(self._rows)
        self.item.go_to(at)
        for arm, run in self.runs.items():
            self.answers[arm].drawer()(_answer(run, at))
        if self._compared != self._edits:
            self._outdate_answers()


def _side_by_side(views: Mapping[str, object]) -> object:
    return row(*(column(w.HTML(say("label", name)), view) for name, view in views.items()), classes="split")


def _all_have(rows: list[Row], name: str) -> bool:
    return all(cell_text(one.get(name)).strip() for one in rows)


def _about(runs: list[wb.Run]) -> str:
    """The metric, which names any embedder, and the items that scored 0 for want of an answer."""
    lost = [
        f"{run.name}: {run.counts[status]:,} {status}"
        for run in runs
        for status in ("unparsed", "truncated", "failed")
        if status in run.counts
    ]
    return " · ".join([f"Metric: {runs[0].metric}", *lost])


def _route(answer: wb.Answer) -> str:
    return route_of(answer) or ("(failed)" if answer.error else "(routing failure)")


def _answer(run: wb.Run, at: int) -> str:
    result, [item] = run.results[at], rows_of(run.examples.iloc[[at]])
    answer, tone, figures = result.answer or wb.Answer(), "plain", []
    if route_of(answer) is None:
        tone = "odd"
    elif _all_have([item], "target"):
        tone = "good" if routing.routing_accuracy(answer, item) else "bad"
    if str(run.metric).startswith("similarity"):
        figures.append(f"similarity {result.score:.3f}")
    if answer.status == "ok":
        said = say("text reply", answer.value)
    else:
        said = say("warning", f"No answer: {answer.why_none}")
    return div(
        "stack",
        div(
            "figures",
            say(f"pill {tone}", _route(answer)),
            say("quiet", " · ".join([*figures, answer.facts])),
        ),
        said,
        *(say("warning", note) for note in answer.notes),
        *(
            _html.folded(_title(step), say("text", step.observation), unfolded=step.status != "ok")
            for step in answer.steps
        ),
        _html.folded("Reference answer", say("text", item[REFERENCE])) if figures else "",
        answer.calls_html(),
    )


def _title(step: Step) -> str:
    call = textwrap.shorten(step.action, 90, placeholder=" …")
    return f"Wrote: {call}" if step.status == "unparsed" else f"Ran {call}"


def _tokens(runs: Mapping[str, wb.Run]) -> str:
    means = {arm: float(run.table["tokens"].mean()) for arm, run in runs.items()}
    most = max(*means.values(), 1.0)
    bars = (
        say("name", arm)
        + div("bar", f'<div style="width:{mean / most:.1%}"></div>')
        + say("share", f"{mean:,.0f}")
        for arm, mean in means.items()
    )
    return say("label", "Tokens for a question, over all of its calls") + div("bars", *bars)


def _listing(runs: Mapping[str, wb.Run], scored: bool) -> tuple[list[str], list[tuple[int, str, list[str]]]]:
    control, experiment = runs.values()
    lines = []
    for at, item in enumerate(rows_of(control.examples)):
        pair = control.results[at], experiment.results[at]
        answers = [result.answer or wb.Answer() for result in pair]
        cells = [cell_text(item["input"]), cell_text(item.get("target")), *map(_route, answers)]
        cells += [" → ".join(f"{result.score:.2f}" for result in pair)] if scored else []
        lines.append((at, "", [*cells, " → ".join(f"{answer.tokens:,}" for answer in answers)]))
    return ["Question", "Target", *runs, *["Similarity"] * scored, "Tokens"], lines
