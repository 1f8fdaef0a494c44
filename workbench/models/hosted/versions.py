"""Which model answers under a name. A server says so only in a live reply, so the latest are remembered."""

import threading
from itertools import pairwise
from typing import Any

from workbench.models import cache

RECENT = 16
MIXED = 4
"""So many changes among the recent replies show a pool of models, and not one that replaced another."""

_lock = threading.Lock()


def note(identity: dict[str, Any], version: str) -> None:
    """Remember that a live reply came from `version`."""
    key = cache.key_of(identity, "versions")
    with _lock:
        found = cache.lookup(key)
        seen = found[0] if found else {"first": version, "recent": []}
        if (recent := [*seen["recent"], version][-RECENT:]) != seen["recent"]:
            cache.store(key, seen | {"recent": recent})


def is_replaced(identity: dict[str, Any], version: str | None) -> bool:
    """Whether another model has taken the place of `version`. None stands for the first one seen."""
    if not (found := cache.lookup(cache.key_of(identity, "versions"))):
        return False
    first, recent = found[0]["first"], found[0]["recent"]
    changes = sum(before != after for before, after in pairwise(recent))
    return changes < MIXED and (version or first) != recent[-1]
