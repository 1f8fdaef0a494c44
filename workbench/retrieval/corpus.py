"""A corpus from a folder, a file, a table, a list or an upload."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from workbench._arguments import check_count
from workbench.datasets.readers.cells import as_typed
from workbench.datasets.tables import Source, read_named_table
from workbench.errors import SetupError
from workbench.evidence import Passage
from workbench.retrieval import files
from workbench.retrieval.cutting import MAX_PASSAGES, Document, check_limit, corpus_of
from workbench.retrieval.formats import DOCUMENT_ENDINGS
from workbench.retrieval.passages import SENTENCES, Corpus
from workbench.retrieval.rows import read_rows

Documents = Source | Corpus | Iterable[str | Passage | os.PathLike[str] | Mapping[str, Any]]
NAMED = 10
"""How many skipped documents a message names."""


def read_corpus(
    source: Documents,
    *,
    text: str | None = None,
    title: str | None = None,
    sentences: int = SENTENCES,
    encoding: str | None = None,
) -> Corpus:
    """Read documents, and cut each into passages of `sentences` sentences.

    `source` is a folder of txt, md, html, pdf, docx and pptx files, one such file or a `FileUpload` of them;
    a table with a document in each row, whose columns `text` and `title` can name; a list of texts, paths or
    passages; or a mapping of title to text. What cannot be read is left out with a warning, and listed in
    `skipped`. `encoding` is the code page of text files that are not Unicode.

    A table's text is its column `text`, or one such as `body` or `content`, or the only one left. It may also
    have `title`, `source` (or `url`) and `date`. A file's `source` is its path within the folder. Hidden
    files are left out, and two documents of one name become `Notes` and `Notes (2)`.

    >>> [passage.citation for passage in read_corpus({"Tea": "It is hot. It is wet."}, sentences=1)]
    ['Tea, passage 1', 'Tea, passage 2']
    """
    check_count("sentences", sentences)
    if isinstance(source, Corpus):
        corpus = source
    else:
        corpus = corpus_of(_documents(_plain(source), text, title, encoding), sentences)
    if not corpus and corpus.skipped:
        raise SetupError(f"The corpus is empty: no document could be read.{_listing(corpus.skipped)}")
    if not corpus:
        raise SetupError(
            f"The corpus is empty: there are no documents in {_called(source)}. "
            f"Give some texts, a table, or files that end in one of: {', '.join(DOCUMENT_ENDINGS)}."
        )
    if corpus.skipped and corpus is not source:
        warnings.warn(f"Skipped {len(corpus.skipped):,} document(s).{_listing(corpus.skipped)}", stacklevel=2)
    return corpus


def _plain(source: object) -> Path | pd.DataFrame | Mapping[Any, Any] | list[Any]:
    """The many kinds of source as four. An upload is a list of its entries."""
    if isinstance(source, str | os.PathLike):
        return _path(source)
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Passage) or _is_upload(source):
        return [source]
    if isinstance(source, Mapping):
        check_limit(len(source), MAX_PASSAGES, "documents")
        return source
    listed = source if isinstance(source, Iterable) else getattr(source, "value", None)
    if not isinstance(listed, Iterable) or isinstance(listed, str | bytes):
        raise TypeError(
            f"Cannot read a corpus from a {type(source).__name__}. Pass the path of a folder or a file, a "
            "DataFrame, a list of texts, a mapping of title to text, or a FileUpload."
        )
    items = list(islice(listed, MAX_PASSAGES + 1))
    check_limit(len(items), MAX_PASSAGES, "documents")
    return sorted(items, key=str) if isinstance(listed, set | frozenset) else items


def _documents(
    source: Path | pd.DataFrame | Mapping[Any, Any] | list[Any],
    text: str | None,
    title: str | None,
    encoding: str | None,
) -> Iterable[Document | Passage]:
    if (table := _table(source)) is not None:
        try:
            return read_rows(*read_named_table(table, None, encoding), text, title)
        except ValueError as error:
            raise SetupError(str(error)) from error
    if text is not None or title is not None:
        raise SetupError("text= and title= name the columns of a table, and this is none. Leave them out.")
    if isinstance(source, Path):
        return files.read_files(
            files.in_folder(source) if source.is_dir() else [(source.name, source)], encoding
        )
    if isinstance(source, Mapping):
        return _titled(source)
    return _of_list(list(source), encoding)


def _of_list(items: list[Any], encoding: str | None) -> Iterable[Document | Passage]:
    if all(map(_is_upload, items)):
        return files.read_files(files.uploaded(items), encoding)
    if all(map(_is_path, items)):
        return files.read_files([(Path(path).name, Path(path).expanduser()) for path in items], encoding)
    return _listed(items)


def _table(source: object) -> Source | None:
    """What to hand to the table reader, if the source is a table."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Path):
        return source if files.is_table(source.name) and not source.is_dir() else None
    if not isinstance(source, list) or not source:
        return None
    if all(map(_is_upload, source)):
        return source[0] if len(source) == 1 and files.is_table(source[0]["name"]) else None
    return pd.DataFrame(source) if all(isinstance(item, dict) for item in source) else None


def _titled(texts: Mapping[Any, Any]) -> Iterator[Document]:
    for number, (title, text) in enumerate(texts.items(), 1):
        yield Document(as_typed(title) or f"text {number}", _text(text, repr(title)), as_typed(title))


def _listed(items: Sequence[object]) -> Iterator[Document | Passage]:
    for number, item in enumerate(items, 1):
        yield item if isinstance(item, Passage) else Document(f"text {number}", _text(item, f"Item {number}"))


def _text(value: object, called: str) -> str:
    if isinstance(value, str):
        return value
    if as_typed(value):
        raise TypeError(f"{called} of the corpus is {value!r:.60}, not text. Give each document as a string.")
    return ""


def _path(source: str | os.PathLike[str]) -> Path:
    with suppress(OSError, RuntimeError):  # a whole text is too long for a path, or starts with "~"
        if source and (path := Path(source).expanduser()).exists():
            return path
    raise FileNotFoundError(
        f"No file or folder {os.fspath(source)!r:.200}. Give its path in full or from {Path.cwd()}. "
        "To read a text itself, put it in a list."
    )


def _is_path(item: object) -> bool:
    """`glob.glob` gives paths as strings, which must not be taken for the texts themselves."""
    if isinstance(item, str):
        return bool(os.path.splitext(item)[1]) and os.path.isfile(item)  # noqa: PTH113, PTH122 (never raises)
    return isinstance(item, os.PathLike)


def _is_upload(item: object) -> bool:
    return (
        isinstance(item, Mapping) and "name" in item and isinstance(item.get("content"), bytes | memoryview)
    )


def _called(source: object) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"this {type(source).__name__}"


def _listing(skipped: dict[str, str]) -> str:
    lines = [f"\n{name}: {reason}" for name, reason in islice(skipped.items(), NAMED)]
    return "".join(lines) + (f"\nAnd {len(skipped) - NAMED:,} more." if len(skipped) > NAMED else "")
