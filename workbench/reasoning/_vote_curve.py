"""What each further vote buys."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench._progress import Progress, each
from workbench.errors import SetupError
from workbench.evaluation import metrics, units
from workbench.evaluation.evaluate import prompt_of
from workbench.evaluation.trials import checked_rows, score_of
from workbench.items import Row, as_item, cell_text, item_numbers
from workbench.reasoning._self_consistency import Voter, spelt
from workbench.solvers import Answer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def voting_curve(
    voter: Voter,
    examples: pd.DataFrame,
    metric: str | metrics.Metric = "exact",
    *,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """For the first 1, 2, … `samples`: the vote's `score`, its `low` and `high`, and the `tokens` an item.

    It makes no more calls than evaluating `voter` once. `recorded` says whether any reply was recorded.
    `missed` has the input, the target and the vote's answer of each item that scored below 1.
    """
    if not isinstance(voter, Voter):
        raise SetupError("This needs a solver that votes. Wrap yours in reasoning.self_consistency.")
    rows, function = checked_rows(examples, "examples", metric)
    drawn, points = each(voter.samples, rows, progress), []
    table, prompt = pd.DataFrame(rows), prompt_of(getattr(voter, "solver", None))
    numbers = item_numbers(table, units.fields_shown(table, [row[0] for row in drawn], prompt=prompt))
    for n in range(1, len(drawn[0]) + 1):
        votes = [voter.decide(answers[:n], as_item(row)) for answers, row in zip(drawn, rows, strict=True)]
        scores = np.array([score_of(answer, row, function) for answer, row in zip(votes, rows, strict=True)])
        score, tokens = units.by_item(scores, numbers).mean(), np.mean([vote.tokens for vote in votes])
        missed = [_miss(rows[at], votes[at]) for at in np.flatnonzero(scores < 1)]
        points.append((n, score, *units.interval(scores, numbers), tokens, missed))
    curve = pd.DataFrame(points, columns=["samples", "score", "low", "high", "tokens", "missed"])
    return curve.assign(recorded=any(answer.recorded for answers in drawn for answer in answers))


def _miss(row: Row, vote: Answer) -> tuple[str, str, str]:
    given = spelt(vote) if vote.status == "ok" else f"({vote.status})"
    return cell_text(row["input"]), cell_text(row.get("target")), given


def plot_voting(curve: pd.DataFrame) -> "Figure":
    """A `voting_curve` against samples, and against tokens spent."""
    from workbench.plots import lines

    return lines.votes(curve).marked(bool(curve["recorded"].any()))
