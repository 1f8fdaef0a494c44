"""A person's ratings of answers and corrections of targets, in one file that kernels may share."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

import workbench as wb
from workbench._storage import check_version
from workbench.evaluation import METRICS, Result, result_of, side_by_side
from workbench.items import Row, rows_of

FORMAT = 1
SCHEMA = (
    "CREATE TABLE ratings (key TEXT PRIMARY KEY, input TEXT, answer TEXT, good INTEGER NOT NULL, saved TEXT)",
    "CREATE TABLE targets (data TEXT, key TEXT, input TEXT, was TEXT, now TEXT NOT NULL, saved TEXT, "
    "PRIMARY KEY (data, key, was))",
    f"PRAGMA user_version = {FORMAT}",
)
BY_RATINGS = "your ratings"

Ratings = list[bool | None]


class Notes:
    """A rating belongs to an item and an answer, so it holds in every run that gives that answer.

    A correction belongs to an item of the named data and to the target that it replaced. So it lapses once
    the source says something else.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "notes.sqlite"

    def ratings(self, run: wb.Run) -> Ratings:
        """For each row: True (good), False (bad) or None."""
        if not (stored := self._read("SELECT input, key, good FROM ratings")):
            return [None] * len(run)
        inputs, found = {entry[0] for entry in stored}, {key: bool(good) for _, key, good in stored}
        return [
            found.get(_key(row, result.said)) if _whole(row["input"]) in inputs and can_rate(result) else None
            for row, result in zip(rows_of(run.examples), run.results, strict=True)
        ]

    def rate(self, row: Row, result: Result, good: bool | None) -> None:
        key = _key(row, result.said)
        with self._open(write=True) as db:
            db.execute("DELETE FROM ratings WHERE key = ?", (key,))
            if good is not None:
                entry = key, _whole(row["input"]), _whole(result.said), good, _now()
                db.execute("INSERT INTO ratings VALUES (?, ?, ?, ?, ?)", entry)

    def correct(self, data: str, row: Row, target: str) -> None:
        """Let `target` stand for the one that `row` shows, and for whatever that one had replaced."""
        item, shown, target = (_whole(data), _key(row)), _whole(row.get("target")), _whole(target)
        with self._open(write=True) as db:
            db.execute(
                "UPDATE targets SET now = ? WHERE (data, key, now) = (?, ?, ?)", (target, *item, shown)
            )
            entry = *item, _whole(row["input"]), shown, target, _now()
            db.execute("INSERT OR REPLACE INTO targets VALUES (?, ?, ?, ?, ?, ?)", entry)
            db.execute("DELETE FROM targets WHERE was = now")

    def corrected(self, data: str, table: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
        """`table` with the corrections made to `data`, and the positions of the rows that changed."""
        stored = self._read("SELECT input, key, was, now FROM targets WHERE data = ?", _whole(data))
        if not stored:
            return table, []
        inputs, found = {entry[0] for entry in stored}, {(key, was): now for _, key, was, now in stored}
        rows = rows_of(table)
        changes = {
            position: now
            for position, row in enumerate(rows)
            if _whole(row["input"]) in inputs
            and (now := found.get((_key(row), _whole(row.get("target"))))) is not None
        }
        targets = [changes.get(position, row.get("target", "")) for position, row in enumerate(rows)]
        column = pd.Series(targets, table.index, dtype=object)
        return (table.assign(target=column) if changes else table), list(changes)

    def corrected_data(self) -> set[str]:
        """The names of the data that have corrections."""
        return {name for (name,) in self._read("SELECT DISTINCT data FROM targets")}

    def rescored(self, data: str, run: wb.Run) -> tuple[wb.Run, int]:
        """`run` against the corrected targets, and how many there are. This makes no call."""
        examples, changed = self.corrected(data, run.examples)
        if not changed:
            return run, 0
        results = list(run.results)
        for position, row in zip(changed, rows_of(examples.iloc[changed]), strict=True):
            results[position] = scored_again(results[position], row, run.metric)
        return replace(run, examples=examples, results=tuple(results)), len(changed)

    def comparable(self, runs: Sequence[wb.Run]) -> list[wb.Run]:
        """`runs` under the measure that covers more of their items: their one metric, or else the ratings."""
        rated = [by_ratings(run, self.ratings(run)) for run in runs]
        return rated if scored_alike(rated) > scored_alike(runs) else list(runs)

    def _read(self, query: str, *values: str) -> list[tuple[str, ...]]:
        if not self.path.is_file():
            return []
        with self._open(write=False) as db:
            return db.execute(query, values).fetchall() if _format(db) else []

    @contextmanager
    def _open(self, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=10, isolation_level=None)) as db, db:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                check_version(self.path, version := _format(db), FORMAT)
                for statement in SCHEMA if write and not version else ():
                    db.execute(statement)
                yield db
        except (OSError, sqlite3.Error) as error:
            raise wb.SetupError(
                f"Cannot use the ratings and corrections in {self.path}: {error}. It was left as it is. "
                "If it is damaged, move it away. Otherwise pass a writable folder=."
            ) from error


def can_rate(result: Result) -> bool:
    return result.answer is not None and result.answer.status == "ok"


def scored_again(result: Result, row: Row, metric: str | None) -> Result:
    """A metric that needs a model cannot be asked here, so its item goes unscored until the next run."""
    if result.answer is None:
        return result
    again = result_of(result.answer, row, METRICS.get(metric or ""), result.seconds)
    return replace(again, others=result.others)


def by_ratings(run: wb.Run, ratings: Ratings) -> wb.Run:
    """`run`, with a person's ratings for scores."""
    results = (
        replace(result, score=None if rating is None else float(rating), reason="", others={})
        for result, rating in zip(run.results, ratings, strict=True)
    )
    return replace(run, results=tuple(results), metric=BY_RATINGS, metric_stamp="", named=())


def scored_alike(runs: Sequence[wb.Run]) -> int:
    """How many items have a score in all of `runs`, by one and the same metric."""
    if len({run.metric for run in runs}) > 1:
        return 0
    return sum(all(each and each.score is not None for each in results) for results in side_by_side(runs))


def holds(table: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Whether each of `rows` is in `table`, with the same target."""
    known = {_key(row, _whole(row.get("target"))) for row in rows_of(table)}
    return all(_key(row, _whole(row.get("target"))) in known for row in rows_of(rows))


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _key(row: Row, *more: str) -> str:
    """Stored notes are found by this, so it must not follow the rules by which a prompt shows a row."""
    hidden = [name for name in row if name in ("target", "rationale") or name.startswith("gold_")]
    fields = sorted((name, _text(cell)) for name, cell in row.items() if name not in hidden)
    return hashlib.sha256(json.dumps([fields, *more]).encode()).hexdigest()[:32]


def _text(cell: Any) -> str:
    return "" if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell)


def _whole(cell: object) -> str:
    """Text that SQLite can hold: a reply may end in half of a character."""
    return _text(cell).encode(errors="replace").decode()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
