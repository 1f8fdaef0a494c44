"""Checks on an answer's text. Each is a metric that needs no target, and says why an answer fails."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.evaluation.metrics import Reasoned, label_text
from workbench.fields import BRACES, fill
from workbench.items import Item, value_text
from workbench.models import schemas
from workbench.normalizing import folded
from workbench.solvers import Answer

__all__ = ["at_most", "contains", "is_json", "lacks", "matches"]


@dataclass(frozen=True, eq=False)
class Check:
    """`fault` says what is wrong with an answer's text on a row, and is empty if nothing is."""

    name: str
    fault: Callable[[str, Item], str]

    @property
    def __name__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"wb.checks.{self.name}"

    def check_columns(self, row: Item) -> None:
        self.fault("", row)

    def __call__(self, answer: Answer, row: Item) -> float:
        fault = self.fault(value_text(answer.value), row)
        return Reasoned(not fault, fault)


def _spelt(name: str, texts: tuple[str, ...]) -> str:
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise SetupError(f'{name} needs one or more texts, as in {name}("refund", "order").')
    return f"{name}({', '.join(map(repr, texts))})"


def _filled(text: str, row: Item) -> str:
    """A column may be named in single or double braces. Its 17.0 is 17, as before a blank joined it."""
    single = BRACES.sub(lambda m: m[0][1:-1] if (m["escaped"] or "").strip() in row else m[0], text)
    try:
        return fill(single, {name: label_text(cell) for name, cell in row.items()})
    except SetupError as error:
        raise SetupError(str(error).replace("The prompt", "A check", 1)) from None


def _is_in(phrase: str, text: str) -> bool:
    return folded(phrase).replace("\u2019", "'") in folded(text).replace("\u2019", "'")


def contains(*texts: str) -> Check:
    """Every one of `texts` is in the answer, in any letter case. `{column}` stands for the row's value.

    >>> contains("order {id}")(Answer("Order 17 has shipped."), {"id": 17})
    1.0
    """

    def fault(said: str, row: Item) -> str:
        return "; ".join(
            f"lacks {text!r}" for text in (_filled(t, row) for t in texts) if not _is_in(text, said)
        )

    return Check(_spelt("contains", texts), fault)


def lacks(*texts: str) -> Check:
    """None of `texts` is in the answer, in any letter case. `{column}` stands for the row's value."""

    def fault(said: str, row: Item) -> str:
        filled = (text for text in (_filled(each, row) for each in texts) if text.strip())
        return "; ".join(f"has {text!r}" for text in filled if _is_in(text, said))

    return Check(_spelt("lacks", texts), fault)


def matches(pattern: str | re.Pattern[str]) -> Check:
    """A regular expression is found in the answer. Put it between `^` and `$` to ask for the whole."""
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise SetupError(f"{pattern!r:.60} is no regular expression: {error}. Correct it.") from None
    return Check(f"matches({pattern!r})", lambda said, _: "" if compiled.search(said) else "does not match")


def is_json(schema: object = None) -> Check:
    """The whole answer is JSON, with no words or fence around it, and fits any `schema`.

    >>> [is_json()(Answer(text), {}) for text in ('{"a": 1}', 'Sure: {"a": 1}', "NaN")]
    [1.0, 0.0, 0.0]
    """
    shape = None if schema is None else schemas.checked(schema, "The schema")

    def fault(said: str, _: Item) -> str:
        try:
            value = schemas.loads(said)
        except ValueError as error:
            return f"is not JSON: {error}"
        return "" if shape is None else schemas.misfit(value, shape) or ""

    return Check(f"is_json({'' if shape is None else repr(shape)})", fault)


def at_most(*, words: int | None = None, characters: int | None = None, lines: int | None = None) -> Check:
    """The answer is no longer than this. Words are parted by spaces, and empty lines do not count."""
    given = {"words": words, "characters": characters, "lines": lines}
    if not (limits := {unit: check_count(unit, most) for unit, most in given.items() if most is not None}):
        raise SetupError("Give at_most a limit, as in at_most(words=40).")

    def fault(said: str, _: Item) -> str:
        filled = [line for line in said.splitlines() if line.strip()]
        sizes = {"words": len(said.split()), "characters": len(said), "lines": len(filled)}
        return "; ".join(f"has {sizes[unit]:,} {unit}" for unit, most in limits.items() if sizes[unit] > most)

    return Check(f"at_most({', '.join(f'{unit}={most}' for unit, most in limits.items())})", fault)
