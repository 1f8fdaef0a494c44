"""Which files a save may replace: only what the same kind of save wrote, and nobody has changed since.

WORKBENCH_HOME keeps a digest of each file written. A file of ours without one, as from another machine, may
have been edited, so a copy of it is kept.
"""

import hashlib
import re
import shutil
import warnings
import zipfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from workbench import paths
from workbench.errors import SetupError

HEAD = 1_000_000
MARKS = {
    "run": rb'\A\{"kind": "workbench run"',
    "recipe": rb'\A\{\s*"kind": "workbench recipe"',
    "report": rb"\A<!doctype html>.*>Made by workbench on ",
    "arrays": rb"\APK.{28}header\.npy",
    "csv": rb'\A\xef\xbb\xbf"[^\n]*"answer[^\n]*"status',
    "xlsx": rb'<sheets><sheet name="results"[^>]*></sheets>(?=.*<t>answer)(?=.*<t>status)',
}
"""How each kind of output begins. Training records have no mark, as they look like anyone's."""


def check_replaceable(path: Path, kind: str) -> None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    written = _written(path, kind)
    if not (path.is_file() and (_digest(path) in written if written else _has_mark(path, kind))):
        why = "has changed since workbench wrote it" if written else "already holds something else"
        raise SetupError(f"{path} {why}, and was left as it is. Choose another name, or move it away.")


def before_replacing(path: Path, draft: Path, kind: str) -> None:
    """Note that `draft` is about to become `path`, and keep a copy of whatever that could lose."""
    new = _digest(draft)
    old = _digest(path) if path.exists() and path.stat().st_size else new
    if old != new and old not in _written(path, kind):
        names = (path.with_stem(f"{path.stem} (earlier {number})") for number in count(1))
        copy = shutil.copy2(path, next(name for name in names if not name.exists()))
        warnings.warn(f"The earlier {path.name} may hold your edits, so it is kept as {copy}.", stacklevel=6)
    with suppress(OSError):  # without the note, the next save keeps a copy
        _note(path, kind).parent.mkdir(parents=True, exist_ok=True)
        _note(path, kind).write_text(f"{old} {new}")  # both, as the process may end before it replaces


def _note(path: Path, kind: str) -> Path:
    return paths.home() / "written" / f"{paths.place_of(path)}.{kind}"


def _written(path: Path, kind: str) -> list[str]:
    with suppress(OSError):
        return _note(path, kind).read_text().split()
    return []


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _has_mark(path: Path, kind: str) -> bool:
    try:
        return kind in MARKS and bool(re.search(MARKS[kind], _head(path, kind), re.DOTALL))
    except (zipfile.BadZipFile, KeyError):
        return False


def _head(path: Path, kind: str) -> bytes:
    if kind == "xlsx":
        with zipfile.ZipFile(path) as book:
            return b"".join(book.open(f"xl/{part}.xml").read(HEAD) for part in ("workbook", "sharedStrings"))
    with path.open("rb") as file:
        return file.read(HEAD)
