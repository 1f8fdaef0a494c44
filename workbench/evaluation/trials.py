"""What searches share: rows that can be scored, the score of one try, and an end that keeps what is found."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from workbench.errors import BudgetSpent, DownloadNeeded, ModelError, SetupError, Stopped
from workbench.evaluation import metrics
from workbench.evaluation.failures import AllFailed
from workbench.evaluation.result import Result, judge
from workbench.items import Item, Row, cell_text, require_columns, rows_of, with_input
from workbench.models import scope
from workbench.solvers import Answer


def score_of(answer: Answer, row: Item, metric: metrics.Metric) -> float:
    return score_from(judge(answer, row, metric, 0.0))


def score_from(result: Result) -> float:
    """An outage raises, because a search that took it for a wrong answer would learn from it."""
    if result.mendable:
        raise ModelError(result.error)
    if result.status == "failed":
        scope.notice(f"An item failed, and counts as wrong: {result.error}")
    return result.score or 0.0


def checked_rows(
    examples: pd.DataFrame, what: str, metric: str | metrics.Metric, least: int = 1
) -> tuple[list[Row], metrics.Metric]:
    """The rows that have a target, and the metric. An unreadable target is refused before any call."""
    require_columns(examples := with_input(examples, what), what, "target")
    function = metrics.resolve(metric)[1]
    rows = [row for row in rows_of(examples) if function is metrics.tags or cell_text(row["target"]).strip()]
    if len(rows) < least:
        raise SetupError(
            f"Only {len(rows)} of the {what} can be used, and this needs {least}. Add rows with targets."
        )
    if metrics.reads_target(function):
        for row in rows:
            score_of(Answer(""), row, function)
    return rows, function


@dataclass
class Ending:
    cause: BaseException | None = None

    @property
    def reason(self) -> str | None:
        return None if self.cause is None else str(self.cause) or "Interrupted."

    def raise_if_stopped(self) -> None:
        """For a search that has nothing to give yet."""
        if self.cause is not None:
            raise self.cause


@contextmanager
def until_stopped() -> Iterator[Ending]:
    """Leave the block on Stop, an interrupt, a spent budget or a failed call, and say which it was."""
    ending = Ending()
    try:
        yield ending
    except (DownloadNeeded, AllFailed):
        raise
    except (Stopped, KeyboardInterrupt, ModelError) as cause:
        ending.cause = cause
        if isinstance(cause, BudgetSpent | ModelError):
            warnings.warn(f"The search ended early. {cause}", stacklevel=4)
