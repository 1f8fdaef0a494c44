"""Small changes to what a prompt shows: other words for the labels, and another order or pool of examples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from workbench.demos import Selector, demonstrations
from workbench.errors import SetupError
from workbench.evaluation.metrics import label_key
from workbench.items import Item, cell_text, gives_answer_away, item_keys
from workbench.prompts import Request
from workbench.selection._random import shuffled
from workbench.solvers.base import Answer
from workbench.solvers.classify import Classifier, classify


@dataclass(frozen=True, eq=False)
class Worded(Classifier):
    words: tuple[str, ...] = ()

    @cached_property
    def spoken(self) -> Classifier:
        """The classifier that the model meets, whose labels are the words."""
        demos = None if self.demos is None else self._reworded
        settings = self.method, self.max_tokens, self.calibrate, self.threshold
        return Classifier(self.model, self.prompt, demos, self.words, *settings)

    def _reworded(self, item: Item) -> pd.DataFrame:
        words = dict(zip(map(label_key, self.labels), self.words, strict=True))
        rows = demonstrations(self.demos, item)
        rows = [row | {"target": words.get(label_key(row["target"]), row["target"])} for row in rows]
        return pd.DataFrame(rows, dtype=object) if rows else pd.DataFrame({"input": []})

    def _request(self, item: Item) -> Request:
        return self.spoken._request(item)

    def _solve(self, item: Item) -> Answer:
        said, meant = self.spoken(item), dict(zip(self.words, self.labels, strict=True))
        probs, raw = (p and {meant[word]: p[word] for word in p} for p in (said.probs, said.raw_probs))
        return replace(said, value=meant.get(said.value), probs=probs, raw_probs=raw)


def label_words(solver: Classifier, words: Mapping[str, str]) -> Worded:
    """`solver`, with the model reading and writing `words[label]`. Its answers are still the labels."""
    if not isinstance(solver, Classifier):
        raise SetupError("Only a classifier has label words. Pass a solver made by wb.classify.")
    if unknown := [label for label in words if label not in solver.labels]:
        raise SetupError(f"{unknown[0]!r} is not a label. The labels are: {', '.join(solver.labels):.300}.")
    said = [words.get(label, label) for label in solver.labels]
    spoken = classify(solver.model, solver.prompt, said).labels
    if len(spoken) < len(said):
        raise SetupError(f"The label words {said!r:.200} hold a blank or a repeat. Give each label its own.")
    parts = solver.model, solver.prompt, solver.demos, solver.labels, solver.method, solver.max_tokens
    return Worded(*parts, solver.calibrate, solver.threshold, spoken)


@dataclass(frozen=True, eq=False)
class Reordered:
    selector: Selector
    order: str
    seed: int

    def __call__(self, item: Item) -> pd.DataFrame:
        rows = self.selector(item)
        return rows.iloc[::-1] if self.order == "reversed" else rows.iloc[shuffled(len(rows), self.seed + 2)]


def reordered(selector: Selector, order: str = "reversed", seed: int = 0) -> Reordered:
    """A selector that shows the same examples, `reversed` or `shuffled`."""
    if order not in ("reversed", "shuffled"):
        raise SetupError(f"order={order!r} is not valid. Choose 'reversed' or 'shuffled'.")
    return Reordered(selector, order, seed)


def followed_by(first: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """`first`, and then the rows of `others` that it lacks."""
    names = [name for name in first.columns if name in others and not gives_answer_away(name)]
    known = set(item_keys(first, names)) if len(first) else set()
    new = others.iloc[[at for at, key in enumerate(item_keys(others, names)) if key not in known]]
    return pd.concat([first, new]) if len(first) else new


def input_column(pool: pd.DataFrame) -> str | None:
    """Its input's own name, if a prompt uses that and so it stands twice."""
    names = (str(name) for name in pool.columns if name != "input" and not gives_answer_away(str(name)))
    return next((name for name in names if len(pool) and list(pool[name]) == list(pool["input"])), None)


def worked(pool: pd.DataFrame, column: str = "rationale") -> pd.DataFrame:
    """The rows of `pool` that have something in `column`, which it need not have.

    >>> len(worked(pd.DataFrame({"rationale": ["2 + 2 = 4.", " ", None]})))
    1
    """
    cells = pool.get(column, ())
    return pool.iloc[[at for at, cell in enumerate(cells) if cell_text(cell).strip()]]
