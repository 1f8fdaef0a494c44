"""An environment of pages, with ReAct's three actions: search, lookup and finish (Yao et al. 2023).

Departure from the paper: a search that hits no title opens the closest unread page. The paper's lists similar
titles, from which a small model seldom picks one.
"""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Protocol, runtime_checkable

from workbench.agents.environments.base import Environment, Outcome
from workbench.answers import extract_label
from workbench.evidence import Passage
from workbench.items import Item, cell_text, fingerprint
from workbench.retrieval.cutting import Document, cut
from workbench.retrieval.indexes import bm25
from workbench.retrieval.passages import Corpus
from workbench.retrieval.words import begins_a_word, title_key

SHOWN, SIMILAR = 5, 5
QUOTES = "\"'“”‘’ "


@runtime_checkable
class Pages(Protocol):
    def page(self, title: str) -> str | None: ...

    def titles(self, query: str, k: int = ...) -> list[str]: ...


def _title(passage: Passage) -> str:
    return passage.title or passage.source or passage.text[:30]


class CorpusPages:
    """A corpus as pages: one for each title or, where documents have none, for each source."""

    def __init__(self, corpus: Corpus) -> None:
        self._index = bm25(corpus)
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        for passage in corpus:
            self._texts[_title(passage)].append(passage.text)
        self._any_case = {fingerprint(title): title for title in reversed(self._texts)}
        self._alike = {title_key(title): title for title in reversed(self._texts)}

    def page(self, title: str) -> str | None:
        near = self._any_case.get(fingerprint(title)) or self._alike.get(title_key(title))
        known = title if title in self._texts else near
        return None if known is None else "\n\n".join(self._texts[known])

    def titles(self, query: str, k: int = SIMILAR) -> list[str]:
        """Those of the pages that share words with `query` or, failing that, those spelt like it."""
        found = list(dict.fromkeys(map(_title, self._index(query, 10 * k))))[:k]
        return found or [self._alike[key] for key in get_close_matches(title_key(query), self._alike, k, 0.8)]


def finish(answer: str, labels: Sequence[str] = ()) -> Outcome:
    if value := extract_label(answer, labels) if labels else answer:
        return Outcome("Finished.", value)
    return Outcome(f"Put {' or '.join(labels) or 'the answer'} in the brackets.", error=True)


class Encyclopaedia(Environment):
    """A search shows the first `shown` sentences of a page. With `labels`, the answer is one of those.

    With `strict`, a search that hits no title only lists similar ones.
    """

    def __init__(
        self, pages: Pages, labels: Sequence[str] = (), shown: int = SHOWN, strict: bool = False
    ) -> None:
        self._pages, self._labels, self._shown, self._strict = pages, labels, shown, strict

    def reset(self, item: Item) -> str:
        self._read: list[str] = []  # the texts of the pages, as one page may go by several titles
        self._sentences: list[str] = []
        return cell_text(item.get("input"))

    def step(self, verb: str, argument: str) -> Outcome:
        if verb == "finish":
            return finish(argument, self._labels)
        if not argument.strip(QUOTES):
            return Outcome(f"Put what to {verb} in the brackets.", error=True)
        return self._search(argument) if verb == "search" else self._lookup(argument.strip(QUOTES))

    def options(self) -> list[str]:
        endings = [f"finish[{label}]" for label in self._labels] or ["finish["]
        return ["search[", "lookup[", *endings] if self._sentences else ["search[", *endings]

    def _search(self, query: str) -> Outcome:
        text = self._titled(query)
        is_open = text is not None and self._read[-1:] == [text]
        if text and (self._strict or not is_open):
            return Outcome(self._open(query, text))
        similar = self._pages.titles(query.strip(QUOTES), SIMILAR)
        for title in () if self._strict else similar:
            if (other := self._pages.page(title)) and other not in self._read:
                why = "You have read that page. Next closest" if is_open else "Closest"
                return Outcome(f"({why} page: {title}) {self._open(title, other)}")
        if text:
            return Outcome(self._open(query, text))
        listed = "Similar" if self._strict or not similar else "You have read the similar pages"
        return Outcome(f"Could not find {query}. {listed}: {'; '.join(similar) or 'none'}.", error=True)

    def _titled(self, title: str) -> str | None:
        """The page with this title, give or take quotes, letter case and punctuation."""
        unquoted = title.strip(QUOTES)
        if text := self._pages.page(title) or (self._pages.page(unquoted) if unquoted != title else None):
            return text
        alike = (one for one in self._pages.titles(unquoted, SIMILAR) if title_key(one) == title_key(title))
        return next(filter(None, map(self._pages.page, alike)), None)

    def _open(self, title: str, text: str) -> str:
        self._read.append(text)
        self._sentences = [passage.text for passage in cut(Document(title, text), sentences=1)]
        self._word, self._cursor = "", 0
        return " ".join(self._sentences[: self._shown])

    def _lookup(self, word: str) -> Outcome:
        if not self._sentences:
            return Outcome("No page is open. Search first.", error=True)
        if word.casefold() != self._word:
            self._word, self._cursor = word.casefold(), 0
        found = [sentence for sentence in self._sentences if begins_a_word(word, sentence)]
        if self._cursor == len(found):
            return Outcome("No more results.")
        self._cursor += 1
        return Outcome(f"(Result {self._cursor} / {len(found)}) {found[self._cursor - 1]}")
