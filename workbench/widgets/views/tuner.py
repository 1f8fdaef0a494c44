"""The Tune button: a live leaderboard, the verdict, and the recipe to download."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w
import pandas as pd

from workbench.search import board_view, rewrites_html
from workbench.tuning import LEAST_CALLS, USUAL_CALLS, Tuned, tune
from workbench.widgets.core.browser import Download
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.model_picker import ModelPicker, OtherModel
from workbench.widgets.core.parts import Outcome, Part, column, field, row, say, show
from workbench.widgets.views.tuning_view import TuningView

HINT = "Tune tries techniques on one part of your rows, and tests the best against your prompt on another."


class Tuner(Part):
    """`source()` gives (model, examples, prompt), and may add a dict of more arguments for `wb.tune`.

    `result` is the last search's, and `on_result` gets it too. Call `outdate` when the source changes,
    and `follow` when its data does. With `teachers`, a menu offers the models that it knows as the teacher.
    """

    def __init__(
        self,
        source: Callable[[], tuple[Any, ...]],
        on_result: Callable[[Tuned], None] | None = None,
        max_calls: int = USUAL_CALLS,
        teachers: ModelPicker | None = None,
    ) -> None:
        super().__init__("tuner")
        self._source, self._on_result = source, on_result
        self.result: Tuned | None = None
        self._data = self._searched = ""
        calls = w.BoundedIntText(max_calls, min=LEAST_CALLS, max=10**6, step=100)
        self.max_calls = field("Most calls", calls, "inline", "max_calls")
        calls.layout.width = "160px"
        self.fixed = w.Checkbox(
            description="Same examples for every item", indent=False, layout={"width": "auto"}
        )
        self.runner = JobRunner("Tune", self._prepare)
        self.verdict, self.board, self.details = Outcome(), Outcome(HINT), Outcome()
        self.plot, self.rewrites = TuningView(), Outcome()
        self.teacher = teachers and OtherModel("Teacher", "None", teachers)
        menus = [self.teacher.remove_class("wb-grow").add_class("wb-inline")] if self.teacher else []
        self.download = Download()
        self.download_button = self.button("Download recipe", lambda: self._download(cheapest=False))
        self.cheapest_button = self.button("Download the cheapest", lambda: self._download(cheapest=True))
        self._usage = w.HTML()
        self._take_away = row(
            self.download_button, self.cheapest_button, self._usage, self.download, classes="level"
        )
        show(self._take_away, False)
        setup = row(self.max_calls, *menus, self.fixed, classes="level")
        self._found = column(
            self.verdict, self._take_away, self.board, self.rewrites, self.plot, self.details
        )
        self.children = (setup, self.runner, self._found, self.notice)
        self._outcomes = self.verdict, self.board, self.rewrites, self.details
        self.watch(self.outdate, self.max_calls, self.fixed, *menus)

    def refresh(self) -> None:
        """List the teachers that are known now."""
        if self.teacher:
            self.teacher.refresh()

    def outdate(self) -> None:
        """Fade what is on show, since it no longer matches the controls."""
        for outcome in self._outcomes:
            outcome.outdate()

    def follow(self, data: str) -> None:
        """Show a search and its recipe only while `data`, a key, is the data that it ran on."""
        self._data = data
        show(self._found, self._searched in ("", data))

    def _prepare(self) -> Job:
        model, examples, prompt, *more = self._source()
        if self._searched != self._data:
            self.plot.show(None)
            self._searched, self.result = self._data, None
            for outcome in self._outcomes:
                outcome.clear()
            show(self._take_away, False)
            show(self._found, True)
        verdict, board, rewrites, details = (outcome.drawer() for outcome in self._outcomes)
        rewrites("")
        options: dict[str, Any] = {
            "max_calls": self.max_calls.value,
            "fixed": self.fixed.value,
            "teacher": self.teacher and self.teacher.model,
            "on_rewrite": lambda made: rewrites(rewrites_html(made)),
            **dict(*more),
        }
        options |= {"progress": self.runner.progress, "on_board": lambda trials: board(_board(trials))}
        self.verdict.add_class("wb-stale")
        self.details.add_class("wb-stale")

        def job() -> str | None:
            self.result = result = tune(model, examples, prompt=prompt, **options)
            board(_board(result.trials))
            verdict(result.to_html())
            self.plot.show(result)
            details(result.details_html())
            self._offer(result)
            if self._on_result:
                self._on_result(result)
            return result.stopped

        return job

    def _offer(self, result: Tuned) -> None:
        show(self._take_away, result.cheapest.has_recipe)
        show(self.cheapest_button, result.cheapest.name != result.winner)
        if result.cheapest.has_recipe:
            self._usage.value = say("quiet", f"Use it anywhere: {result.recipe.usage}")

    def _download(self, cheapest: bool) -> None:
        if self.result is not None:
            chosen = self.result.cheapest if cheapest else self.result
            self.download.offer("recipe.json", chosen.recipe.to_bytes())


def _board(trials: pd.DataFrame) -> str:
    return board_view(trials, percent=trials["settings"].iloc[0].kind.percent)
