"""Exercises that check themselves."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from workbench import _html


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
