"""A person's labels in one JSON file, which panels and kernels may share."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import workbench as wb
from workbench import paths
from workbench._storage.files import replacing

KIND, FORMAT = "workbench labels", 1
LOCK_SECONDS = 10

Entries = dict[str, dict[str, str]]
"""By input: `input`, `target`, `rationale` and `saved`. An empty target means no label yet."""


class LabelFile:
    """A relative `path` is under `labels` in WORKBENCH_HOME. A name without a suffix gets `.json`."""

    def __init__(self, path: str | Path) -> None:
        if not isinstance(path, str | Path) or Path(path).name.strip() in ("", ".."):
            raise wb.SetupError(f"path={path!r:.60} names no file. Pass a name, such as 'tickets.json'.")
        given = Path(path).expanduser()
        self.path = (paths.home() / "labels" / given.with_suffix(given.suffix or ".json")).resolve()

    def read(self) -> Entries:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise wb.SetupError(f"Cannot read {self.path}: {error.strerror}. Pass another path.") from error
        try:
            stored = json.loads(content)
            if stored["kind"] != KIND:
                raise KeyError("kind")
            if stored["format"] <= FORMAT:
                return _entries(stored["rows"])
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise wb.SetupError(
                f"{self.path} is damaged, or is not a file of labels. It was left as it is. "
                "Mend or move it, or pass another path."
            ) from error
        raise wb.SetupError(
            f"A newer workbench saved {self.path} (format {stored['format']}). It was left as it is. "
            "Upgrade, or pass another path."
        )

    def update(self, text: str, **fields: str) -> Entries:
        """Set these `fields` of the input `text`, keep all else that the file holds now, and return it."""
        try:
            with self._locked():
                entries = self.read()
                entry = entries.setdefault(text, {"input": text, "target": "", "rationale": ""})
                entry |= fields | {"saved": datetime.now(UTC).isoformat(timespec="seconds")}
                if not (entry["target"] or entry["rationale"]):
                    del entries[text]
                self._write(entries)
        except (OSError, sqlite3.Error) as error:
            raise wb.SetupError(
                f"This was not saved to {self.path}: {error}. Check that its folder can be written, "
                "and try again."
            ) from error
        return entries

    def _write(self, entries: Entries) -> None:
        stored = {"kind": KIND, "format": FORMAT, "rows": list(entries.values())}
        with replacing(self.path) as draft, draft.open("wb") as file:
            # Half of a character cannot be UTF-8, and becomes the escape that JSON has for it.
            file.write(json.dumps(stored, indent=1, ensure_ascii=False).encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """SQLite's lock works on every platform, between threads too, and dies with its process."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        beside = self.path.with_name(f".{self.path.name}.lock")
        with closing(sqlite3.connect(beside, timeout=LOCK_SECONDS)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield


def _entries(rows: list[dict[str, str]]) -> Entries:
    entries = {row["input"]: row for row in rows}
    texts = (row[name] for row in rows for name in ("input", "target", "rationale"))
    if not isinstance(rows, list) or len(entries) < len(rows) or not all(isinstance(t, str) for t in texts):
        raise TypeError("rows")
    return entries
