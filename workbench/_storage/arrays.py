"""A few arrays, in a versioned .npz file that holds no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._storage.files import writing
from workbench._storage.formats import Format

Arrays = dict[str, NDArray[Any]]


def _format(kind: str) -> Format:
    return Format(f"workbench {kind}", 1, f"a saved {kind}", f"Name a file that the {kind}'s save wrote.")


def save_arrays(path: str | Path, kind: str, about: dict[str, Any], arrays: Arrays) -> Path:
    header = json.dumps(_format(kind).header | {"about": about})
    with writing(Path(path), "arrays") as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=header, **arrays)
    return Path(path)


@contextmanager
def opened_arrays(path: str | Path, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """What `save_arrays` was given. A part that the block finds missing or wrong is the file's fault."""
    path, stored = Path(path).expanduser(), _format(kind)
    with stored.reading(path):
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        yield stored.body(path, json.loads(str(arrays.pop("header"))))["about"], arrays
