"""What a search for demonstrations gives back."""

from dataclasses import dataclass
from typing import Self, cast

import pandas as pd

from workbench import _html
from workbench.errors import Stopped
from workbench.solvers.base import Prompted


@dataclass(frozen=True, eq=False, repr=False)
class Found:
    """`solver` shows the chosen `demos`. `tried` holds every chain written, and whether it was `kept`.

    `losses` has the mean loss of each step of a selection. `stopped` says why the search ended early.
    """

    solver: Prompted
    tried: pd.DataFrame
    stopped: str | None = None
    losses: tuple[float, ...] = ()
    _cause: BaseException | None = None

    def whole(self) -> Self:
        """This result, unless the search ended early. Then it raises what ended it."""
        if self.stopped:
            raise self._cause or Stopped(self.stopped)
        return self

    @property
    def demos(self) -> pd.DataFrame:
        return cast(pd.DataFrame, self.solver.demos)

    @property
    def summary(self) -> str:
        kept = f"{int(self.tried['kept'].sum()):,} of {len(self.tried):,} chains kept"
        return "; ".join(filter(None, [f"{len(self.demos)} demonstrations, from {kept}", self.stopped]))

    def __repr__(self) -> str:
        return f"Found({self.summary})"

    def _repr_html_(self) -> str:
        shown = self.demos[["input", "rationale", "target"]]
        return _html.card(_html.headline(self.summary), _html.table(shown.columns, shown.to_numpy().tolist()))
