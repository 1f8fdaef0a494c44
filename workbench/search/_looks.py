"""Test rows are fresh only once. This remembers which have judged a search, so later verdicts allow for it.

Someone who searches ten times on one table gets ten chances of a lucky win. The nth search's p-values are
therefore multiplied by n (Bonferroni). A file for each search holds digests of its test rows, and no text.
"""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workbench import paths
from workbench._storage import Format, decoded, replacing
from workbench.errors import SetupError
from workbench.evaluation import Comparison, Run, compare, stats
from workbench.items import item_keys, value_text

LOOK = Format("workbench tested rows", 1, "a list of tested rows", "Delete it.")
SHARED = 0.1
"""Two tests are of one table if this share of the later one's rows is in both."""


class Look(NamedTuple):
    made: float
    rows: frozenset[str]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]


def load_look(path: Path) -> Look:
    with LOOK.opened(path) as stored:
        return Look(decoded(float, stored["made"]), decoded(frozenset[str], stored["rows"]))


def count_look(runs: Mapping[str, Run]) -> int:
    """Remember this test, and say which it is on its rows. One that is repeated exactly keeps its number."""
    first, folder, known = next(iter(runs.values())), paths.home() / "tested", dict[Path, Look]()
    rows = frozenset(map(_digest, item_keys(first.examples, ["input"])))
    asked = [[(call.model, call.prompt) for call in run.calls] for run in runs.values()]
    said = [[value_text(result.said) for result in run.results] for run in runs.values()]
    own = (
        folder
        / f"{_digest([sorted(rows), first.metric, [sorted(map(str, each)) for each in asked], said])}.json"
    )
    for path in folder.glob("*.json"):
        with suppress(SetupError):
            known[path] = load_look(path)
    if own not in known:
        known[own] = Look(time.time(), rows)
        if not any(run.pending for run in runs.values()):  # a withheld verdict uses nothing up
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(own) as draft:
                    draft.write_text(
                        json.dumps(LOOK.header | {"made": known[own].made, "rows": sorted(rows)})
                    )
    earlier = (look for path, look in known.items() if path != own and look.made <= known[own].made)
    return 1 + sum(len(rows & look.rows) >= SHARED * len(rows) for look in earlier)


def judged(runs: Mapping[str, Run], winner: str, look: int) -> dict[str, Comparison]:
    """The winner against each other run, with Holm's correction over them all, and that for the `look`."""
    pairs = {name: compare(run, runs[winner]) for name, run in runs.items() if name != winner}
    corrected = stats.holm([pair.p_value for pair in pairs.values()])
    return {
        name: replace(pair, p_value=min(1.0, look * p_value))
        for (name, pair), p_value in zip(pairs.items(), corrected, strict=True)
    }


def worse_by(pair: Comparison | None) -> str:
    """The end of a verdict, if a further metric fell."""
    titles = [title for title, other in pair.others.items() if other.outcome == "worse"] if pair else []
    return f", but is worse by {', '.join(titles)}" if titles else ""


def about_look(look: int) -> list[str]:
    if look == 1:
        return []
    return [
        f"These test rows are not fresh: this is search {look} on them, so a verdict needs p below "
        f"{stats.ALPHA / look:.2g}, and the score may flatter. New rows would give a clean test."
    ]
