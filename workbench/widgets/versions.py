"""Saved versions: a numbered folder for each, holding its settings and its run."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path

import pandas as pd

import workbench as wb
from workbench import paths
from workbench.evaluation.files import replacing
from workbench.evaluation.stored import load_table, save_table
from workbench.widgets.tasks import TASKS, Settings

KIND, FORMAT = "workbench playground version", 2
_DAMAGE = (OSError, ValueError, LookupError, TypeError, RecursionError)


@dataclass(frozen=True, repr=False)
class Version:
    """One run of the Playground, with what made it. `items_key` is equal where the items were.

    `setup` is Python that makes its models, where that is known. It is only ever shown.
    """

    folder: Path
    settings: Settings
    model: str
    data: str
    items_key: str
    saved: str
    score: str
    finished: int
    recorded: bool
    setup: str = ""

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def name(self) -> str:
        return f"v{self.number}"

    @property
    def complete(self) -> bool:
        return self.finished == self.settings.items

    @cached_property
    def run(self) -> wb.Run:
        """Every prompt and reply. It is read when first needed."""
        return replace(wb.load_run(self.folder / "run.json"), name=self.name)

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
        settings: Settings,
        model: str,
        data: str,
        run: wb.Run,
        *,
        pool: pd.DataFrame | None = None,
        setup: str = "",
    ) -> Version:
        inputs = json.dumps([str(text) for text in run.examples["input"]])
        version = Version(
            self._claim(),
            settings,
            model,
            data,
            items_key=hashlib.sha256(inputs.encode()).hexdigest()[:16],
            saved=datetime.now(UTC).isoformat(timespec="seconds"),
            score=run.format(run.score),
            finished=len(run) - run.counts.get("unfinished", 0),
            recorded=run.recorded,
            setup=setup,
        )
        if pool is not None and settings.shots:
            save_table(pool, version.folder / "pool.json")
        replace(run, name=version.name).save(version.folder / "run.json")
        stored = {"kind": KIND, "format": FORMAT} | asdict(version)
        del stored["folder"]
        with replacing(version.folder / "version.json") as draft:  # last: with it, the version exists
            draft.write_text(json.dumps(stored, indent=1), encoding="utf-8")
        return version

    def load(self) -> tuple[list[Version], list[str]]:
        """The versions, oldest first, and a sentence for each file that had to be skipped."""
        versions, skipped = [], []
        for folder in self._folders():
            path = folder / "version.json"
            try:
                versions.append(_read(path))
            except FileNotFoundError:
                continue  # another kernel is writing it, or died while it did
            except wb.SetupError as error:
                skipped.append(f"Skipped {path}: {error}")
            except _DAMAGE:
                skipped.append(f"Skipped {path}: it is damaged. Delete its folder, or restore it.")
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


def load_version(folder: str | Path) -> Version:
    """The version that was saved in `folder`, such as `playground/0007`."""
    path = Path(folder).expanduser() / "version.json"
    try:
        return _read(path)
    except wb.SetupError as error:
        raise wb.SetupError(f"Cannot open {path}: {error}") from None
    except _DAMAGE as error:
        raise wb.SetupError(f"{path} is missing or damaged. Name the folder of a saved version.") from error


def _read(path: Path) -> Version:
    stored = json.loads(path.read_bytes())
    if stored["kind"] != KIND:
        raise KeyError("kind")
    if stored["format"] > FORMAT:
        raise wb.SetupError(f"a newer workbench saved it (format {stored['format']}). Upgrade to open it.")
    given, stored = stored["settings"], {"setup": ""} | stored  # what format 1 lacks keeps its default
    settings = Settings(**given | {"prompt": wb.Prompt(**given["prompt"]), "labels": tuple(given["labels"])})
    version = Version(path.parent, settings, *(stored[field.name] for field in fields(Version)[2:]))
    for record in (version, settings, settings.prompt):
        for field in fields(record):
            if field.type in (str, int) and type(getattr(record, field.name)) is not field.type:
                raise TypeError(field.name)
    if settings.task not in TASKS or not (path.parent / "run.json").is_file():
        raise KeyError("task or run")
    try:
        settings.technique  # noqa: B018 (making it checks its fields)
    except wb.SetupError as error:
        raise KeyError("technique") from error
    datetime.fromisoformat(version.saved)
    return version
