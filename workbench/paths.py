"""Where workbench keeps things."""

import hashlib
import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder for the cache and for what users save: `WORKBENCH_HOME`, or the platform's own."""
    return Path(
        os.environ.get("WORKBENCH_HOME") or platformdirs.user_data_dir("prompt-workbench")
    ).expanduser()


def benchmarks() -> Path:
    """The folder for downloaded benchmarks: `WORKBENCH_DATA`, which may be read-only."""
    return Path(os.environ.get("WORKBENCH_DATA") or home() / "data").expanduser()


def bundled() -> Path:
    """The sets and recordings that ship with the project."""
    return _shipped("data")


def lessons() -> Path:
    return _shipped("notebooks")


def manual() -> Path:
    return _shipped("docs")


def place_of(path: Path) -> str:
    """Equal for every spelling of one file's path, and safe to store, as it does not give the path away."""
    return hashlib.sha256(os.fsencode(os.path.normcase(path.expanduser().resolve()))).hexdigest()


def _shipped(name: str) -> Path:
    """A folder inside a wheel, or beside a checkout's package."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
