"""A person's say on the chosen row: thumbs up or down for its answer, and the right target."""

from collections.abc import Callable

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.evaluation import Result, case, wilson
from workbench.items import Row, rows_of, value_text
from workbench.solvers.labels import options_in
from workbench.widgets.core.parts import Part, column, field, row, say, show, styled
from workbench.widgets.playground.sample import Sample, corrected_score
from workbench.widgets.store.notes import Notes, Ratings, can_rate, scored_again
from workbench.widgets.store.versions import RunSettings, Version
from workbench.widgets.views.results import ResultsTable


class Review(Part):
    """It adds itself to `results`. `on_corrected` is called once a new target is stored."""

    def __init__(self, results: ResultsTable, notes: Notes, on_corrected: Callable[[], None]) -> None:
        super().__init__("review")
        self._results, self._notes, self._on_corrected = results, notes, on_corrected
        self._version: Version | None = None
        self.good = self.button("Good", lambda: self._rate(True), icon="thumbs-up")
        self.bad = self.button("Bad", lambda: self._rate(False), icon="thumbs-down")
        self.target = field("Right target", w.Textarea(rows=1), "inline grow")
        self.label = field("Right label", w.Dropdown(), "inline grow")
        self.save_button = self.button("Save target", self._correct)
        self.tally, self._judged = w.HTML(), w.HTML()
        rating = row(self.good, self.bad, styled(self._judged, "grow"), classes="top")
        self.children = (rating, row(self.target, self.label, self.save_button), self.notice)
        self.sample = Sample(notes, self._recount)
        results.add(under_score=column(self.tally, self.sample), beside_row=self)
        self.watch(self._open, results.table, trait="selected")
        self.follow(None)

    def follow(self, version: Version | None) -> None:
        """Take up the run that `results` shows, which is that of `version`."""
        self._version = version
        self._recount()
        self._open()

    @property
    def _chosen(self) -> tuple[int, Row, Result] | None:
        run, position = self._results.run, self._results.table.selected
        if self._version is None or run is None or position is None or position >= len(run):
            return None
        return position, rows_of(run.examples.iloc[[position]])[0], run.results[position]

    def _open(self) -> None:
        show(self, (chosen := self._chosen) is not None)
        if chosen is None or self._version is None:
            return
        self._mark()
        target, labels = value_text(chosen[1].get("target")), _choices(self._version.settings, chosen[1])
        self.target.placeholder = "Tags, parted by commas" if self._version.settings.kind.blank else ""
        self.label.options = list(dict.fromkeys([*labels, *[target] * bool(target)]))
        self.target.value, self.label.value = target, target or None
        show(self.label, bool(labels))
        show(self.target, not labels)
        self._judged.value = _judged(self._version.settings.rubric, *chosen[1:])
        show(self._judged, bool(self._judged.value))

    def _mark(self) -> None:
        if chosen := self._chosen:
            position, _, result = chosen
            for button, rating in ((self.good, True), (self.bad, False)):
                button.disabled = not can_rate(result)
                pressed = self._results.ratings[position] is rating
                (button.add_class if pressed else button.remove_class)("wb-primary")

    def _rate(self, good: bool) -> None:
        """A second press takes the rating back."""
        if chosen := self._chosen:
            position, example, result = chosen
            self._notes.rate(example, result, None if self._results.ratings[position] is good else good)
            self._recount()

    def _recount(self) -> None:
        run, version = self._results.run, self._version
        ratings = self._notes.ratings(run) if version and run else []
        judged = version is not None and version.settings.kind.judged
        self._results.rate(ratings)
        self.sample.follow(run if judged else None, ratings)
        self._mark()
        text = rating_summary(run, ratings, judged) if run and version else ""
        self.tally.value = say("rated", text) if text else ""
        show(self.tally, bool(text))

    def _correct(self) -> None:
        if not ((chosen := self._chosen) and (run := self._results.run) and (version := self._version)):
            return
        _, example, result = chosen
        settings = version.settings
        target = (self.label.value or "") if _choices(settings, example) else self.target.value.strip()
        if settings.kind.blank:
            target = _known_tags(target, settings) or settings.kind.blank
        if target == value_text(example.get("target")):
            self.notice.tell("That is the target already. Change it first.")
            return
        scored_again(result, example | {"target": target}, run.metric)  # refuses what its metric cannot read
        self._notes.correct(version.data, example, target)
        self._on_corrected()
        self.notice.tell("Corrected, for every version and later run. Your own file is not changed.")


def _choices(settings: RunSettings, example: Row) -> list[str]:
    """The labels of which a target is exactly one, or none where it is typed."""
    if settings.options:
        return list(map(str, options_in(example.get(settings.options))))
    return list(settings.labels) if settings.kind.picks else []


def _known_tags(target: str, settings: RunSettings) -> str:
    """A slip of the finger must not become a new tag."""
    known = {label.casefold() for label in settings.labels}
    for tag in settings.kind.labels([target]) if settings.kind.labels else ():
        if tag.casefold() not in known:
            raise wb.SetupError(
                f"{tag!r:.60} is not a tag. Under “Right target”, type some of these, or nothing: "
                f"{', '.join(settings.labels):.400}."
            )
    return target


def _judged(rubric: str, example: Row, result: Result) -> str:
    if not rubric or result.answer is None or result.status != "ok" or result.score is None:
        return ""
    prompt, fields = case(rubric, result.answer, example)
    return _html.folded(
        f"The judge said {'yes' if result.score else 'no'}", say("text", prompt.render(fields))
    )


def rating_summary(run: wb.Run, ratings: Ratings, judged: bool) -> str:
    """A person's ratings in a sentence and, if a model judged the run, how far it agrees with them."""
    if all(rating is None for rating in ratings):
        lenient = "The judge passed every answer, as small models tend to. " * (run.score == 1)
        return f"{lenient}Click a row and rate its answer, to see whether the judge agrees with you." * judged
    good, bad = ratings.count(True), ratings.count(False)
    rated = f"You rated {good:,} good and {bad:,} bad"
    if judged:
        return f"{corrected_score(run, ratings)} {rated}. {wb.agreement(run, ratings)}".strip()
    low, high = wilson(good, good + bad)
    return f"{rated}: {good / (good + bad):.0%} good (95% interval {low:.0%} to {high:.0%})."
