"""The unit of evidence: rows that a solver was shown alike are copies of one item."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.conversations import HISTORY, has_history
from workbench.evaluation import stats
from workbench.evaluation.metrics import label_key
from workbench.items import cell_text, columns_that_vary, fingerprint, gives_answer_away, item_numbers
from workbench.models.calls import as_text
from workbench.prompts import Prompt
from workbench.solvers import Answer


def columns_named(table: pd.DataFrame, prompt: Prompt) -> list[str]:
    """The columns of an item that any part of `prompt` shows. A conversation's earlier turns always show."""
    names = {*prompt.names, HISTORY} if has_history(table) else set(prompt.names)
    return [name for name in table.columns if str(name).strip() in names]


def fields_shown(
    table: pd.DataFrame,
    answers: Sequence[Answer | None],
    read: Collection[str] = (),
    prompt: Prompt | None = None,
) -> tuple[str, ...]:
    """The columns that tell the items of `table` apart, as far as the solver behind `answers` could see.

    Those that its `prompt` names do. So does one that it `read`, or whose text is in all that it sent,
    unless two rows that differ there were sent alike.
    """
    named = columns_named(table, prompt) if prompt else []
    doubtful = [name for name in columns_that_vary(table) if name not in named]
    if not doubtful:
        return tuple(named or ["input"])
    sent = {
        position: "\n".join(sorted({as_text(call.prompt) for call in answer.calls}))
        for position, answer in enumerate(answers)
        if answer and answer.calls and answer.status != "failed"
    }

    def shown(name: str) -> bool:
        cells = [cell_text(cell).strip() for cell in table[name]]
        quoted = bool(sent) and all(cells[at] in text for at, text in sent.items())
        if quoted and all(cell in next(iter(sent.values())) for cell in cells):
            quoted = False  # every prompt holds them all, as an instruction lists the labels
        variants = {(text, fingerprint(cells[at])) for at, text in sent.items()}
        return (quoted or str(name) in read) and len(variants) == len(set(sent.values()))

    return (*(named or ["input"]), *filter(shown, doubtful))


def by_item(scores: stats.Scores, numbers: NDArray[np.int_]) -> stats.Scores:
    """The mean score of each item's copies, in the order of the items' numbers.

    >>> by_item(np.array([1.0, 0, 1]), np.array([0, 0, 5]))
    array([0.5, 1. ])
    """
    places = np.unique(numbers, return_inverse=True)[1]
    return np.asarray(np.bincount(places, scores) / np.bincount(places), float)


def interval(scores: stats.Scores, numbers: NDArray[np.int_]) -> stats.Interval:
    """The 95% interval of the mean over items. Copies that disagree leave a right-or-wrong score Wilson's."""
    means = by_item(scores, numbers)
    if len(means) and stats.is_binary(scores):
        return stats.wilson(float(means.sum()), len(means))
    return stats.interval(means)


def copy_notes(table: pd.DataFrame, fields: Sequence[str]) -> list[str]:
    """What a reader should know if some rows are copies."""
    numbers = item_numbers(table, fields).tolist()
    if (count := len(set(numbers))) == len(table):
        return []
    notes = [
        f"The {len(table):,} rows are {count:,} different items, by {' and '.join(map(str, fields))}. "
        "Each item counts once, with the mean score of its copies."
    ]
    targets: dict[int, set[str]] = {}
    for number, target in zip(numbers, table.get("target", ()), strict=False):
        targets.setdefault(number, set()).add(label_key(target))
    if disputed := [number for number, found in targets.items() if len(found - {""}) > 1]:
        first = cell_text(table["input"].iloc[numbers.index(disputed[0])])
        notes.append(f"Items whose copies have different targets: {len(disputed):,}. One is {first!r:.80}.")
    return notes


def leaks(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Those of `columns` that a solver can see, and that hold the target in every row that has one."""
    rows = table[[bool(label_key(target)) for target in table["target"]]] if "target" in table else table[:0]
    return [
        name
        for name in columns
        if len(rows) > 1
        and not gives_answer_away(str(name))
        and all(label_key(cell) == label_key(t) for cell, t in zip(rows[name], rows["target"], strict=True))
    ]


def leak_notes(table: pd.DataFrame, fields: Iterable[str]) -> list[str]:
    return [
        f"The field {name!r} equals the target in every row, so the solver is shown the answer. "
        "Take it out of the prompt."
        for name in leaks(table, fields)
    ]
