"""Copying the lessons out of the package, and never over a user's edits."""

from pathlib import Path

from workbench import paths
from workbench._storage.files import replacing


def copy_lessons(folder: Path) -> str:
    """Add the lessons that `folder` lacks, and say what was done."""
    added, differing = 0, []
    for lesson in sorted(paths.lessons().glob("*.ipynb")):
        if not (copy := folder / lesson.name).exists():
            with replacing(copy) as draft:
                draft.write_bytes(lesson.read_bytes())
            added += 1
        elif copy.read_bytes() != lesson.read_bytes():
            differing.append(lesson.name)
    said = f"Added {added} lesson{'s' * (added != 1)} to {folder}."
    if differing:
        said += f" Kept your own {', '.join(differing)}. For a fresh copy, rename yours and run this again."
    return said
