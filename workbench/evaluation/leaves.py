"""Partial credit for JSON: values are compared leaf by leaf, and lists in any order."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

Key = Callable[[Any], str]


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
