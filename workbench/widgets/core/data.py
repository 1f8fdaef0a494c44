"""A table parted into items to score and a pool of demonstrations, which share no input."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench.datasets import guess_columns
from workbench.datasets.readers.cells import as_typed
from workbench.items import Row, as_item, cell_text, fingerprint, item_numbers, require_columns, rows_of
from workbench.tuning import worked
from workbench.widgets.core.parts import count
from workbench.widgets.store.notes import Notes

MOST_SET_ASIDE = 64
TABLE = "your table"


@dataclass(frozen=True, eq=False)
class Data:
    """`items` are in a fixed, shuffled order: a run on n items takes the first n, so runs pair.

    `key` is a hash of the items as the source has them, so it tells apart two tables of one name.
    """

    name: str
    key: str
    source: pd.DataFrame
    items: pd.DataFrame
    pool: pd.DataFrame
    set_aside: bool = False
    corrected: int = 0

    @cached_property
    def targets(self) -> list[str]:
        """The targets that are not blank, of the items and then of the pool."""
        cells = (cell for table in (self.items, self.pool) for cell in table.get("target", ()))
        return [text for cell in cells if (text := as_typed(cell))]

    @property
    def whole(self) -> pd.DataFrame:
        """The items and then the pool."""
        return pd.concat([self.items, *[self.pool] * bool(len(self.pool))], ignore_index=True)

    @cached_property
    def _copies_by_fields(self) -> dict[tuple[str, ...], list[list[int]]]:
        return {}

    def _copies(self, fields: Sequence[str]) -> list[list[int]]:
        """For each different item, the positions of its rows."""
        if (shown := tuple(fields)) not in self._copies_by_fields:
            positions = defaultdict(list)
            for position, first in enumerate(item_numbers(self.items, shown or ["input"])):
                positions[first].append(position)
            self._copies_by_fields[shown] = list(positions.values())
        return self._copies_by_fields[shown]

    def placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some items, indexed by their places in the source, so that an export has its order and names."""
        places = {_hash(_content(as_item(row))): at for at, row in enumerate(rows_of(self.source))}
        placed = rows.set_axis(
            [places.get(_hash(_content(as_item(row))), len(places)) for row in rows_of(rows)]
        )
        placed.attrs = self.source.attrs
        return placed

    def with_corrections(self, notes: Notes) -> "Data":
        (items, here), (pool, there) = (notes.corrected(self.name, rows) for rows in (self.items, self.pool))
        return replace(self, items=items, pool=pool, corrected=len(here) + len(there))

    def distinct(self, fields: Sequence[str]) -> pd.DataFrame:
        """The first of the rows that a prompt with these `fields` shows alike."""
        return self.items.iloc[[copies[0] for copies in self._copies(fields)]].reset_index(drop=True)

    def summary(self, fields: Sequence[str]) -> str:
        groups = self._copies(fields)
        targets = [
            cell_text(cell).strip().casefold() for cell in self.items.get("target", [""] * len(self.items))
        ]
        items = count(len(groups), "item")
        if self.targets:
            blank = sum(not targets[copies[0]] for copies in groups)
            aside = "set aside " if self.set_aside else ""
            facts = [
                f"{items} to score" + (f", {blank:,} of them without a target" if blank else ""),
                f"{count(len(self.pool), 'other row')} {aside}for demonstrations",
                f"{count(self.corrected, 'target')} corrected" if self.corrected else "",
            ]
            said = "; ".join(filter(None, facts)) + "."
        else:
            said = f"{items} without targets, so no demonstrations. Rate the answers, or let a model judge."
        if repeats := len(self.items) - len(groups):
            said += f" Left out: {count(repeats, 'row')} that the prompt shows just like another."
        if torn := sum(len({targets[at] for at in copies} - {""}) > 1 for copies in groups):
            said += (
                f" The copies of {count(torn, 'item')} have different targets, and only one of those counts."
            )
        return said


def part(name: str, examples: pd.DataFrame, demos: pd.DataFrame | None = None) -> Data:
    """Without `demos`, a quarter of the inputs (at most 64) are set aside, whatever the number of shots."""
    require_columns(examples, "examples", "input")
    if examples.empty:
        raise wb.SetupError("The table of examples is empty. Check the filter or file that made it.")
    shuffled = examples.iloc[_order(rows_of(examples))].reset_index(drop=True)
    rows = rows_of(shuffled)
    inputs, key = [_key(row["input"]) for row in rows], _hash(list(map(_content, rows))).hex()[:16]
    if demos is not None:
        require_columns(demos, "demonstrations", "input", "target")
        scored, solved = set(inputs), worked(demos, "target")
        pool = solved.iloc[[at for at, text in enumerate(solved["input"]) if _key(text) not in scored]]
        if len(pool):
            return Data(name, key, examples, shuffled, pool)
    unsolved = {each for each, row in zip(inputs, rows, strict=True) if _lacks_target(row)}
    candidates = sorted(set(inputs) - unsolved, reverse=True)
    aside = set(candidates[: min(MOST_SET_ASIDE, len(candidates) // 4)])
    in_pool = pd.Series([each in aside for each in inputs])
    return Data(
        name, key, examples, shuffled[~in_pool].reset_index(drop=True), shuffled[in_pool], set_aside=True
    )


def _order(rows: list[Row]) -> list[int]:
    """By content, so that sorting the file changes nothing, and adding a row changes little.

    Rows with a target come first. Each input has a turn before any has its second, so the first few vary.
    """
    turns: dict[tuple[bool, bytes], int] = defaultdict(int)
    places = {}
    for at in sorted(range(len(rows)), key=lambda at: _hash(_content(rows[at]))):
        blank, text = group = _lacks_target(rows[at]), _key(rows[at]["input"])
        turns[group] += 1
        places[at] = blank, turns[group], text
    return sorted(places, key=places.__getitem__)


def _lacks_target(row: Row) -> bool:
    return not cell_text(row.get("target")).strip()


def _content(row: Row) -> list[tuple[str, str]]:
    return sorted((name, cell_text(cell)) for name, cell in row.items())


def _hash(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value).encode()).digest()


def named(name: str) -> Data:
    """A set's test split, with demonstrations from its training or else its development split."""
    test = wb.load_dataset(name, "test")
    for split in ("train", "dev"):
        with suppress(ValueError):
            return part(name, test, wb.load_dataset(name, split))
    return part(name, test)


def given(examples: pd.DataFrame | str | Path | None, demos: pd.DataFrame | None) -> Data:
    """The data that a panel's arguments name."""
    if examples is None:
        examples = "tickets"
    if isinstance(examples, pd.DataFrame):
        ready = "input" in examples and ("target" in examples or guess_columns(examples)[1] is None)
        return part(TABLE, examples if ready else wb.read_examples(examples), demos)
    if isinstance(examples, str) and not Path(examples).suffix:
        return named(examples) if demos is None else part(examples, wb.load_dataset(examples), demos)
    if isinstance(examples, str | Path):
        return part(Path(examples).name, wb.read_examples(examples), demos)
    raise wb.SetupError(
        f"The examples must be a DataFrame, a set's name or a path, not {type(examples).__name__}. "
        "Write wb.Playground(examples, model), or wb.Playground(model=model)."
    )


def _key(text: object) -> bytes:
    return hashlib.sha256(fingerprint(text).encode(errors="replace")).digest()
