"""A person's labels in one JSON file, which panels and kernels may share."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import workbench as wb
from workbench import paths
from workbench._storage import Format, decoded, locked, replacing

LABELS = Format("workbench labels", 1, "a file of labels", "Mend or move it, or pass another path.")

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
        with LABELS.reading(self.path):
            if not self.path.exists():
                return {}
        with LABELS.opened(self.path) as stored:
            return _entries(stored["rows"])

    def update(self, text: str, **fields: str) -> Entries:
        """Set these `fields` of the input `text`, keep all else that the file holds now, and return it."""
        try:
            with locked(self.path):
                entries = self.read()
                entry = entries.setdefault(text, {"input": text, "target": "", "rationale": ""})
                entry |= fields | {"saved": datetime.now(UTC).isoformat(timespec="seconds")}
                if not (entry["target"] or entry["rationale"]):
                    del entries[text]
                self._write(entries)
        except OSError as error:
            raise wb.SetupError(
                f"This was not saved to {self.path}: {error}. Check that its folder can be written, "
                "and try again."
            ) from error
        return entries

    def _write(self, entries: Entries) -> None:
        stored = LABELS.header | {"rows": list(entries.values())}
        with replacing(self.path) as draft, draft.open("wb") as file:
            # Half of a character cannot be UTF-8, and becomes the escape that JSON has for it.
            file.write(json.dumps(stored, indent=1, ensure_ascii=False).encode(errors="backslashreplace"))
            file.flush()
            os.fsync(file.fileno())


def _entries(rows: object) -> Entries:
    """A row may have more fields than ours, and keeps them."""
    entries: Entries = {}
    for row in decoded(list[dict[str, Any]], rows):
        text, _, _ = decoded(tuple[str, str, str], [row["input"], row["target"], row["rationale"]])
        if entries.setdefault(text, row) is not row:
            raise ValueError(f"two rows have the input {text!r:.60}")
    return entries
