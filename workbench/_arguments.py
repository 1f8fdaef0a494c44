"""Checks on arguments. Each error gives the argument's name, the bad value and what would be valid."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from workbench.errors import SetupError


def invalid(name: str, value: object, advice: str) -> SetupError:
    """The error to raise where no check below fits. `advice` is a sentence or two."""
    return SetupError(f"{name}={value!r:.80} is not valid. {advice}")


def check(name: str, value: object, holds: object, rule: str) -> None:
    """
    >>> check("diversity", 2, 0 <= 2 <= 1, "from 0 to 1")
    Traceback (most recent call last):
    workbench.errors.SetupError: diversity=2 is not valid: it must be from 0 to 1.
    """
    if not holds:
        raise SetupError(f"{name}={value!r:.80} is not valid: it must be {rule}.")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as Python's own int, if it is a whole number from `least` to `most`."""
    if isinstance(value, Integral) and least <= int(value) <= (math.inf if most is None else most):
        return int(value)
    span = f", {least} or more" if most is None else f" from {least} to {most:,}"
    raise SetupError(f"{name}={value!r:.80} is not valid: it must be a whole number{span}.")


def check_number(name: str, value: object) -> None:
    check(name, value, isinstance(value, Real) and math.isfinite(value), "a number, such as 0.5")


def check_positive(name: str, value: object) -> None:
    check(name, value, isinstance(value, Real) and 0 < float(value) < math.inf, "a number above 0")


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """
    >>> check_choice("by", "globl", ["global", "local"])
    Traceback (most recent call last):
    workbench.errors.SetupError: by='globl' is not valid. Choose from global, local.
    """
    if not isinstance(value, str) or value not in (choices := list(choices)):
        raise invalid(name, value, f"Choose from {', '.join(choices)}.")


def check_solver(solver: object, makers: str = "wb.classify or wb.answer") -> None:
    if not callable(solver):
        raise SetupError(f"{solver!r:.60} is not a solver. Build one with {makers}.")


def check_embedder(embedder: object) -> None:
    """None stands for the default."""
    if embedder is not None and not callable(embedder):
        raise SetupError(f"embedder={embedder!r:.60} is not an embedder. Pass wb.LocalEmbedder(name).")
