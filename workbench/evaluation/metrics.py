"""Metrics: `(answer, row) -> float`, from 0 to 1, perhaps with a reason. NaN is an unreadable reply."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from inspect import isfunction
from typing import Any, Self

from workbench.answers import extract_json, extract_number, same_number
from workbench.answers.phrases import content_lines
from workbench.answers.records import parsed, record_in
from workbench.answers.tags import tags_in
from workbench.errors import SetupError
from workbench.evaluation import leaves
from workbench.items import Item, cell_text, listed
from workbench.models import schemas
from workbench.normalizing import folded, normalize_text, same_text, words
from workbench.solvers import Answer
from workbench.thoughts import split_thought

Metric = Callable[[Answer, Item], float | tuple[float, str]]
Choice = str | Metric | Mapping[str, str | Metric]
"""One metric, or several by name."""

MOST_METRICS = 20

_WHOLE = re.compile(r"\A(-?\d+)\.0\Z")
_PLAIN_NUMBER = re.compile(r"-?\d*\.?\d+")


class Reasoned(float):
    """A score with its reason."""

    reason: str

    def __new__(cls, score: float, reason: str = "") -> Self:
        made = super().__new__(cls, score)
        made.reason = reason
        return made


def label_text(value: Any) -> str:
    """A label as it is written. A column with a blank turns whole numbers into floats, and this undoes it.

    >>> [label_text(value) for value in (1.0, "1.0", "1.10", "007")]
    ['1', '1', '1.10', '007']
    """
    return _WHOLE.sub(r"\1", cell_text(value).strip())


def label_key(value: Any) -> str:
    return folded(label_text(value))


def _accepted(row: Item) -> list[str]:
    """The target, each text in a target that is a list of texts, and each of `gold_answers`."""
    target = parsed(row["target"])
    choices = isinstance(target, list) and all(isinstance(part, str) for part in target)
    texts = [row["target"], *(listed(target) if choices else ()), *listed(row.get("gold_answers"))]
    return [text for text in map(label_text, texts) if text]


def label(answer: Answer, row: Item) -> float:
    """An accepted label, whatever its letter case."""
    return float(label_key(answer.value) in map(label_key, _accepted(row)))


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, float) and math.isfinite(value) else extract_number(str(value))


def number(answer: Answer, row: Item) -> float:
    """An accepted number, however it is written."""
    target = parsed(row["target"])
    if not (wanted := _numbers(target if isinstance(target, list) else [row["target"]])):
        raise SetupError(
            f"The target {row['target']!r:.60} holds no number. Correct it, or choose another metric."
        )
    if (given := _number(answer.value)) is None:
        return math.nan
    return float(any(same_number(given, each) for each in wanted + _numbers(listed(row.get("gold_answers")))))


def _numbers(cells: Iterable[Any]) -> list[float]:
    return [value for value in map(_number, cells) if value is not None]


def exact(answer: Answer, row: Item) -> float:
    """An accepted answer, apart from case, punctuation and articles."""
    if isinstance(answer.value, dict | list) and isinstance(wanted := parsed(row["target"]), dict | list):
        cells = field_cells(record_in(answer.value), record_in(wanted), answer)
        in_order = not isinstance(wanted, list) or _plain_parts(answer.value) == _plain_parts(wanted)
        return float(in_order and all(cell.outcome == "right" for cell in cells))
    accepted = _accepted(row)
    if isinstance(answer.value, float):  # the 4.0 that a parser gives is the 4 of a target
        numbers = (float(text) for text in map(normalize_text, accepted) if _PLAIN_NUMBER.fullmatch(text))
        return float(any(same_number(answer.value, wanted) for wanted in numbers))
    given = [label_text(answer.value)]
    if len(lines := content_lines(given[0])) == 1:  # "Here is the answer:" is no part of it
        given += lines
    return float(any(same_text(said, text) for said in given for text in accepted))


def _plain_parts(parts: Iterable[Any]) -> list[str]:
    return [label_key(part) for part in parts if not isinstance(part, dict | list)]


def f1(answer: Answer, row: Item) -> float:
    """The harmonic mean of precision and recall over words, for the closest accepted answer.

    >>> f1(Answer("the red fox"), {"target": "a quick red fox"})
    0.8
    """
    given = Counter(words(label_text(answer.value)))

    def against(wanted: Counter[str]) -> float:
        size = given.total() + wanted.total()
        return 2 * (given & wanted).total() / size if size else 1.0

    return max(against(Counter(words(text))) for text in _accepted(row))


def _json(value: Any) -> Any:
    """The object or list that `value` is or holds, or None."""
    return found if isinstance(found := parsed(value), dict | list) else extract_json(str(value))


def _json_list(value: Any) -> Any:
    """Likewise, where a list is wanted. It may stand in prose, or be the only field of an object."""
    text = split_thought(value)[1] if isinstance(value, str) else ""
    if opening := re.search(r'\[\s*[\[\]{"\d-]|\{\s*"', text):
        with suppress(ValueError, RecursionError):
            value = json.JSONDecoder(strict=False).raw_decode(text, opening.start())[0]
        if isinstance(value, str) and opening[0].startswith("["):  # a slip of punctuation, or cut off
            value = f'{{"list": {text[opening.start() : text.rfind("]") + 1]}}}'
    if not isinstance(found := _json(value), dict):
        return found
    return only if len(found) == 1 and isinstance(only := next(iter(found.values())), list) else [found]


def json_fields(answer: Answer, row: Item) -> float:
    """The leaves of the target's JSON that the reply gets right, over the leaves that either has.

    >>> json_fields(Answer('Sure: {"Name": "ann", "age": 4}'), {"target": '{"name": "Ann", "age": 3}'})
    0.5
    """
    if (target := _json(row["target"])) in (None, {}):
        raise SetupError(
            f"The target {row['target']!r:.60} is no JSON list, or object with fields. "
            "Correct it, or choose another metric."
        )
    others = parsed(row.get("gold_answers"))
    others = [others] if isinstance(others, dict) else others if isinstance(others, list) else listed(others)
    counts = [
        leaves.overlap(given, wanted, label_key)
        for wanted in (target, *filter(None, map(_json, others)))
        if (given := (_json_list if isinstance(wanted, list) else _json)(answer.value)) is not None
    ]
    return max((right / total for right, total in counts), default=math.nan)


def wanted_record(row: Item) -> Any:
    if (record := record_in(row["target"])) is None:
        raise SetupError(
            f"The target {row['target']!r:.60} is not JSON. Correct it, or choose another metric."
        )
    return record


def field_cells(given: Any, wanted: Any, answer: Answer | None) -> list[leaves.Cell]:
    """Two records side by side. A missing field has its default, in any schema that `answer` was held to."""
    if answer and answer.calls and given is not None and (schema := answer.calls[0].parameters.get("schema")):
        given, wanted = schemas.with_defaults(given, schema), schemas.with_defaults(wanted, schema)
    return leaves.aligned(given, wanted, label_key)


def fields(answer: Answer, row: Item) -> float:
    """F1 over the values of a record, at any depth. Lists may be in any order.

    >>> fields(Answer({"name": "ann", "age": 4, "pet": None}), {"target": '{"name": "Ann", "age": 3}'})
    0.5
    """
    wanted = wanted_record(row)
    if (given := (_json_list if isinstance(wanted, list) else record_in)(answer.value)) is None:
        return math.nan
    cells = field_cells(given, wanted, answer)
    size = sum((cell.given is not None) + (cell.wanted is not None) for cell in cells)
    slips = dict.fromkeys(f"{cell.field} is {cell.outcome}" for cell in cells if cell.outcome != "right")
    return Reasoned(
        2 * sum(cell.outcome == "right" for cell in cells) / size if size else 1, "; ".join(slips)
    )


def tags(answer: Answer, row: Item) -> float:
    """F1 over an item's tags. A blank target has none, and no tags are then the right answer.

    >>> tags(Answer(["Late"]), {"target": "late; rude; cold"}), tags(Answer([]), {"target": ""})
    (0.5, 1.0)
    """
    given, wanted = ({label_key(tag): tag for tag in tags_in(cell)} for cell in (answer.value, row["target"]))
    slips = [f"{tag} is missing" for key, tag in wanted.items() if key not in given]
    slips += [f"{tag} is extra" for key, tag in given.items() if key not in wanted]
    size = len(given) + len(wanted)
    return Reasoned(1 - len(slips) / size if size else 1, "; ".join(slips))


METRICS: dict[str, Callable[[Answer, Item], float]] = {
    "label": label,
    "number": number,
    "exact": exact,
    "f1": f1,
    "json": json_fields,
    "fields": fields,
    "tags": tags,
    # These score a row as "label" does. They differ in how a run or a comparison adds the rows up.
    "accuracy": label,
    "macro_f1": label,
    "balanced_accuracy": label,
}
GRADED = ("f1", "json", "fields", "tags")
REASONED = ("fields", "tags")


def reads_target(metric: Metric | None) -> bool:
    return metric in METRICS.values()


def skips_blanks(metric: Metric) -> bool:
    return reads_target(metric) and metric is not tags


def resolve(metric: str | Metric) -> tuple[str, Metric]:
    """A metric's name and its function."""
    if isfunction(metric) and metric.__module__ == "workbench.checks":
        raise SetupError(f"{metric.__name__} makes a check. Call it, as in wb.checks.is_json().")
    if callable(metric):
        own = getattr(metric, "__name__", type(metric).__name__)
        return next((name for name, function in METRICS.items() if function is metric), own), metric
    if not isinstance(metric, str) or metric not in METRICS:
        raise SetupError(
            f"No metric {metric!r}. Choose from {', '.join(METRICS)}, or pass a function (answer, row)."
        )
    return metric, METRICS[metric]


def resolve_all(choice: Choice | None) -> dict[str, tuple[str, Metric]]:
    """Each metric's own name and its function, by the name that it was given."""
    if not isinstance(choice, Mapping):
        return {} if choice is None else {(found := resolve(choice))[0]: found}
    if not 1 <= len(choice) <= MOST_METRICS or not all(isinstance(name, str) and name for name in choice):
        raise SetupError(f'Name from 1 to {MOST_METRICS} metrics, as in {{"right": "label"}}.')
    return {name: resolve(metric) for name, metric in choice.items()}
