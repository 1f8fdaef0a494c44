"""The result of a search for an instruction."""

from dataclasses import dataclass

import pandas as pd

from workbench import _html
from workbench.evaluation import Comparison, Run
from workbench.search._board_view import board_view
from workbench.solvers.base import Prompted


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """`board` has each candidate's score in the search, which flatters the winner. Trust `test_run`.

    That is the winner's run on rows that the search never saw, or None if it was `stopped` before.
    `comparison` sets the model's best against the best of yours, on those rows.
    """

    board: pd.DataFrame
    solver: Prompted
    test_run: Run | None = None
    comparison: Comparison | None = None
    stopped: str | None = None

    @property
    def instruction(self) -> str:
        return str(self.board["instruction"].iloc[0])

    @property
    def summary(self) -> str:
        if self.test_run is None:
            return f"Best so far, not measured on unseen items. {self.stopped}"
        return f"On unseen items, the winner scores {self.test_run.summary}."

    def __repr__(self) -> str:
        return f"Leaderboard({self.instruction!r}, of {len(self.board):,} candidates. {self.summary})"

    def _repr_html_(self) -> str:
        run = self.test_run
        return _html.card(
            _html.headline(self.instruction),
            _html.line(self.summary),
            self.comparison.to_html() if self.comparison else "",
            *map(_html.quiet, run.notes[:3] if run else ()),
            board_view(self.board),
        )
