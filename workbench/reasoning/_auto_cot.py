"""Auto-CoT (Zhang et al. 2022): the model writes its own demonstrations, one for each cluster of questions.

Similar questions draw similar mistakes, so spread the examples out. No target is read.
"""

import pandas as pd

from workbench._arguments import check_count
from workbench._progress import Progress, each
from workbench.answers import extract_number
from workbench.errors import SetupError
from workbench.evaluation.trials import until_stopped
from workbench.items import Row, as_item, cell_text, rows_of
from workbench.models.embeddings import Embed
from workbench.models.rehearsing import guessing
from workbench.reasoning._complexity import steps
from workbench.reasoning._found import Found
from workbench.reasoning._self_consistency import spelt
from workbench.selection._clusters import clusters
from workbench.solvers import Answer, solve
from workbench.solvers.base import Prompted, with_demos


def fault(answer: Answer, max_steps: int = 5) -> str:
    """Why a chain would make a poor example, or "".

    >>> fault(Answer(7.0, rationale="3 + 4 = 7.")), fault(Answer(8.0, rationale="3 + 4 = 7."))
    ('', 'does not end on its answer')
    """
    chain = steps(answer.rationale)
    if answer.status != "ok" or not chain:
        return "no answer or no chain" if answer.status == "ok" else answer.status
    if len(chain) > max_steps:
        return "too many steps"
    if not chain[-1].endswith("."):
        return "does not end in a period"
    if isinstance(answer.value, float) and answer.value not in map(extract_number, chain[-2:]):
        return "does not end on its answer"
    return ""


def auto_cot(
    solver: Prompted,
    questions: pd.DataFrame,
    k: int = 8,
    *,
    max_words: int = 60,
    max_steps: int = 5,
    tries: int = 20,
    seed: int = 0,
    embedder: Embed | None = None,
    progress: bool | Progress = True,
) -> Found:
    """Demonstrations for a zero-shot `solver`: in each of `k` clusters, the most central simple chain.

    A cluster gives nothing if none of its first `tries` short questions gets such a chain.

    A simple chain has at most `max_steps` lines, for a question of at most `max_words` words.
    """
    for name, value in {"k": k, "tries": tries}.items():
        check_count(name, value)
    with_demos(solver, None)
    groups, rows = clusters(questions, k, seed, embedder=embedder).members, rows_of(questions)
    tried: list[list[Row]] = [[] for _ in groups]

    def walk(cluster: int) -> None:
        short = [rows[at] for at in groups[cluster] if len(cell_text(rows[at]["input"]).split()) <= max_words]
        for row in short[:tries]:
            answer = solve(solver, row)
            why = fault(answer, max_steps)
            written = {"rationale": "\n".join(steps(answer.rationale)), "target": spelt(answer)}
            tried[cluster].append(as_item(row) | written | {"cluster": cluster, "kept": not why, "why": why})
            if not why:
                return
        if guessing() and tried[cluster]:  # an estimate goes on as if the last try had served
            tried[cluster][-1]["kept"] = True

    with until_stopped() as ending:
        each(walk, range(len(groups)), progress)
    table = pd.DataFrame([row for walked in tried for row in walked])
    if table.empty or not table["kept"].any():
        ending.raise_if_stopped()
        reasons = table["why"].value_counts().to_dict() if len(table) else "every question is too long"
        raise SetupError(
            f"No cluster gave a demonstration ({reasons}). Raise max_steps=, max_words= or tries=, "
            "or use a stronger model."
        )
    demos = table[table["kept"]].drop(columns=["kept", "why"]).reset_index(drop=True)
    return Found(with_demos(solver, demos), table, ending.reason, _cause=ending.cause)
