"""Three parts of a table that share no item: to show, to search on, and to test on once."""

import math
from dataclasses import dataclass

import pandas as pd

from workbench.errors import SetupError
from workbench.evaluation.metrics import label_key
from workbench.evaluation.units import columns_named
from workbench.items import cell_text, item_keys, require_columns, with_input
from workbench.prompts import Prompt
from workbench.selection._random import shuffled

MAX_ROWS = 1_000_000
MAX_POOL = 20_000
LEAST_TEST = 10
FLIPS = 0.3
"""The share of items on which two prompts are taken to differ, before any has been run."""
_Z = 2.394 + 0.842  # a two-sided 5% shared by three comparisons, and a power of 80%


def rows_needed(gain: float, mean_square: float = FLIPS) -> int:
    """The test rows that would show a true `gain` four times in five.

    `mean_square` is of the items' changes in score. For right or wrong, it is the share that flip.

    >>> rows_needed(0.2), rows_needed(0.1)
    (70, 310)
    """
    return 10 * math.ceil(max(_Z**2 * (mean_square / gain**2 - 1), 2 * LEAST_TEST) / 10)


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """A teacher reads only rows of the `pool`. A budget may reach only the first of `search` and `test`."""

    pool: pd.DataFrame
    search: pd.DataFrame
    test: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def train(self) -> pd.DataFrame:
        """Every row outside the test. No item is shown itself, so each can be both searched on and shown."""
        return pd.concat([self.search, self.pool])

    def __repr__(self) -> str:
        return f"Split(pool {len(self.pool):,}, search {len(self.search):,}, test {len(self.test):,})"


def labelled(examples: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a target."""
    require_columns(examples, "examples", "target")
    return examples.iloc[[at for at, cell in enumerate(examples["target"]) if cell_text(cell).strip()]]


def has_targets(examples: pd.DataFrame) -> bool:
    return any(cell_text(cell).strip() for cell in examples.get("target", ()))


def check_size(examples: pd.DataFrame) -> None:
    require_columns(examples, "examples")
    if len(examples) > MAX_ROWS:
        raise SetupError(
            f"The table has {len(examples):,} rows, and the limit is {MAX_ROWS:,}. Take a sample."
        )


def without(table: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The rows of `table` whose input `others` lack."""
    known = set(item_keys(with_input(others, "examples"), ["input"])) if len(others) else set()
    return table.iloc[[at for at, key in enumerate(item_keys(table, ["input"])) if key not in known]]


def unlearned(solver: object, examples: pd.DataFrame) -> pd.DataFrame:
    """The rows that can judge `solver`: not those from which it has `learned` their targets."""
    if (learned := getattr(solver, "learned", None)) is None:
        return examples
    if len(rest := without(examples, learned)) < min(len(examples), 3 * LEAST_TEST):
        raise SetupError(
            f"This solver's classifier has learned {len(examples) - len(rest):,} of these {len(examples):,} "
            "rows, so they cannot test it. Give it new rows, or start from its model and its prompt."
        )
    return rest


def columns_shown(table: pd.DataFrame, prompt: Prompt) -> list[str]:
    """Those of an item, and those that only a demonstration shows."""
    named = columns_named(table, prompt)
    return [name for name in table.columns if name in named or f"{{{name}}}" in prompt.template]


def split(
    examples: pd.DataFrame, prompt: Prompt, calls: int | None, seed: int, needs_targets: bool = True
) -> Split:
    """Thirds, at random. Rows that `prompt` shows alike are one item, and only the first is kept.

    A long table's surplus goes to the pool. Up to 2,000 calls, the parts do not depend on the budget.
    """
    rows = labelled(examples) if needs_targets else examples
    groups: dict[tuple[str, ...], list[int]] = {}
    for position, key in enumerate(item_keys(rows, columns_named(rows, prompt))):
        if any(key):
            groups.setdefault(key, []).append(position)
    targets, firsts = list(rows.get("target", [""] * len(rows))), [group[0] for group in groups.values()]
    if len(firsts) < 3 * LEAST_TEST:
        raise SetupError(
            f"Only {len(firsts)} different rows have an input{' and a target' if needs_targets else ''}, "
            f"which is too few to tell prompts apart. A search needs {3 * LEAST_TEST}. About "
            f"{3 * rows_needed(0.2)} would show a gain of 20 points, and {3 * rows_needed(0.1)} one of 10."
        )
    order = [firsts[at] for at in shuffled(len(firsts), seed)]
    tested = min(len(order) // 3, max(300, (calls or 0) // 9))
    searched = min(len(order) // 3, max(200, (calls or 0) // 10))
    pool, repeats = order[tested:-searched], sum(map(len, groups.values())) - len(groups)
    counts = {
        "Rows left out for a blank input or target": len(examples) - len(groups) - repeats,
        "Rows left out as repeats": repeats,
        "Repeated items whose targets disagree (the first is used)": sum(
            len({label_key(targets[at]) for at in group}) > 1 for group in groups.values() if group[1:]
        ),
        f"Rows left out because the pool holds at most {MAX_POOL:,}": max(0, len(pool) - MAX_POOL),
    }
    notes = tuple(f"{what}: {count:,}." for what, count in counts.items() if count)
    return Split(
        rows.iloc[pool[:MAX_POOL]], rows.iloc[order[::-1][:searched]], rows.iloc[order[:tested]], notes
    )
