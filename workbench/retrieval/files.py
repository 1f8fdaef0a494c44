"""Documents from a folder, from paths or from an upload."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from workbench.datasets.readers.limits import MAX_BYTES
from workbench.datasets.tables import ENDINGS, JSON_ENDINGS
from workbench.retrieval.cutting import MAX_CORPUS_BYTES, MAX_FILES, Document, check_limit
from workbench.retrieval.formats import DOCUMENT_ENDINGS, read_document

TABLE_ENDINGS = {*ENDINGS, *JSON_ENDINGS, ".tab", ".xlsm"}

File = tuple[str, Path | bytes]
"""Its name in the corpus, and where it lies or what it holds."""


def is_table(name: str) -> bool:
    return PurePath(name).suffix.lower() in TABLE_ENDINGS


def is_document(name: str) -> bool:
    return PurePath(name).suffix.lower() in DOCUMENT_ENDINGS


def in_folder(folder: Path) -> list[File]:
    """All that is not hidden. A subfolder that is not entered is listed like a file, to be reported."""
    paths: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=lambda error: paths.append(Path(error.filename))):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        paths.extend(Path(parent, name) for name in names if not name.startswith("."))
        paths.extend(Path(parent, name) for name in folders if Path(parent, name).is_symlink())
        check_limit(len(paths), MAX_FILES, "files")
    return [(path.relative_to(folder).as_posix(), path) for path in paths]


def uploaded(entries: Iterable[Mapping[str, Any]]) -> list[File]:
    return [(entry["name"], bytes(entry["content"])) for entry in entries]


def read_files(files: Sequence[File], encoding: str | None) -> Iterator[Document]:
    """In the order of their names. All are sized up before any is read."""
    checked = [(name, held, *_inspect(name, held)) for name, held in sorted(files, key=lambda file: file[0])]
    check_limit(sum(size for _, _, size, problem in checked if not problem), MAX_CORPUS_BYTES, "bytes")
    for name, held, _, problem in checked:
        yield Document(name, problem=problem) if problem else _read(name, held, encoding)


def _inspect(name: str, held: Path | bytes) -> tuple[int, str]:
    """The size, and the reason not to open the file if there is one."""
    try:
        if isinstance(held, Path) and held.is_dir():
            return 0, "It is a link to a folder, or a folder that may not be opened."
        if isinstance(held, Path) and not held.is_file():
            return 0, "It is missing, a broken link, or no ordinary file."
        size = held.stat().st_size if isinstance(held, Path) else len(held)
    except OSError as error:
        return 0, _unopened(error)
    if is_table(name):
        return size, "It is a table. Read it on its own, and each row becomes a document."
    if not is_document(name):
        return size, f"Its format is not supported. Save it as one of: {', '.join(DOCUMENT_ENDINGS)}."
    if size > MAX_BYTES:
        return size, f"It is {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. Split it."
    return size, ""


def _read(name: str, held: Path | bytes, encoding: str | None) -> Document:
    try:
        title, text = read_document(name, held.read_bytes() if isinstance(held, Path) else held, encoding)
    except OSError as error:
        return Document(name, problem=_unopened(error))
    except ValueError as error:
        return Document(name, problem=str(error))
    return Document(name, text, title)


def _unopened(error: OSError) -> str:
    return f"It cannot be opened: {error.strerror}."
