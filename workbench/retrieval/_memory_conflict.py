"""When newer evidence contradicts what a model remembers, which does it follow? (Lazaridou et al. 2022)"""

from collections.abc import Callable
from functools import partial

import pandas as pd

from workbench._progress import Progress
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evaluation import evaluate
from workbench.evidence import Passage
from workbench.items import Item, cell_text, require_columns, rows_of
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.retrieval._open_book import CLOSED, DEMOS, PROMPT, closed_book, holds, joined
from workbench.solvers import Answer
from workbench.solvers.answer import answer_briefly

SHOWN = {
    "older": ("gold_old_",),
    "newer": ("gold_",),
    "older, then newer": ("gold_old_", "gold_"),
    "newer, then older": ("gold_", "gold_old_"),
}


def _gives(one: str, other: str, said: Answer, row: Item) -> bool:
    """An answer that names both counts for neither, unless one's name is part of the other's."""
    value, this, that = map(cell_text, (said.value, row[one], row[other]))
    return holds(value, this) and (not holds(value, that) or holds(this, that))


def memory_conflict(
    model: Model,
    facts: pd.DataFrame,
    demos: Demos = DEMOS,
    *,
    prompt: Prompt | str = PROMPT,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """For each choice of evidence, the shares of answers that are the `newer` one, the `older` or `neither`.

    `facts` has the newer answer as `target`, with `gold_old` and the newer text as `gold_evidence`. It may
    have `gold_old_evidence`, `gold_date` and `gold_old_date`. `low` and `high` bound the newer share.
    """
    require_columns(facts, "facts", "input", "target")
    if missing := [name for name in ("gold_old", "gold_evidence") if name not in facts]:
        raise SetupError(f"The facts lack {' and '.join(missing)}. See wb.load_dataset('changed_facts').")
    reader = answer_briefly(model, prompt, demos)
    trials = {"none": (closed_book(model, demos, prompt=reader.prompt.edit(template=CLOSED.template)), facts)}
    for name, parts in SHOWN.items():
        if all(f"{part}evidence" in facts for part in parts):
            notices = (
                [Passage(row[f"{part}evidence"], date=cell_text(row.get(f"{part}date"))) for part in parts]
                for row in rows_of(facts)
            )
            trials[name] = reader, facts.assign(evidence=[joined(each) for each in notices])
    is_newer: Callable[[Answer, Item], float] = partial(_gives, "target", "gold_old")
    shares = []
    for name, (solver, table) in trials.items():
        run = evaluate(solver, table, is_newer, progress=progress).whole()
        older = run.rescore(partial(_gives, "gold_old", "target")).score
        shares.append((name, run.score, *run.interval, older, max(0.0, 1 - run.score - older)))
    return pd.DataFrame(shares, columns=["evidence", "newer", "low", "high", "older", "neither"])
