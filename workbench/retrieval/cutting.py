"""From whole documents to a corpus: tidy their text, name them apart, and cut them up, within limits."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from workbench.datasets.readers.cells import as_typed
from workbench.errors import SetupError
from workbench.evidence import Passage
from workbench.models import scope
from workbench.retrieval.passages import SENTENCES, Corpus, split

MAX_PASSAGES = 5_000_000
MAX_FILES = 1_000_000
MAX_CORPUS_BYTES = 5_000_000_000
LONGEST_PARAGRAPH = 20_000
"""Characters. The sentence splitter's time grows with the square of a paragraph's quotes and brackets."""

# Byte-order marks, NULs, soft hyphens and a terminal's colour codes.
UNPRINTED = re.compile(r"[\ufeff\0\xad]|\x1b\[[\d;]*m")
# Best first. Five letters before a full stop are seldom an abbreviation.
BREAKS = [re.compile(pattern) for pattern in (r"[a-z]{5}[.!?]\s(?=[A-Z])", r"[.!?]\W?\s|。", r"\s")]


class Document(NamedTuple):
    """One with a `problem` could not be read."""

    source: str
    text: str = ""
    title: str = ""
    date: str = ""
    problem: str = ""


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise SetupError(
            f"The corpus has at least {count:,} {things}, and the limit is {limit:,}. Read a part of it."
        )


def corpus_of(documents: Iterable[Document | Passage], sentences: int) -> Corpus:
    """A passage is kept as it is. A source that is taken gets a number: "Notes", then "Notes (2)"."""
    passages: list[Passage] = []
    skipped: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for document in documents:
        scope.current().check()
        if isinstance(document, Passage):
            passages.append(document)
            continue
        source = document.source
        while source in uses:
            uses[document.source] += 1
            source = f"{document.source} ({uses[document.source]})"
        uses[source] = 1
        if found := cut(document._replace(source=source), sentences):
            passages += found
        else:
            skipped[source] = document.problem or "It holds no text."
        check_limit(len(passages), MAX_PASSAGES, "passages")
    return Corpus(tuple(passages), skipped)


def cut(document: Document, sentences: int = SENTENCES) -> list[Passage]:
    """Its passages, the same wherever the text was saved."""
    paragraphs = re.split(r"\n\s*\n", tidy(document.text))
    text = "\n\n".join(piece for paragraph in paragraphs for piece in _pieces(paragraph))
    return split(text, document.source, " ".join(tidy(document.title).split()), document.date, sentences)


def tidy(text: str) -> str:
    """Without the differences that nobody can see."""
    return as_typed(UNPRINTED.sub("", text))


def _pieces(paragraph: str) -> Iterator[str]:
    start = 0
    while (limit := start + LONGEST_PARAGRAPH) < len(paragraph):
        found = (pattern.search(paragraph, limit - LONGEST_PARAGRAPH // 2, limit) for pattern in BREAKS)
        end = next((match.end() for match in found if match), limit)
        yield paragraph[start:end]
        start = end
    yield paragraph[start:]
