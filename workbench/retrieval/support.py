"""Recall: the share of a question's supporting documents that a search found."""

import math
from dataclasses import replace

import pandas as pd

from workbench._arguments import check_count
from workbench._progress import Progress
from workbench.errors import SetupError
from workbench.evaluation import Run, evaluate
from workbench.evidence import Evidence
from workbench.items import Item, listed, require_columns
from workbench.retrieval.indexes import Index
from workbench.retrieval.passages import Retriever
from workbench.solvers import Answer


def _sources(examples: pd.DataFrame) -> list[str]:
    require_columns(examples, "questions", "input")
    wanted = [listed(cell) for cell in examples.get("gold_sources", [None])]
    if not all(wanted):
        raise SetupError(
            "Recall needs a column gold_sources that names each question's documents, as 'a.pdf | b.pdf'."
        )
    return [source for each in wanted for source in each]


def support(answer: Answer, row: Item) -> float:
    wanted, read = set(listed(row["gold_sources"])), answer.evidence.passages if answer.evidence else ()
    return len(wanted & {passage.source for passage in read}) / len(wanted) if wanted else math.nan


def recall(
    retriever: Retriever,
    examples: pd.DataFrame,
    k: int = 5,
    *,
    name: str | None = None,
    progress: bool | Progress = True,
) -> Run:
    """Recall@`k` of each question's `gold_sources`, as a run that `wb.compare` takes. It needs no model.

    That column names documents as their passages' `source` does, in a JSON list or as `a.pdf | b.pdf`. A
    document counts as found if any of its passages is.
    """
    check_count("k", k)
    wanted = _sources(examples)
    if isinstance(retriever, Index) and (absent := set(wanted) - {one.source for one in retriever.corpus}):
        raise SetupError(
            f"{len(absent):,} of the gold_sources, such as {min(absent)!r}, are not in the corpus. "
            f"Spell each as its passages do, such as {retriever.corpus[0].source!r}."
        )

    def search(item: Item) -> Answer:
        found = tuple(retriever(item["input"], k))
        return Answer(" | ".join(passage.source for passage in found), evidence=Evidence(found))

    return evaluate(search, examples, support, name=name or f"recall@{k}", progress=progress)


def recall_of(run: Run) -> Run:
    """`run`, scored by the recall of what its model read, even where no answer came of it."""
    _sources(run.examples)
    results = tuple(
        replace(result, answer=replace(result.answer, status="ok"))
        if result.answer and result.status != "failed"
        else result
        for result in run.results
    )
    return replace(run, results=results).rescore(support)
