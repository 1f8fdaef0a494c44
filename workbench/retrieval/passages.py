"""Documents, cut into passages of a few sentences (Lazaridou et al. 2022)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import wrap

import pandas as pd
import regex

from workbench import _html
from workbench._arguments import check_count
from workbench.errors import SetupError
from workbench.evidence import Passage

Retriever = Callable[[str, int], list[Passage]]
"""`retriever(query, k)`: at most `k` passages with their scores, the best first. No hits is an empty list."""

SENTENCES = 6
LONGEST_SENTENCE = 1_000
"""Characters. A table or a list has no full stops, and would otherwise be one passage that fits no model."""


def sentences(text: str) -> list[str]:
    """
    >>> sentences("Dr. Ames paid $3.50\\nfor it. Why?\\n\\nNotes")
    ['Dr. Ames paid $3.50 for it.', 'Why?', 'Notes']
    """
    parts = _segments(text.encode(errors="replace").decode())
    found = (" ".join(sentence.split()) for part in parts for sentence in _unbracketed(part))
    return [
        piece
        for sentence in filter(None, found)
        for piece in (wrap(sentence, LONGEST_SENTENCE) if len(sentence) > LONGEST_SENTENCE else [sentence])
    ]


def _segments(text: str) -> list[str]:
    from sentencex import segment

    return list(segment("en", text))


def _unbracketed(sentence: str) -> list[str]:
    """The splitter never cuts inside quotes or brackets, so a stray one can make a sentence of many pages."""
    if len(sentence) <= LONGEST_SENTENCE:
        return [sentence]
    masked = regex.sub(r"""[\p{Ps}\p{Pe}\p{Pi}\p{Pf}"'`<>]""", " ", sentence)
    starts, at = [0], 0
    for part in filter(None, map(str.strip, _segments(masked))):
        begins = masked.index(part, at)
        if at:  # a closing mark stays with its sentence, and an opening one goes with the next
            starts.append(max(sentence.rfind(" ", at, begins), at))
        at = begins + len(part)
    return [sentence[start:end] for start, end in pairwise([*starts, len(sentence)])]


def split(
    text: str, source: str = "", title: str = "", date: str = "", size: int = SENTENCES
) -> list[Passage]:
    """One document as passages of `size` sentences.

    >>> [len(sentences(passage.text)) for passage in split("It rains. " * 13)]
    [6, 6, 1]
    """
    check_count("sentences", size)
    parts = sentences(text)
    texts = (" ".join(parts[at : at + size]) for at in range(0, len(parts), size))
    return [Passage(text, source, title, number, date) for number, text in enumerate(texts, 1)]


def is_blank(query: str, k: int) -> bool:
    """Check a retriever's arguments, and say whether there is nothing to search for."""
    if not isinstance(query, str):
        raise SetupError(f"A query is text, not {type(query).__name__}. Pass a row's input.")
    check_count("k", k)
    return not query.strip()


@dataclass(frozen=True, repr=False)
class Corpus:
    """Passages to search. `skipped` maps each document that could not be read to the reason."""

    passages: tuple[Passage, ...]
    skipped: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.passages)

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.passages)

    def __getitem__(self, position: int) -> Passage:
        return self.passages[position]

    @property
    def table(self) -> pd.DataFrame:
        return table_of(self.passages).drop(columns="score")

    @property
    def summary(self) -> str:
        documents = len({passage.source for passage in self.passages})
        counts = {"passage": len(self), "document": documents}
        held = " from ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
        return f"{held}; {len(self.skipped):,} skipped" if self.skipped else held

    def __repr__(self) -> str:
        return f"Corpus({self.summary})"

    def _repr_html_(self) -> str:
        skipped = (_html.line(f"Skipped {name}: {reason}") for name, reason in self.skipped.items())
        return _html.card(_html.headline(self.summary), *skipped)


def table_of(passages: Iterable[Passage]) -> pd.DataFrame:
    """A row for each passage."""
    return pd.DataFrame(map(vars, passages), columns=["source", "title", "number", "date", "score", "text"])
