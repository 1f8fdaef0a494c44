"""A table parted into items to score, rows kept for Confirm and demonstrations, which share no input."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench.datasets import guess_columns, provenance, read_table
from workbench.datasets.readers.cells import as_typed
from workbench.evaluation import columns_named
from workbench.items import (
    Row,
    as_item,
    cell_text,
    fingerprint,
    item_numbers,
    require_columns,
    rows_of,
    with_input,
)
from workbench.tuning import Task, worked
from workbench.widgets.core.parts import count
from workbench.widgets.store.notes import Notes

MOST_SET_ASIDE = 64
FEWEST_KEPT, MOST_KEPT = 10, 200
TABLE = "your table"


@dataclass(frozen=True, eq=False)
class Data:
    """`items` are in a fixed, shuffled order: a run on n items takes the first n, so runs pair.

    `key` is a hash of the items as the source has them, so it tells apart two tables of one name.
    `source` and `demos` are the tables as they were given. The rows `kept` for Confirm are in no run.
    """

    name: str
    key: str
    source: pd.DataFrame
    items: pd.DataFrame
    pool: pd.DataFrame
    demos: pd.DataFrame | None = None
    set_aside: bool = False
    corrected: int = 0
    kept: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def targets(self) -> list[str]:
        """The targets that are not blank, of the items, the kept rows and then the pool."""
        cells = (cell for table in (self.items, self.kept, self.pool) for cell in table.get("target", ()))
        return [text for cell in cells if (text := as_typed(cell))]

    @property
    def whole(self) -> pd.DataFrame:
        """The items, the kept rows and then the pool."""
        return pd.concat([self.items, *filter(len, (self.kept, self.pool))], ignore_index=True)

    @property
    def input_name(self) -> str:
        """What the source calls its input. A prompt may use either name."""
        return provenance.input_name(self.source)

    def named_twice(self, rows: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
        """`rows`, with the input under its source's name too, if that is among the names `wanted`."""
        name = self.input_name
        return rows.assign(**{name: rows["input"]}) if name in wanted and name not in rows else rows

    def shown_by(self, prompt: wb.Prompt, options: str = "") -> list[str]:
        """The columns that tell items apart under `prompt`, with any column of their own `options`."""
        names = {*columns_named(self.items, prompt), options}
        names |= {"input"} if self.input_name in prompt.names else set()
        return [name for name in self.items.columns if name in names]

    def for_task(self, task: Task) -> "Data":
        """Where a blank target is an answer, as no tags are, its row is parted like any other."""
        if not task.blank or not self.targets:
            return self
        demos = None if self.demos is None else task.filled(self.demos)
        return replace(part(self.name, task.filled(self.source), demos), key=self.key, source=self.source)

    def keeping(self, share: float, spared: int) -> "Data":
        """This data, with a `share` of its inputs kept for Confirm, as far as `spared` are left to run."""
        inputs, candidates = _inputs(rows_of(self.items), need_targets=bool(self.targets))
        size = min(int(share * len(candidates)), len(candidates) - spared, MOST_KEPT)
        if size < FEWEST_KEPT:
            return self
        chosen = set(candidates[:size])
        is_kept = pd.Series([each in chosen for each in inputs])
        items, kept = (self.items[rows].reset_index(drop=True) for rows in (~is_kept, is_kept))
        return replace(self, items=items, kept=kept)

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
        tables = (notes.corrected(self.name, rows) for rows in (self.items, self.kept, self.pool))
        (items, kept, pool), changed = zip(*tables, strict=True)
        return replace(self, items=items, kept=kept, pool=pool, corrected=sum(map(len, changed)))

    def distinct(self, fields: Sequence[str]) -> pd.DataFrame:
        """The first of the rows that a prompt with these `fields` shows alike."""
        return self.items.iloc[[copies[0] for copies in self._copies(fields)]].reset_index(drop=True)

    def summary(self, fields: Sequence[str]) -> str:
        groups = self._copies(fields)
        targets = [
            cell_text(cell).strip().casefold() for cell in self.items.get("target", [""] * len(self.items))
        ]
        items = count(len(groups), "item")
        kept = f"{len(self.kept):,} kept for Confirm" if len(self.kept) else ""
        if self.targets:
            blank = sum(not targets[copies[0]] for copies in groups)
            aside = "set aside " if self.set_aside else ""
            facts = [
                f"{items} to score" + (f", {blank:,} of them without a target" if blank else ""),
                kept,
                f"{count(len(self.pool), 'other row')} {aside}for demonstrations",
                f"{count(self.corrected, 'target')} corrected" if self.corrected else "",
            ]
            said = "; ".join(filter(None, facts)) + "."
        else:
            said = "; ".join(filter(None, [f"{items} without targets, so no demonstrations", kept]))
            said += ". Add checks, rate the answers, or let a model judge."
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
    (inputs, candidates), key = _inputs(rows), _hash(list(map(_content, rows))).hex()[:16]
    if demos is not None:
        require_columns(demos, "demonstrations", "input", "target")
        scored, solved = set(inputs), worked(demos, "target")
        pool = solved.iloc[[at for at, text in enumerate(solved["input"]) if _key(text) not in scored]]
        if len(pool):
            return Data(name, key, examples, shuffled, pool, demos)
    aside = set(candidates[: min(MOST_SET_ASIDE, len(candidates) // 4)])
    in_pool = pd.Series([each in aside for each in inputs])
    items = shuffled[~in_pool].reset_index(drop=True)
    return Data(name, key, examples, items, shuffled[in_pool], demos, set_aside=True)


def _inputs(rows: list[Row], need_targets: bool = True) -> tuple[list[bytes], list[bytes]]:
    """Each row's input, and the different ones that can be set aside, from the last that a run would take."""
    inputs = [_key(row["input"]) for row in rows]
    unsolved = {each for each, row in zip(inputs, rows, strict=True) if need_targets and _lacks_target(row)}
    return inputs, sorted(set(inputs) - unsolved, reverse=True)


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


def _read(source: pd.DataFrame | str | Path, fields: Sequence[str]) -> pd.DataFrame:
    """A table needs no input column if the prompt's `fields` name others."""
    joined = fields and "input" not in fields and guess_columns(read_table(source))[0] is None
    return wb.read_examples(source, False if joined else None)


def given(
    examples: pd.DataFrame | str | Path | None, demos: pd.DataFrame | None, fields: Sequence[str] = ()
) -> Data:
    """The data that a panel's arguments name, for a prompt with these `fields`."""
    if examples is None:
        examples = "tickets"
    if demos is not None and fields and "input" not in fields:
        demos = with_input(demos, "demonstrations")
    if isinstance(examples, pd.DataFrame):
        ready = "input" in examples and ("target" in examples or guess_columns(examples)[1] is None)
        return part(TABLE, examples if ready else _read(examples, fields), demos)
    if isinstance(examples, str) and not Path(examples).suffix:
        return named(examples) if demos is None else part(examples, wb.load_dataset(examples), demos)
    if isinstance(examples, str | Path):
        return part(Path(examples).name, _read(examples, fields), demos)
    raise wb.SetupError(
        f"The examples must be a DataFrame, a set's name or a path, not {type(examples).__name__}. "
        "Write wb.Playground(examples, model), or wb.Playground(model=model)."
    )


def _key(text: object) -> bytes:
    return hashlib.sha256(fingerprint(text).encode(errors="replace")).digest()
