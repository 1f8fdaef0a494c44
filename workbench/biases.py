"""Probes for three biases of few-shot classifiers (Zhao et al. 2021).

Each varies one thing about the demonstrations, asks about the same items, and gives a table with a row for
each variation. `raw` and `calibrated` are the mean probability that one label gets, without and with
contextual calibration. An unbiased model would give every row the same figure.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.evaluation.metrics import label_key
from workbench.items import require_columns, rows_of
from workbench.selection._pool import distinct
from workbench.selection._random import shuffled
from workbench.solvers.classify import Classifier, label_probs, require_probs

__all__ = ["common_token", "majority_label", "recency"]


def _lean(solver: Classifier, demos: pd.DataFrame, items: pd.DataFrame, label: str) -> dict[str, float]:
    column, rows = solver.labels.index(label), rows_of(items)
    return {
        name: float(label_probs(replace(solver, demos=demos, calibrate=on), rows)[:, column].mean())
        for name, on in (("raw", False), ("calibrated", True))
    }


def _checked_label(solver: Classifier, items: pd.DataFrame, label: str | None) -> str:
    require_probs(solver)
    require_columns(items, "items", "input")
    if items.empty:
        raise SetupError("The table of items is empty. Pass some rows to ask about.")
    if label is not None and label not in solver.labels:
        raise SetupError(f"No label {label!r}. The solver's are: {', '.join(solver.labels)}.")
    return solver.labels[0] if label is None else label


def _sides(pool: pd.DataFrame, label: str, count: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`count` random examples with the label, and as many without."""
    require_columns(pool, "pool of examples", "input", "target")
    table = distinct(pool, count, "k")
    table = table.iloc[shuffled(len(table), seed)]
    has = table["target"].map(label_key) == label_key(label)
    if min(has.sum(), (~has).sum()) < count:
        raise SetupError(
            f"This probe needs {count} examples labelled {label!r} and {count} others, and the pool has "
            f"{has.sum()} and {(~has).sum()}. Add rows, or lower k."
        )
    return table[has].head(count), table[~has].head(count)


def majority_label(
    solver: Classifier,
    pool: pd.DataFrame,
    items: pd.DataFrame,
    label: str | None = None,
    *,
    k: int = 4,
    seed: int = 0,
) -> pd.DataFrame:
    """From none to all of `k` shuffled demonstrations have `label` (by default the solver's first)."""
    label = _checked_label(solver, items, label)
    check_count("k", k)
    own, others = _sides(pool, label, k, seed)
    mixes = (pd.concat([own[:count], others[count:]]).iloc[shuffled(k, seed)] for count in range(k + 1))
    rows = [_lean(solver, demos, items, label) for demos in mixes]
    return pd.DataFrame(rows, pd.RangeIndex(k + 1, name=f"demonstrations labelled {label}"))


def recency(
    solver: Classifier,
    pool: pd.DataFrame,
    items: pd.DataFrame,
    label: str | None = None,
    *,
    k: int = 4,
    seed: int = 0,
) -> pd.DataFrame:
    """The same `k` demonstrations, half of them with `label`, while that half moves from first to last."""
    label = _checked_label(solver, items, label)
    check_count("k", k, least=2)
    own, others = _sides(pool, label, k // 2, seed)
    mixes = [pd.concat([others[:before], own, others[before:]]) for before in range(len(others) + 1)]
    names = pd.Index([" · ".join(map(str, demos["target"])) for demos in mixes], name="labels in order")
    return pd.DataFrame([_lean(solver, demos, items, label) for demos in mixes], names)


def common_token(
    solver: Classifier,
    demos: pd.DataFrame,
    items: pd.DataFrame,
    words: Sequence[str],
    label: str | None = None,
) -> pd.DataFrame:
    """`label` goes by each of `words` in turn, in the demonstrations and the instruction too."""
    label = _checked_label(solver, items, label)
    require_columns(demos, "demonstrations", "input", "target")
    if isinstance(words, str) or not len(words):
        raise SetupError(
            f"words={words!r} is not a list of words. Pass some, such as ['good', 'salubrious']."
        )

    def renamed(word: str) -> dict[str, float]:
        labels = [word if name == label else name for name in solver.labels]
        if len(set(map(label_key, labels))) < len(labels):
            raise SetupError(f"{word!r} is already another label. Choose another word for {label!r}.")
        instruction = re.sub(rf"(?<!\w){re.escape(label)}(?!\w)", lambda _: word, solver.prompt.instruction)
        shown = demos.assign(
            target=demos["target"].mask(demos["target"].map(label_key) == label_key(label), word)
        )
        other = replace(solver, prompt=solver.prompt.edit(instruction=instruction), labels=tuple(labels))
        return _lean(other, shown, items, word)

    return pd.DataFrame(map(renamed, words), pd.Index(words, name=f"word for {label}"))
