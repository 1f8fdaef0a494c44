"""What all selectors share: a pool to choose from, and the rule that an item never shows itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pandas as pd

from workbench.demos import LEFT_OUT
from workbench.errors import SetupError, check_count
from workbench.items import Item, as_item, fingerprint, require_columns
from workbench.models import scope

MAX_POOL = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """The examples that a selector may choose from."""

    table: pd.DataFrame

    def __post_init__(self) -> None:
        require_columns(self.table, "pool of examples", "input")
        if len(self.table) > MAX_POOL:
            raise SetupError(
                f"The pool has {len(self):,} rows, and the limit is {MAX_POOL:,}. Take a sample."
            )
        object.__setattr__(self, "table", self.table.copy())

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<{len(self):,} examples>"

    @cached_property
    def fingerprints(self) -> list[str]:
        return [fingerprint(text) for text in self.table["input"]]

    @cached_property
    def usable(self) -> list[int]:
        """The positions of the rows whose input is neither blank nor a repeat."""
        first: dict[str, int] = {}
        for position, text in enumerate(self.fingerprints):
            first.setdefault(text, position)
        return [position for text, position in first.items() if text]

    def check(self, k: int, name: str = "k") -> None:
        check_count(name, k, least=0)
        if k and not self.usable:
            state = "has only blank inputs" if len(self) else "is empty"
            raise SetupError(
                f"The pool of examples {state}, so {k} cannot be chosen. Add rows, or pass {name}=0."
            )

    def positions(self, k: int, ranking: Iterable[int], item: "str | Item") -> list[int]:
        """The first `k` of `ranking` that are not blank, not repeats and not `item` itself."""
        own, seen = fingerprint(as_item(item).get("input")), {""}

        def usable(position: int) -> bool:
            text = self.fingerprints[position]
            if text in seen:
                return False
            seen.add(text)
            if text == own:
                scope.note(LEFT_OUT)
            return text != own

        return list(islice(filter(usable, ranking), k))

    def rows(self, k: int, positions: list[int]) -> pd.DataFrame:
        """The rows at `positions`, with a note if they are fewer than `k`."""
        if len(positions) < k:
            scope.note(f"The pool had only {len(positions)} usable examples, of the {k} asked for.")
        return self.table.iloc[positions]

    def first(self, k: int, ranking: Iterable[int], item: "str | Item") -> pd.DataFrame:
        return self.rows(k, self.positions(k, ranking, item))


def distinct(pool: pd.DataFrame, n: int, name: str = "n") -> pd.DataFrame:
    """The rows of `pool` that are neither blank nor repeats, for a method that will pick `n` of them."""
    checked = Pool(pool)
    checked.check(n, name)
    return checked.table.iloc[checked.usable]
