"""Stored replies: a SQLite file that kernels share, over read-only recordings."""

import hashlib
import json
import os
import sqlite3
import threading
import warnings
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

from workbench import paths
from workbench._storage.formats import Format, check_version
from workbench.errors import SetupError

FORMAT = 2
"""Of the key, the stored value, the SQLite file (its `user_version`) and a recording's first line.

Format 2 adds a reply's thought, time, date and version. A value of format 1 is read as it is.
"""

RECORDING = Format("recording", FORMAT, "a recording", "Restore or remove it.")

Found = tuple[Any, Literal["cache", "recording"]]


def key_of(*parts: object) -> str:
    """The same on every machine, for any parts that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """Each reply is its own transaction, so a killed process loses only what was still being computed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._warned = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _keep_private(path)
            # A rollback journal, not WAL: it also works on the network drives that hold many home folders.
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                self._db.executescript(
                    "BEGIN IMMEDIATE;"
                    "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                    f"PRAGMA user_version = {FORMAT}; COMMIT;"
                )
            elif version < FORMAT:
                with suppress(sqlite3.OperationalError):  # a read-only file still gives its replies
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
        except (OSError, sqlite3.Error) as error:
            raise self._unreadable(error) from error
        check_version(path, version, FORMAT)

    def _unreadable(self, error: Exception) -> SetupError:
        return SetupError(
            f"Cannot use the cache {self.path}: {error}. If the file is damaged, move it away to start a "
            "new one. Otherwise set WORKBENCH_HOME to a folder that you can write, or pass cache=False."
        )

    def get(self, key: str) -> Any:
        try:
            with self._lock:
                rows = self._db.execute("SELECT value FROM replies WHERE key = ?", (key,)).fetchall()
            return json.loads(rows[0][0]) if rows else None
        except (sqlite3.Error, json.JSONDecodeError) as error:
            raise self._unreadable(error) from error

    def put(self, values: dict[str, Any]) -> None:
        """A reply that cannot be stored has still been paid for, so that is a warning and no error."""
        with self._lock:
            try:
                rows = [part for key, value in values.items() for part in (key, json.dumps(value))]
                self._db.execute(
                    f"INSERT OR REPLACE INTO replies VALUES {','.join(['(?, ?)'] * len(values))}", rows
                )
            except sqlite3.Error as error:
                if not self._warned:
                    warnings.warn(f"Replies are not being saved to {self.path}: {error}.", stacklevel=2)
                self._warned = True


def _keep_private(path: Path) -> None:
    """Prompts and replies are for the file's owner alone. SQLite gives its journal the same mode."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    with suppress(OSError):  # the file is another user's, or its drive has no modes
        path.chmod(path.stat().st_mode & 0o600)


_opening = threading.Lock()
_open = cache(Cache)


def _users_cache() -> Cache:
    with _opening:
        return _open(paths.home() / "cache.sqlite")


@cache
def _read_recordings(folder: Path) -> dict[str, Any]:
    replies: dict[str, Any] = {}
    for path in sorted(folder.glob("*.jsonl")):
        with RECORDING.reading(path):
            header, *lines = map(json.loads, path.read_bytes().splitlines())
            check_version(path, header["format"], FORMAT)
            replies.update((line["key"], line["value"]) for line in lines)
    return replies


def lookup(key: str) -> Found | None:
    if (value := _users_cache().get(key)) is not None:
        return value, "cache"
    with _opening:
        recorded = _read_recordings(
            Path(os.environ.get("WORKBENCH_RECORDINGS") or paths.bundled() / "recordings")
        )
    return (recorded[key], "recording") if key in recorded else None


def store(key: str, value: Any) -> None:
    store_all({key: value})


def store_all(values: dict[str, Any]) -> None:
    """Store up to a few hundred values in one transaction."""
    _users_cache().put(values)


def write_recording(cache_file: Path, recording: Path) -> int:
    """Write all of a cache as one recording, and return its number of entries."""
    with closing(sqlite3.connect(cache_file)) as db:
        rows = db.execute("SELECT key, value FROM replies ORDER BY key").fetchall()
    lines = [{"format": FORMAT}, *({"key": key, "value": json.loads(value)} for key, value in rows)]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    recording.write_text(text, encoding="utf-8", newline="\n")
    return len(rows)
