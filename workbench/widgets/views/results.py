"""A run's results: its score, a table to filter, and the exact prompt and reply of any row."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.items import cell_text, rows_of, value_text
from workbench.widgets.core.browser import Table, shortened
from workbench.widgets.core.parts import Part, column, div, field, row, say, show, styled
from workbench.widgets.store.checks import ALL_PASS, led_by_checks
from workbench.widgets.store.notes import by_ratings
from workbench.widgets.store.troubles import Troubles
from workbench.widgets.views.answer_view import AnswerView
from workbench.widgets.views.breakdown_view import BreakdownView
from workbench.widgets.views.confusion_view import ConfusionView
from workbench.widgets.views.coverage_view import CoverageView
from workbench.widgets.views.faults import failed_checks, faults

ALL, FAILING = "all", "fails a check"
RATED = {True: "good", False: "bad", None: ""}


class ResultsTable(Part):
    """Shows `run`, which `show` sets, and a person's `ratings` of its rows, which `rate` sets."""

    def __init__(self) -> None:
        super().__init__("results")
        self.run: wb.Run | None = None
        self._rows: list[tuple[str, str, str, str]] = []
        self._failed: list[list[str]] = []
        self.ratings: Sequence[bool | None] = ()
        self._score = w.HTML()
        self.only = field("Show", w.Dropdown(options=[ALL]), "inline")
        self.search = field("Search", w.Text(placeholder="Input, target or answer"), "inline grow")
        self.table, self.detail = Table(paged=True), AnswerView(calls=True)
        self._item, self._empty = w.HTML(), w.HTML(say("quiet", "No row matches."))
        listing = column(row(self.only, self.search), self.table, self._empty, classes="listing")
        self.faults = w.HTML()
        self._side = column(self._item, self.faults, self.detail, classes="detail")
        self.confusion, self.coverage = ConfusionView(self._filter), CoverageView()
        self.breakdown = BreakdownView()
        self._on_request = row(
            self.breakdown.by, self.confusion.wanted, self.coverage.wanted, classes="level"
        )
        views = self.breakdown, self.confusion, self.coverage
        self._body = column(self._on_request, *views, row(listing, self._side, classes="split"))
        self.children: tuple[Any, ...] = (styled(self._score, "score"), self._body, self.notice)
        self.watch(self._filter, self.only, self.search)
        self.watch(self._open, self.table, trait="selected")
        self.show(None)

    def add(self, under_score: Any, beside_row: Any) -> None:
        """Make room for two more widgets."""
        self.children = (self._score, under_score, self._body, self.notice)
        self._side.children = (self._item, self.faults, beside_row, self.detail)

    def show(self, run: wb.Run | None, stay: bool = False) -> None:
        """With `stay`, the chosen row and the page are kept, as for the same run scored again."""
        self.run, self.ratings = run, [None] * len(run or ())
        show(self._body, run is not None)
        for view in (self.breakdown, self.confusion, self.coverage):
            view.show(run)
        show(self._on_request, any(each.layout.display is None for each in self._on_request.children))
        if run is None:
            self._score.value, self._rows = "", []
            return
        reworded = {
            text: self.notice.reword(text) for text in {each.error for each in run.answers if each} if text
        }
        answers = (reworded.get(result.said, result.said) for result in run.results)
        self._rows = [
            (cell_text(example["input"]), value_text(example.get("target")), answer, result.outcome)
            for example, answer, result in zip(rows_of(run.examples), answers, run.results, strict=True)
        ]
        tally = Counter(cells[-1] for cells in self._rows)
        self._score.value = _headline(run, tally, self.notice.reword)
        self._failed = list(map(failed_checks, run.results))
        if not led_by_checks(run):
            tally += Counter(FAILING for failed in self._failed if failed)
        with self.muted():
            kept = self.only.value if self.only.value in tally else ALL
            self.only.options = [
                (f"all ({len(run):,})", ALL),
                *((f"{k} ({n:,})", k) for k, n in tally.items()),
            ]
            self.only.value, self.table.selected = kept, self.table.selected if stay else None
        self._filter(stay)
        self._open()

    def rate(self, ratings: Sequence[bool | None]) -> None:
        """Show these ratings, one for each row, in a column of their own."""
        if ratings and ratings != self.ratings:
            self.ratings = ratings
            self._lead_with_ratings()
            self._filter(stay=True)

    def _lead_with_ratings(self) -> None:
        """A few typed targets must not displace ratings that cover more of the run."""
        if self.run is None or not (scored := self.run.items):
            return
        rated = by_ratings(self.run, list(self.ratings))
        leading = rated if sum(rating is not None for rating in self.ratings) > scored else None
        tally = Counter(cells[-1] for cells in self._rows)
        self._score.value = _headline(self.run, tally, self.notice.reword, leading)

    def _filter(self, stay: bool = False) -> None:
        sought, results = self.search.value.strip().casefold(), self.run.results if self.run else ()
        rated = any(rating is not None for rating in self.ratings)

        checked = self.run is not None and ALL_PASS in self.run.titles

        def shown(position: int, cells: tuple[str, ...]) -> list[str]:
            result = f"{results[position].score:.2f}" if cells[-1] == "partly right" else cells[-1]
            failed = [", ".join(self._failed[position])] if checked else []
            return [*cells[:-1], *failed, *[RATED[self.ratings[position]]] * rated, result]

        def is_wanted(position: int, outcome: str) -> bool:
            only = self.only.value
            return bool(self._failed[position]) if only == FAILING else only in (ALL, outcome)

        rows = [
            (position, _html.tone(cells[-1]), shown(position, cells))
            for position, cells in enumerate(self._rows)
            if self.confusion.admits(position)
            if is_wanted(position, cells[-1]) and any(sought in cell.casefold() for cell in cells[:-1])
        ]
        further = (["Checks failed"] if checked else []) + (["You"] if rated else [])
        self.table.fill(["Input", "Target", "Answer", *further, "Result"], rows, stay=stay)
        show(self._empty, not rows)

    def _open(self) -> None:
        position = self.table.selected
        if self.run is None or position is None or position >= len(self.run):
            self._item.value = self.faults.value = ""
            show(self.faults, False)
            self.detail.clear("Click a row to see its exact prompt and reply.")
            return
        result, target = self.run.results[position], self._rows[position][1]
        self.faults.value = faults(result, target, self.run.metric)
        show(self.faults, bool(self.faults.value))
        facts = [f"Item {position + 1:,}", *([f"target: {shortened(target)}"] if target else [])]
        facts += [f"score {result.score:.2f}"] if result.outcome == "partly right" else []
        self._item.value = say("label", " · ".join(facts))
        if result.answer is None:
            self.detail.clear("The run stopped before this item. Run again to finish it.")
        else:
            self.detail.show(result.answer, target or None)


def _headline(
    run: wb.Run, tally: Counter[str], reword: Callable[[str], str], rated: wb.Run | None = None
) -> str:
    figure, _, rest = (rated or run).summary.partition(" (")
    rest = rest.replace(")", "") + (", by your ratings" if rated else "")
    pills = (say(f"pill {_html.tone(name)}", f"{n:,} {name}") for name, n in sorted(tally.items()))
    apart = ", apart from the judge's" if (run.metric or "").startswith("judged by ") else ""
    troubles = Troubles.of(run)
    unsaid = [note for note in run.notes if not troubles.covers(note)]
    if led_by_checks(run) and not rated:
        rest = f"pass all checks; {rest}"
    notes = [f"Metric: {run.metric or 'none'}.", f"{run.cost}{apart}.", *unsaid[:6]]
    return div(
        "stack",
        div("figures", say("figure", figure), div("", _html.text(rest)), *pills),
        further_scores(run),
        _when_answered(run),
        *(say("warning", reword(sentence)) for sentence in troubles.sentences),
        say("quiet", reword(" ".join(notes))),
    )


def further_scores(run: wb.Run) -> str:
    """HTML: the score by each metric after the first, such as each check."""
    alone = {title: run.under(title) for title in run.titles[1:]}
    scores = [say("pill plain", f"{title}: {each.format(each.score)}") for title, each in alone.items()]
    return div("beside", *scores) if scores else ""


def _when_answered(run: wb.Run) -> str:
    """The score counts an abstention as wrong, which alone would hide what a threshold gains."""
    counts = run.counts
    if not (abstained := counts.get("abstained", 0)) or not run.items:
        return ""
    answered = counts.get("right", 0) + counts.get("wrong", 0)
    share = (
        f" Of the {answered:,} answered, {counts.get('right', 0) / answered:.1%} are right."
        if answered
        else ""
    )
    return say("", f"It abstained on {abstained:,}, which the score counts as wrong.{share}")
