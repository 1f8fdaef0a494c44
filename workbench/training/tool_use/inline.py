"""A tool's call inside running text, as Toolformer writes it: `[calculator(6 * 7) -> 42]`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.tools.base import Tool, tool

OPEN, ARROW, CLOSE = " [", "->", "]"
LONGEST_RESULT = 600
"""Characters. A result becomes part of a text."""

Tools = Callable[..., Any] | Sequence[Callable[..., Any]]
"""A tool or a typed function, or a list of them."""

_CALL = re.compile(r" ?\[\w+\([^\n]*?\) ?->[^\]\n]*\]")
_BEGUN = re.compile(r"\[(?P<name>\w+)\((?P<argument>[^\n]*)\) ?\Z")


def as_tools(tools: Tools) -> list[Tool]:
    listed: list[Any] = list(tools) if isinstance(tools, list | tuple) else [tools]
    made = [one if isinstance(one, Tool) else tool(one) for one in listed]
    names = [one.name for one in made]
    if not names or len(set(names)) < len(names) or not all(re.fullmatch(r"\w+", name) for name in names):
        raise SetupError(
            f"The tools {names!r:.80} cannot be told apart. Pass one or more, such as tools.calculator, "
            "each with a one-word name of its own."
        )
    return made


def result_of(one: Tool, argument: str) -> Step:
    """A call, with its result on one line. The calculator's has two decimals, as in the papers."""
    step = one.run(argument)
    result = " ".join(step.observation.split())
    if one.name == "calculator" and re.fullmatch(r"-?\d+\.\d{3,}", result) and round(float(result), 2):
        result = f"{float(result):.2f}".rstrip("0").rstrip(".")
    return replace(
        step, observation=result if len(result) <= LONGEST_RESULT else f"{result[:LONGEST_RESULT]}…"
    )


def closing(result: str) -> str:
    """What follows the arrow. No result can close its call early, or open another.

    >>> closing("a [b] -> c")
    ' a (b) → c]'
    """
    return f" {result.replace('[', '(').replace(']', ')').replace(ARROW, '→')}{CLOSE}"


def written(call: str, result: str = "") -> str:
    """
    >>> written("calculator(6 * 7)", "42"), written("calendar()")
    (' [calculator(6 * 7) -> 42]', ' [calendar() -> ]')
    """
    return f"{OPEN}{call} {ARROW}{closing(result)}"


def begun(text: str) -> tuple[str, str] | None:
    """The name and the argument of a call that `text` ends in, up to its arrow.

    >>> begun("[a(1) -> 2] is [calculator((1 + 2) * 3) "), begun("It is [sic].")
    (('calculator', '(1 + 2) * 3'), None)
    """
    match = _BEGUN.search(without_calls(text))
    return (match["name"], match["argument"].strip()) if match else None


def without_calls(text: str) -> str:
    """
    >>> without_calls("It is [calculator(6 * 7) -> 42] 42 [sic].")
    'It is 42 [sic].'
    """
    return _CALL.sub("", text)
