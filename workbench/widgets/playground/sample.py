"""A random sample to rate without seeing the judge's verdicts, and the judge's score corrected by it."""

from collections.abc import Callable
from contextlib import suppress

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.evaluation import ratings as sampling
from workbench.items import cell_text, rows_of
from workbench.widgets.core.parts import Part, column, div, row, say, show, styled
from workbench.widgets.store.notes import Notes, Ratings, can_rate

MORE = 10


class Sample(Part):
    """It appears for the judged run that it `follow`s. `on_rated` is called once a rating is stored."""

    def __init__(self, notes: Notes, on_rated: Callable[[], None]) -> None:
        super().__init__("sample")
        self._notes, self._on_rated = notes, on_rated
        self._run: wb.Run | None = None
        self._ratings: Ratings = []
        self._size = 0
        self.position: int | None = None
        self.start_button = self.button("Rate a random sample", self._start)
        self.good = self.button("Good", lambda: self._rate(True), icon="thumbs-up")
        self.bad = self.button("Bad", lambda: self._rate(False), icon="thumbs-down")
        self._case, self._progress = w.HTML(), styled(w.HTML(), "grow")
        later = self.button("Later", self._leave, "small")
        self._card = column(self._case, row(self.good, self.bad, self._progress, later, classes="level"))
        self._offer = row(self.start_button, hint := w.HTML(), classes="level")
        self._hint = styled(hint, "grow")
        self.children = (self._offer, styled(self._card, "frame"), self.notice)

    def follow(self, run: wb.Run | None, ratings: Ratings) -> None:
        if run is not self._run:
            self._size = 0
        self._run, self._ratings = run, ratings
        show(self, run is not None and _is_whole(run))
        self._draw()

    def _start(self) -> None:
        if self._run is not None:
            self._size = max(sampling.TO_RATE, len(rated_in_turn(self._run, self._ratings)) + MORE)
            self._draw()

    def _leave(self) -> None:
        self._size = 0
        self._draw()

    def _draw(self) -> None:
        if (run := self._run) is None:
            return
        order, done = sampling.drawn(run), len(rated_in_turn(run, self._ratings))
        size = min(self._size, len(order))
        self.position = order[done] if done < size else None
        show(self._card, self.position is not None)
        (self.remove_class if self.position is None else self.add_class)("wb-rating")
        show(self._offer, self.position is None and done < len(order))
        needed = min(sampling.FEWEST_RATINGS, len(order))
        hint = f"After {needed}, the score is corrected for the judge's errors."
        self._hint.value = say("quiet", hint if done < needed else "More ratings narrow the interval.")
        if self.position is not None:
            [example] = rows_of(run.examples.iloc[[self.position]])
            shown = {name: cell_text(example.get(name)) for name in (*run.fields, "target")}
            parts = [_html.block(text, str(name).capitalize()) for name, text in shown.items() if text]
            self._case.value = div("cards", *parts, _html.block(run.results[self.position].said, "Answer"))
            self._progress.value = say("quiet", f"{done + 1:,} of {size:,}")

    def _rate(self, good: bool) -> None:
        if self._run is not None and self.position is not None:
            [example] = rows_of(self._run.examples.iloc[[self.position]])
            self._notes.rate(example, self._run.results[self.position], good)
            self._on_rated()


def rated_in_turn(run: wb.Run, ratings: Ratings) -> dict[int, bool]:
    """The ratings by position, in the random order, up to the first gap. A row with no answer is bad.

    Rows past the gap were picked by eye, and would bias the correction.
    """
    found = {}
    for position in sampling.drawn(run):
        if (rating := ratings[position] if can_rate(run.results[position]) else False) is None:
            break
        found[position] = rating
    return found


def corrected_score(run: wb.Run, ratings: Ratings) -> str:
    """A sentence, or nothing until enough of the sample is rated."""
    sample = rated_in_turn(run, ratings)
    with suppress(wb.SetupError):
        return str(wb.corrected(run, map(sample.get, range(len(run))))) if _is_whole(run) else ""
    return ""


def _is_whole(run: wb.Run) -> bool:
    return not (run.stopped or run.pending or run.breakdown)
