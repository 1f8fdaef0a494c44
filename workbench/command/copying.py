"""Copying the lessons and the manual out of the package, and never over a user's edits."""

import re
from collections.abc import Mapping
from pathlib import Path

from workbench import paths
from workbench._storage.files import replacing

START = "start.md"
MANUAL = "workbench-manual"
"""Inside the lessons' folder, since JupyterLab opens nothing above it. The user may have a `docs` already."""


def copy_lessons(folder: Path) -> str:
    """Add the lessons and the manual's pages that `folder` lacks, and say what was done."""
    shipped = [*sorted(paths.lessons().glob("[0-9][0-9]_*.ipynb")), paths.lessons() / START]
    added, kept = _add(folder, {path.name: _lesson(path) for path in shipped})
    pages = [path for path in sorted(paths.manual().iterdir()) if path.suffix in (".md", ".png")]
    _, kept_pages = _add(folder / MANUAL, {path.name: _page(path) for path in pages})
    count = len(set(added) - {START})
    said = f"Added {count} lesson{'' if count == 1 else 's'} to {folder}."
    if kept := [*kept, MANUAL] if kept_pages else kept:
        said += f" Kept your own {', '.join(kept)}. For a fresh copy, rename yours and run this again."
    return said


def _add(folder: Path, files: Mapping[str, bytes]) -> tuple[list[str], list[str]]:
    """The names that were written, and those that are there already with other content."""
    added, differing = [], []
    for name, content in files.items():
        if not (copy := folder / name).exists():
            with replacing(copy) as draft:
                draft.write_bytes(content)
            added.append(name)
        elif copy.read_bytes() != content:
            differing.append(name)
    return added, differing


def _lesson(path: Path) -> bytes:
    return path.read_bytes().replace(b"](../docs/", f"]({MANUAL}/".encode())


def _page(path: Path) -> bytes:
    """A link to a file that is not copied, such as source code, becomes its own words."""
    if path.suffix != ".md":
        return path.read_bytes()
    unlinked = re.sub(rb"\[([^\[\]]*)\]\(\.\./(?!notebooks/)[^)]*\)", rb"\1", path.read_bytes())
    return unlinked.replace(b"](../notebooks/", b"](../")
