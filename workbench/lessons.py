"""What the notebooks share: sizes, a stand-in model, a view of rows, and exercises that check themselves."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from workbench import _html
from workbench.models import LocalModel
from workbench.models.base import Model

__all__ = ["able", "check", "rows", "size"]

RECORDED = "HuggingFaceTB/SmolLM2-360M-Instruct"
"""The model whose replies most lessons carry."""
NEEDS = {"score": "give the log-probability of a text", "train": "be trained on this machine"}


def size(usual: int, small: int) -> int:
    """`usual`, or `small` where WORKBENCH_SMALL is 1, as in tests and on a slow model."""
    return small if os.environ.get("WORKBENCH_SMALL") == "1" else usual


def able(model: Model, need: Literal["score", "train"], otherwise: str = RECORDED) -> Model:
    """`model`, if it can do what a section needs. If not, this says so and gives a local model that can."""
    if model.can("score") if need == "score" else isinstance(model, LocalModel):
        return model
    print(f"{model.name} cannot {NEEDS[need]}, which this part needs. It uses {otherwise} instead.")
    return LocalModel(otherwise)


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string(index=False)

    def _repr_html_(self) -> str:
        return _html.card(_html.table(self.table.columns, self.table.to_numpy(object).tolist()))


def rows(table: pd.DataFrame) -> Rows:
    """A few rows with their whole text. pandas would cut it short, and Jupyter read two $ as maths.

    >>> ">1</td>" in rows(pd.DataFrame({"draw": [1], "score": [0.5]}))._repr_html_()
    True
    """
    return Rows(table.map(lambda cell: round(cell, 2) if isinstance(cell, float) else cell))


@dataclass(frozen=True, repr=False)
class Verdict:
    passed: bool
    message: str

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return _html.card(_html.line(self.message))


def _same(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, float):
        return isinstance(given, int | float) and math.isclose(given, wanted, abs_tol=1e-3)
    if isinstance(wanted, Mapping):
        alike = isinstance(given, Mapping) and given.keys() == wanted.keys()
        return alike and all(_same(given[key], value) for key, value in wanted.items())
    return bool(given == wanted)


def check(function: Callable[..., Any], cases: Sequence[tuple[tuple[Any, ...], Any]]) -> Verdict:
    """Try `function` on each case of (arguments, result). A wrong answer is a message, so Run All goes on.

    >>> check(abs, [((-1,), 1), ((2,), -2)])
    Not yet: abs(2) should give -2, and gave 2.
    """
    for arguments, wanted in cases:
        try:
            given = function(*arguments)
            if _same(given, wanted):
                continue
            outcome = f"gave {given!r}"
        except Exception as error:
            outcome = f"raised {error!r}"
        call = f"{function.__name__}({', '.join(map(repr, arguments))})"
        return Verdict(False, f"Not yet: {call} should give {wanted!r}, and {outcome}.")
    return Verdict(True, f"Right, on all {len(cases)} cases.")
