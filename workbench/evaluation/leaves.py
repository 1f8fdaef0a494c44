"""Partial credit for JSON: values are compared leaf by leaf, and lists in any order."""

import json
import re
from collections.abc import Callable
from datetime import datetime, time
from typing import Any, Literal, NamedTuple

import numpy as np

Key = Callable[[Any], str]

_DECIMAL = re.compile(r"-?\d+\.\d+")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?|\d\d:\d\d.*")


def size(value: Any) -> int:
    """The leaves of `value`. An empty list or object is one."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(map(size, parts)) or 1


def overlap(given: Any, wanted: Any, key: Key) -> tuple[int, int]:
    """The leaves that are right, and the leaves that either has. Texts with one `key` are the same.

    >>> overlap({"tags": ["b", "a"], "extra": 1}, {"tags": ["a", "b", "c"]}, str)
    (2, 4)
    """
    if given and wanted and isinstance(given, dict) and isinstance(wanted, dict):
        ours, theirs = ({key(name): part for name, part in each.items()} for each in (given, wanted))
        pairs = [overlap(ours[name], theirs[name], key) for name in ours if name in theirs]
        alone = sum(
            size(part) for name, part in (ours | theirs).items() if (name in ours) != (name in theirs)
        )
        return sum(right for right, _ in pairs), sum(total for _, total in pairs) + alone
    if given and wanted and isinstance(given, list) and isinstance(wanted, list):
        return _best_pairing(given, wanted, key)
    texts = (part if isinstance(part, str) else json.dumps(part, default=str) for part in (given, wanted))
    return int(len(set(map(key, texts))) == 1), max(size(given), size(wanted))


def _best_pairing(given: list[Any], wanted: list[Any], key: Key) -> tuple[int, int]:
    from scipy.optimize import linear_sum_assignment

    right, total = np.array([[overlap(one, other, key) for other in wanted] for one in given]).transpose(
        2, 0, 1
    )
    ours, theirs = np.array(list(map(size, given))), np.array(list(map(size, wanted)))
    shared, leaves = ours[:, None] + theirs - total, int(ours.sum() + theirs.sum())
    # The most leaves right and, of such pairings, the fewest left over.
    pairs = linear_sum_assignment(right * leaves + shared, maximize=True)
    return int(right[pairs].sum()), leaves - int(shared[pairs].sum())


class Cell(NamedTuple):
    """One value of a record, as it was given and as it was wanted. None is a value that is absent."""

    field: str
    given: Any
    wanted: Any
    outcome: Literal["right", "wrong", "missing", "extra"]


def aligned(given: Any, wanted: Any, key: Key, field: str = "") -> list[Cell]:
    """The leaves of two records side by side. Null, blank text and an empty list are all an absent value.

    >>> cells = aligned({"to": ["b", "x"], "cc": None}, {"to": ["a", "b"]}, lambda text: text or "")
    >>> [(cell.field, cell.outcome) for cell in cells]
    [('to', 'right'), ('to', 'wrong')]
    """
    if isinstance(given, list) or isinstance(wanted, list):
        ours, theirs = (each if isinstance(each, list) else [each] for each in (given, wanted))
        return _aligned_lists(ours, theirs, key, field)
    if isinstance(given, dict) or isinstance(wanted, dict):
        return _aligned_records(given, wanted, key, field)
    ours_text, their_text = _number_text(key(given)), _number_text(key(wanted))
    if not ours_text or not their_text:
        alone = Cell(field, given, None, "extra") if ours_text else Cell(field, None, wanted, "missing")
        return [alone] if ours_text or their_text else []
    is_right = ours_text == their_text or _same_moment(str(given), str(wanted))
    return [Cell(field, given, wanted, "right" if is_right else "wrong")]


def _same_moment(*texts: str) -> bool:
    """Two ways to write an ISO date or time. A zone counts only if both have one.

    >>> _same_moment("2030-01-02T09:30:00Z", "2030-01-02 09:30"), _same_moment("09:30Z", "09:30+01:00")
    (True, False)
    """
    if not all(map(_MOMENT.fullmatch, texts)):
        return False
    try:
        a, b = ((time if text[2] == ":" else datetime).fromisoformat(text) for text in texts)
    except ValueError:
        return False
    return a == b if a.tzinfo and b.tzinfo else a.replace(tzinfo=None) == b.replace(tzinfo=None)


def _number_text(text: str) -> str:
    """So that the number 12.5 equals the text "12.50"."""
    return text.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(text) else text


def _aligned_records(given: Any, wanted: Any, key: Key, field: str) -> list[Cell]:
    ours, theirs = (each if isinstance(each, dict) else {} for each in (given, wanted))
    names = {key(name): name for name in (*theirs, *ours)} | {key(name): name for name in theirs}
    ours, theirs = ({key(name): part for name, part in each.items()} for each in (ours, theirs))
    bare_given, bare_wanted = (None if isinstance(each, dict) else each for each in (given, wanted))
    cells = aligned(bare_given, bare_wanted, key, field)  # where one side has a plain value for a record
    for at, name in names.items():
        cells += aligned(ours.get(at), theirs.get(at), key, f"{field}.{name}" if field else str(name))
    return cells


def _aligned_lists(given: list[Any], wanted: list[Any], key: Key, field: str) -> list[Cell]:
    """In any order: the entries are paired so that the most leaves are right."""
    from scipy.optimize import linear_sum_assignment

    options = [[aligned(one, other, key, field) for other in wanted] for one in given]
    right = [[sum(cell.outcome == "right" for cell in cells) for cells in row] for row in options]
    rows, columns = linear_sum_assignment(np.reshape(right, (len(given), len(wanted))), maximize=True)
    cells = [cell for row, column in zip(rows, columns, strict=True) for cell in options[row][column]]
    spare = [(one, None) for at, one in enumerate(given) if at not in rows]
    spare += [(None, other) for at, other in enumerate(wanted) if at not in columns]
    return cells + [cell for one, other in spare for cell in aligned(one, other, key, field)]
