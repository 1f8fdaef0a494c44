"""A few arrays, in a versioned .npz file that holds no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._storage.files import writing
from workbench.errors import SetupError

FORMAT = 1

Arrays = dict[str, NDArray[Any]]


def save_arrays(path: str | Path, kind: str, about: dict[str, Any], arrays: Arrays) -> Path:
    header = json.dumps({"kind": f"workbench {kind}", "format": FORMAT, "about": about})
    with writing(Path(path), "arrays") as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=header, **arrays)
    return Path(path)


def load_arrays(path: str | Path, kind: str) -> tuple[dict[str, Any], Arrays]:
    try:
        with Path(path).open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        header = json.loads(str(arrays.pop("header")))
        if header["kind"] != f"workbench {kind}":
            raise ValueError(f"it holds a {header['kind']}")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise SetupError(
            f"{path} is not a saved {kind} ({error!s:.80}). Name a file that its save wrote."
        ) from error
    if header["format"] > FORMAT:
        raise SetupError(
            f"{path} was saved by a newer workbench (format {header['format']}). Upgrade to open it."
        )
    return header["about"], arrays
