"""Writing files: whole or not at all, one writer at a time, and never over a user's own."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench._storage import overwriting

LOCK_SECONDS = 10


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole. A link stays a link."""
    path = path.expanduser().resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path, kind: str) -> Iterator[Path]:
    """As `replacing`, for a path that the user names. It replaces only earlier output of this `kind`."""
    path = path.expanduser()
    overwriting.check_replaceable(path, kind)
    with replacing(path) as draft:
        yield draft
        overwriting.before_replacing(path, draft, kind)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold `.NAME.lock` beside `path`, against other threads and processes. It ends with its process."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS):
        yield
