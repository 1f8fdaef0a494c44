"""A lesson's panel: watch APE's candidates race, and enter instructions of your own."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.items import require_columns, rows_of
from workbench.search import PROPOSAL, Leaderboard, board_view, unseen
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, div, field, row, say, show
from workbench.widgets.views.comparison_view import ComparisonView

SHOWN_EXAMPLES = 4


class LeaderboardPanel(Panel):
    """The arguments are those of `wb.search.ape`. `result` is what the last search returned."""

    def __init__(
        self,
        model: wb.Model,
        examples: pd.DataFrame,
        test: pd.DataFrame | None = None,
        *,
        instructions: str | Sequence[str] = (),
        proposal: str = PROPOSAL,
        resamplings: int = 0,
        **options: Any,
    ) -> None:
        super().__init__()
        require_columns(examples, "examples", "input", "target")
        if options.get("score", "accuracy") != "accuracy":
            raise wb.SetupError("The panel shows accuracy. For score='logprob', call wb.search.ape.")
        self._model, self._tables, self._options = model, (examples, test), options
        self.instructions = unseen([instructions] if isinstance(instructions, str) else instructions, ())
        self.result: Leaderboard | None = None
        self._again = False
        self._raced = list(self.instructions)
        self.entry = field("Your instruction", w.Text(placeholder="Can you beat the model?"), "grow")
        self.enter_button = self.button("Compete", self._enter)
        self.proposal = field(
            "How the model is asked for instructions", w.Textarea(proposal, rows=5), "code grow"
        )
        self.resamplings = field("Rewordings", w.BoundedIntText(resamplings, max=20), "number")
        self.runner = JobRunner("Search", self._prepare, on_end=self._ended)
        self.board, self.tested = Outcome("Press Search, or enter an instruction to compete."), w.HTML()
        self.comparison = ComparisonView()
        self._held_out = column(self.tested, self.comparison, classes="section")
        show(self._held_out, False)
        pairs = " · ".join(
            f"{r['input']} → {r['target']}"[:120] for r in rows_of(examples.head(SHOWN_EXAMPLES))
        )
        task = w.HTML(say("label", "The task") + say("", pairs))
        self.lay_out(
            column(task, row(self.entry, self.enter_button), self.runner, classes="section setup"),
            column(self.board, classes="section"),
            self._held_out,
            row(self.proposal, self.resamplings, classes="section top"),
        )
        self.watch(self.board.outdate, self.proposal, self.resamplings)

    def __repr__(self) -> str:
        return f"LeaderboardPanel({self._model.name}): run this cell in JupyterLab to search and compete"

    def stop(self) -> None:
        self._again = False
        super().stop()

    def _enter(self) -> None:
        """Search again with one more rival. All but its own calls come from the cache."""
        if not (new := unseen([self.entry.value], self._raced)):
            entered = self.entry.value.strip()
            raise wb.SetupError("That one is entered already." if entered else "Type an instruction first.")
        self.instructions += unseen(new, self.instructions)
        self.entry.value, self._again = "", True
        self.runner.stop()
        self.runner.start()

    def _ended(self) -> None:
        if self._again:
            self.runner.start()

    def _prepare(self) -> Job:
        self._again, draw = False, self.board.drawer()
        show(self._held_out, False)
        options: dict[str, Any] = self._options | {
            "instructions": list(self.instructions),
            "proposal": self.proposal.value,
            "resamplings": self.resamplings.value,
            "progress": self.runner.progress,
            "on_board": lambda board: draw(board_view(board)),
        }

        def job() -> str | None:
            self.result = result = wb.search.ape(self._model, *self._tables, **options)
            draw(board_view(result.board))
            if not result.stopped:  # after an error or Stop, an entry may be made again
                self._raced = options["instructions"]
            notes = result.test_run.notes if result.test_run and not result.comparison else ()
            self.tested.value = div(
                "stack",
                say("label", "The winner"),
                say("winner", result.instruction),
                say("warning" if result.test_run is None else "", result.summary),
                *(say("quiet", note) for note in notes),
            )
            self.comparison.show(result.comparison and _yours_second(result.comparison))
            show(self._held_out, True)
            return result.stopped

        return job


def _yours_second(comparison: wb.Comparison) -> wb.Comparison:
    """A comparison judges its second run. That is the reader's here, so a win is good news."""
    return wb.compare(comparison.b, comparison.a)
