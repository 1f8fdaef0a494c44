"""Prompts by models: every pair runs on the same items, and their answers stand side by side."""

from collections.abc import Callable
from dataclasses import replace
from string import ascii_uppercase

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.evaluation import MOST_RUNS, Result, differ, side_by_side
from workbench.items import cell_text, rows_of, value_text
from workbench.widgets.core.browser import Checklist, Table
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker
from workbench.widgets.core.parts import NotChosen, Part, column, div, field, row, say, show, styled
from workbench.widgets.playground import handouts
from workbench.widgets.playground.forecast import Forecast
from workbench.widgets.playground.history import History
from workbench.widgets.playground.plan import Plan
from workbench.widgets.store.notes import BY_RATINGS
from workbench.widgets.store.versions import RunSettings, Version
from workbench.widgets.views.answer_view import AnswerView
from workbench.widgets.views.faults import faults
from workbench.widgets.views.results import further_scores

EDITED, MOST_LISTED = "As edited", 20
HINT = "To list another model, set it up in the Model menu above."

Cell = tuple[str, str]
"""A prompt's letter and a model's title."""


class Grid(Part):
    """`plan()` is the run as edited. Every cell takes its data, task and items, and is saved as a version."""

    def __init__(
        self, plan: Callable[[], Plan], models: ModelPicker, history: History, on_end: Callable[[], None]
    ) -> None:
        super().__init__("grid")
        self._plan, self._models, self._history = plan, models, history
        self._drafts: dict[str, RunSettings] = {}
        self._listed: dict[str, RunSettings] = {}
        self.cells: dict[Cell, Version] = {}
        self._runs: list[wb.Run] = []
        self._results: list[list[Result | None]] = []
        self.prompts, self.models = Checklist(title="Prompts", value=[EDITED]), Checklist(title="Models")
        self.keep_button = self.button("Add the edited prompt", self._keep, "small")
        self.forecast = Forecast(lambda: list(self._plans().values()))
        self.runner = JobRunner("Run the grid", self._prepare, on_end)
        self.runner.controls.children = (*self.runner.controls.children, self.forecast)
        self.matrix, self.table, self.detail = w.HTML(), styled(Table(paged=True), "sides"), w.HTML()
        self.only = field(
            "List", w.Dropdown(options=[("all items", False), ("where they differ", True)]), "inline"
        )
        self.report_button = self.button("Report", self._report)
        self._body = column(self.matrix, row(self.only, self.report_button), self.table, self.detail)
        show(self._body, False)
        lists = column(self.prompts, row(self.keep_button)), column(self.models, w.HTML(say("quiet", HINT)))
        self.children = (row(*lists, classes="split"), self.runner, self.notice, self._body)
        self.watch(self.forecast.refresh, self.prompts, self.models)
        self.watch(self._list, self.only)
        self.watch(self._open, self.table, trait="selected")

    def refresh(self) -> None:
        """List the prompts and models that there are now."""
        known, titles = self._models.known, {EDITED: EDITED}
        try:
            plan = self._plan()
        except wb.SetupError:  # the preview shows it, and so will Run
            plan = None
        self._listed = {}
        if plan is not None:
            earlier = (each for each in reversed(self._history.versions) if each.data == plan.data.name)
            self._listed = self._distinct(plan.settings, {each.name: each.settings for each in earlier})
            titles[EDITED] = f"{EDITED}: {_about(plan.settings)}"
        titles |= {name: f"{name}: {_about(settings)}" for name, settings in self._listed.items()}
        with self.muted():
            self.prompts.offer(titles)
            self.models.offer(known)
            self.models.value = self.models.value or [self._models.current or next(iter(known))]
        self.forecast.refresh()

    def _distinct(self, edited: RunSettings, saved: dict[str, RunSettings]) -> dict[str, RunSettings]:
        """Each prompt for this task once, the newest first."""
        found = dict(reversed(self._drafts.items())) | saved
        names: dict[RunSettings, str] = {}
        # What is ticked keeps its name, though a run may have saved it under another.
        for name in sorted(found, key=lambda name: name not in self.prompts.value):
            if found[name].task == edited.task and len(names) < MOST_LISTED:
                names.setdefault(found[name].scored_like(edited), name)
        return {name: found[name].scored_like(edited) for name in found if name in names.values()}

    def _keep(self) -> None:
        settings = self._plan().settings
        name = next((name for name, listed in self._listed.items() if listed == settings), None)
        if name is None:
            self._drafts[name := f"Draft {len(self._drafts) + 1}"] = settings
        with self.muted():
            self.prompts.value = list(dict.fromkeys([*self.prompts.value, name]))
        self.refresh()

    def _plans(self) -> dict[Cell, Plan]:
        """By model, so that each is loaded once, and then from the oldest prompt, which is the baseline."""
        plan, known = self._plan(), self._models.known
        listed = {EDITED: plan.settings} | self._listed
        ticked = [listed[name] for name in reversed(listed) if name in self.prompts.value]
        prompts = list(dict.fromkeys(settings.scored_like(plan.settings) for settings in ticked))
        if not (cells := len(prompts) * len(self.models.value)):
            raise NotChosen("Tick at least one prompt and one model.")
        if cells > MOST_RUNS:
            raise wb.SetupError(f"That makes {cells} runs, and the limit is {MOST_RUNS}. Tick fewer.")
        models = {known[name]: self._models.named(name) for name in self.models.value}
        return {
            (letter, title): replace(plan, settings=settings, model=model).counted
            for title, model in models.items()
            for letter, settings in zip(ascii_uppercase, prompts, strict=False)
        }

    def _prepare(self) -> Job:
        plans = self._plans()
        total = len(plans)

        def job() -> str:
            cells: dict[Cell, Version] = {}

            def progress(finished: int, items: int) -> None:
                self.runner.progress(len(cells) * items + finished, total * items)

            while plans:
                plan = plans.pop(cell := next(iter(plans)))  # popped, so that a model's weights can be freed
                run = plan.run(progress)
                if any(run.answers):
                    cells[cell] = self._history.keep(plan, run)
                    self.cells = dict(cells)
                    self.draw()
                if run.stopped:
                    return f"{run.stopped} Run the grid again to finish the rest."
            return f"Saved as {', '.join(version.name for version in cells.values())}."

        return job

    @property
    def _named(self) -> dict[str, Version]:
        return {" · ".join(cell): version for cell, version in self.cells.items()}

    def draw(self) -> None:
        """Show `cells` while their data is chosen, against the targets as they are corrected now."""
        if not self.cells or not all(map(self._history.is_current, self.cells.values())):
            show(self._body, False)
            return
        runs = [replace(each.rescored()[0], name=name) for name, each in self._named.items()]
        self._runs, self._results = runs, side_by_side(runs)
        self.matrix.value = _matrix(self.cells, self._history.notes.comparable(runs), self.notice.reword)
        self._list()
        self._open()
        show(self._body, True)

    def _list(self) -> None:
        examples = self._runs[0].examples
        columns = [name for name in ("input", "target") if name in examples]
        rows = []
        for position, (example, results) in enumerate(zip(rows_of(examples), self._results, strict=True)):
            if differ(results) or not self.only.value:
                tones = [_html.tone(result.outcome) if result else "" for result in results]
                cells = [*(value_text(example[name]) for name in columns), *map(_cell, results)]
                rows.append((position, [""] * len(columns) + tones, cells))
        self.table.fill([*map(str.capitalize, columns), *(run.name for run in self._runs)], rows)

    def _open(self) -> None:
        position = self.table.selected
        if position is None or position >= len(self._results):
            self.detail.value = say("quiet", "Click a row to see each exact prompt and reply.")
            return
        view, cards = AnswerView(calls=True), []
        view.reword = self.notice.reword
        for run, result in zip(self._runs, self._results[position], strict=True):
            if result and result.answer:
                view.show(
                    result.answer, cell_text(self._runs[0].examples.iloc[position].get("target")) or None
                )
                objections = faults(result, "", None)
                cards.append(div("stack", say("label", run.name), objections, view.value))
        view.close()
        self.detail.value = div("cards", *cards)

    def _report(self) -> None:
        self._history.download.offer(
            "playground-grid.html", handouts.report(self._named, self._history.notes)
        )
        self.notice.tell("Sent playground-grid.html to your browser's downloads.")


def _about(settings: RunSettings) -> str:
    return f"{settings.prompt.instruction or settings.prompt.template:.200} ({settings.name})"


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    marks = {"right": "✓ ", "wrong": "✗ ", "answered": "", "partly right": f"{result.score or 0:.2f} · "}
    return marks.get(word := result.outcome, f"({word}) ") + result.said


def _matrix(cells: dict[Cell, Version], runs: list[wb.Run], reword: Callable[[str], str]) -> str:
    """Scores, each with its paired verdict against the first."""
    verdicts, notes = [say("pill plain", "baseline")] * (len(runs) > 1), []
    if len(runs) > 1 and runs[0].metric:
        pairs = wb.compare(runs).pairs
        verdicts += [say(f"pill {_html.tone(pair.outcome)}", pair.outcome) for pair in pairs]
        notes = list(dict.fromkeys(note for pair in pairs for note in pair.notes))
    notes += ["Scored by your ratings."] if runs[0].metric == BY_RATINGS else []
    drawn = {}
    for at, ((cell, version), run) in enumerate(zip(cells.items(), runs, strict=True)):
        figure, _, rest = run.summary.partition(" (")
        facts = [rest.replace(")", ""), str(run.cost), version.name, *["recorded"] * version.recorded]
        verdict = verdicts[at : at + 1] if run.metric else []
        drawn[cell] = div(
            "stack",
            div("figures", say("winner", figure), *verdict),
            say("quiet", " · ".join(filter(None, facts))),
            further_scores(run),
            *(say("warning", reword(sentence)) for sentence in version.troubles.sentences),
        )
    prompts = {letter: version.settings for (letter, _), version in cells.items()}
    titles = list(dict.fromkeys(title for _, title in cells))
    lines = ["<th>Prompt</th>" + "".join(f"<th>{_html.text(title)}</th>" for title in titles)]
    for letter, settings in prompts.items():
        scores = "".join(f"<td>{drawn.get((letter, title), '')}</td>" for title in titles)
        lines.append(f"<td><b>{letter}</b> {_html.text(_about(settings))}</td>{scores}")
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return div("matrix", f"<table>{table}</table>") + "".join(say("quiet", reword(note)) for note in notes)
