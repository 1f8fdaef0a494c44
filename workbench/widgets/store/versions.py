"""Saved versions: a numbered folder for each, holding its settings and its run."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import Any, Self

import pandas as pd

import workbench as wb
from workbench import paths
from workbench._storage import DAMAGE, Format, decoded, replacing
from workbench.evaluation import load_table, save_table
from workbench.tuning import Settings
from workbench.widgets.store.checks import Check, checked
from workbench.widgets.store.notes import Notes
from workbench.widgets.store.troubles import Troubles

VERSION = Format("workbench playground version", 4, "a saved version", "Restore its folder, or delete it.")


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """A solver's settings, with the number of `items` to run, any `judge` and `rubric`, and any `checks`."""

    items: int
    rubric: str = ""
    judge: str = ""
    checks: tuple[Check, ...] = ()

    def scored_like(self, other: "RunSettings") -> Self:
        """This prompt and technique, scored like `other` and on its items."""
        shared = ("task", "labels", "options", "items", "rubric", "judge", "checks")
        return replace(self, **{name: getattr(other, name) for name in shared})


@dataclass(frozen=True, repr=False)
class Version:
    """One run of the Playground, with what made it. `items_key` is equal where the items were.

    `setup` is Python that makes its models, where that is known. It is only ever shown.
    `data_key` is the `key` of its `Data`, which formats 1 and 2 lack. `scored` items have a score.
    """

    folder: Path
    settings: RunSettings
    model: str
    data: str
    items_key: str
    saved: str
    score: str
    finished: int
    recorded: bool
    setup: str = ""
    data_key: str = ""
    scored: int = 0
    troubles: Troubles = Troubles()  # noqa: RUF009 (it is frozen)

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def name(self) -> str:
        return f"v{self.number}"

    @property
    def outstanding(self) -> int:
        """How many items another run could still finish or mend."""
        return self.settings.items - self.finished + self.troubles.mendable

    @property
    def complete(self) -> bool:
        return not self.outstanding

    @cached_property
    def run(self) -> wb.Run:
        """Every prompt and reply. It is read when first needed."""
        return replace(wb.load_run(self.folder / "run.json"), name=self.name)

    @property
    def examples(self) -> pd.DataFrame:
        """The run's rows, with the targets as they are corrected now."""
        saved = self.run.examples
        rows, changed = Notes(self.folder.parent).corrected(self.data, saved)
        if changed and (reference := self.settings.kind.reference) and "target" in saved:
            from_target = saved[reference] == saved["target"].astype(str).str.strip()
            return rows.assign(**{reference: saved[reference].mask(from_target, rows["target"])})
        return rows

    def rescored(self) -> tuple[wb.Run, int]:
        """Its run against the targets as they are corrected now, and how many of them differ."""
        run, changed = Notes(self.folder.parent).rescored(self.data, self.run)
        return checked(run, self.settings.checks) if changed and self.settings.checks else run, changed

    @property
    def confirmation(self) -> wb.Run | None:
        """Its latest run on the rows that are kept for Confirm, if it has had one."""
        path = self.folder / "confirm.json"
        return wb.load_run(path) if path.is_file() else None

    def save_confirmation(self, run: wb.Run) -> None:
        run.save(self.folder / "confirm.json")

    @cached_property
    def pool(self) -> pd.DataFrame | None:
        """The rows that its demonstrations were chosen from. None if it had no shots, or is of format 1."""
        path = self.folder / "pool.json"
        return load_table(path) if path.is_file() else None

    def __repr__(self) -> str:
        return f"Version({self.name}: {self.score} on {self.finished:,} items of {self.data})"


class VersionStore:
    """The versions in `folder` (default: `playground` in WORKBENCH_HOME), which kernels may share."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = paths.home() / "playground" if folder is None else Path(folder).expanduser()

    def save(
        self,
        settings: RunSettings,
        model: str,
        data: str,
        run: wb.Run,
        *,
        pool: pd.DataFrame | None = None,
        setup: str = "",
        data_key: str = "",
        completing: Version | None = None,
    ) -> Version:
        """Save `run` as a new version, or in the place of the unfinished one that it is `completing`."""
        version = Version(
            completing.folder if completing else self._claim(),
            settings,
            model,
            data,
            items_key=items_key(run),
            saved=datetime.now(UTC).isoformat(timespec="seconds"),
            score=run.format(run.score),
            finished=len(run) - run.counts.get("unfinished", 0),
            recorded=run.recorded,
            setup=setup,
            data_key=data_key,
            **_tally(run),
        )
        if pool is not None and settings.shots:
            save_table(pool, version.folder / "pool.json")
        replace(run, name=version.name).save(version.folder / "run.json")
        stored = VERSION.header | asdict(version)
        del stored["folder"], stored["settings"]["blend"], stored["settings"]["reading"]  # `tune` sets those
        with replacing(version.folder / "version.json") as draft:  # last: with it, the version exists
            draft.write_text(json.dumps(stored, indent=1), encoding="utf-8")
        return version

    def load(self) -> tuple[list[Version], list[str]]:
        """The versions, oldest first, and a sentence for each file that had to be skipped."""
        versions, skipped = [], []
        for folder in self._folders():
            try:
                if os.path.lexists(folder / "version.json"):  # else a kernel is writing it, or died meanwhile
                    versions.append(load_version(folder))
            except wb.SetupError as error:
                skipped.append(f"Skipped version {int(folder.name)}. {error}")
        return versions, skipped

    def _folders(self) -> list[Path]:
        numbered = (path for path in self.folder.glob("*") if path.name.isdecimal())
        return sorted(numbered, key=lambda path: int(path.name))

    def _claim(self) -> Path:
        """The next number's folder. Only one kernel can create it, so none overwrites another."""
        self.folder.mkdir(parents=True, exist_ok=True)
        numbers = count(max((int(path.name) for path in self._folders()), default=0) + 1)
        while True:
            folder = self.folder / f"{next(numbers):04}"
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            return folder


def checked_alike(versions: Sequence[Version], runs: Sequence[wb.Run]) -> list[wb.Run]:
    """The `runs` of `versions`, all under the checks of the last one that has any."""
    checks = next((each.settings.checks for each in reversed(versions) if each.settings.checks), ())
    return [
        run if version.settings.checks == checks else checked(run, checks)
        for version, run in zip(versions, runs, strict=True)
    ]


def items_key(run: wb.Run) -> str:
    inputs = json.dumps([str(text) for text in run.examples["input"]])
    return hashlib.sha256(inputs.encode()).hexdigest()[:16]


def _tally(run: wb.Run) -> dict[str, Any]:
    return {"scored": run.items, "troubles": Troubles.of(run)}


@lru_cache(maxsize=4096)
def _tally_of_file(path: Path, written: int) -> dict[str, Any]:
    """What formats 1 and 2 say only in their run. A damaged run is named when its version is opened."""
    with suppress(*DAMAGE):
        return _tally(wb.load_run(path))
    return {"scored": 0, "troubles": Troubles()}


def load_version(folder: str | Path) -> Version:
    """The version that was saved in `folder`, such as `playground/0007`."""
    path = Path(folder).expanduser() / "version.json"
    with VERSION.opened(path) as stored:
        run = path.with_name("run.json")
        written = run.stat().st_mtime_ns  # a version is nothing without its run
        tally = {} if "troubles" in stored else _tally_of_file(run, written)
        version = decoded(Version, stored | tally | {"folder": path.parent})
        datetime.fromisoformat(version.saved)
        return version
