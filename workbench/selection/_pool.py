"""What all selectors share: a pool to choose from, and the rule that an item never shows itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import pandas as pd

from workbench._arguments import check_count
from workbench.demos import LEFT_OUT, fields_in_use, is_itself, likely_fields, shows_blanks, unanswered
from workbench.errors import SetupError
from workbench.items import Item, as_item, item_key, item_keys, require_columns, with_input
from workbench.models import scope

MAX_POOL = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """The examples that a selector may choose from. Examples `to_show` need an answer."""

    table: pd.DataFrame
    to_show: bool = True
    _keys: dict[tuple[tuple[str, ...], bool], list[tuple[str, ...]]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        require_columns(self.table, "pool of examples")
        if len(self.table) > MAX_POOL:
            raise SetupError(
                f"The pool has {len(self):,} rows, and the limit is {MAX_POOL:,}. Take a sample."
            )
        object.__setattr__(self, "table", with_input(self.table, "pool of examples").copy())

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<{len(self):,} examples>"

    @cached_property
    def _likely_fields(self) -> tuple[str, ...]:
        return likely_fields(self.table)

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns that make one example differ from another: those that the prompt in use shows."""
        return fields_in_use(self.table) or self._likely_fields

    @property
    def keys(self) -> list[tuple[str, ...]]:
        fields, needs_answers = use = self.fields, self.to_show and not shows_blanks()
        if use not in self._keys:
            blank, keys = unanswered(self.table) if needs_answers else (), item_keys(self.table, fields)
            self._keys[use] = [() if at in blank else key for at, key in enumerate(keys)]
        return self._keys[use]

    @property
    def usable(self) -> list[int]:
        """The positions of the rows that are neither blank nor a repeat."""
        first: dict[tuple[str, ...], int] = {}
        for position, key in enumerate(self.keys):
            first.setdefault(key, position)
        return [position for key, position in first.items() if any(key)]

    def check(self, k: int, name: str = "k") -> None:
        check_count(name, k, least=0)
        if k and not any(map(any, self.keys)):
            state = "has only blank inputs" if len(self) else "is empty"
            raise SetupError(
                f"The pool of examples {state}, so {k} cannot be chosen. Add rows, or pass {name}=0."
            )

    def positions(self, k: int, ranking: Iterable[int], item: "str | Item") -> list[int]:
        """The first `k` of `ranking` that are not blank, not repeats and not `item` itself."""
        keys, own, seen = self.keys, item_key(as_item(item), self.fields), set[tuple[str, ...]]()

        def usable(position: int) -> bool:
            key = keys[position]
            if key in seen or not any(key):
                return False
            seen.add(key)
            if itself := is_itself(key, own):
                scope.note(LEFT_OUT)
            return not itself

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
    checked = Pool(pool, to_show=False)
    checked.check(n, name)
    return checked.table.iloc[checked.usable]
