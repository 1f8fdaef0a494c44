"""Retrievers over a corpus: by shared words (TF-IDF, BM25), by meaning (dense), and by both (hybrid)."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._arguments import check
from workbench._storage.arrays import Arrays, opened_arrays, save_arrays
from workbench.errors import SetupError
from workbench.evidence import Passage
from workbench.models.embeddings import Embed, LocalEmbedder, Vectors, embed
from workbench.retrieval.passages import Corpus, is_blank
from workbench.retrieval.words import words
from workbench.selection._space import ranking

Hits = Iterable[tuple[int, float]]
"""Positions in the corpus with their scores, the best first."""

FUSED = 50
"""How many of each retriever's passages a hybrid weighs."""


@dataclass(frozen=True, eq=False, repr=False)
class Index(ABC):
    corpus: Corpus

    def __call__(self, query: str, k: int = 5) -> list[Passage]:
        """At most `k` passages with their scores, the best first. Ties go to the earlier passage."""
        hits = () if is_blank(query, k) else self._hits(query, k)
        return [replace(self.corpus[at], score=score) for at, score in hits]

    @abstractmethod
    def _hits(self, query: str, k: int) -> Hits: ...

    def save(self, path: str | Path) -> Path:
        """Write the passages, and any vectors, to one file that `load_index` opens.

        Word counts take seconds to make again. Without them, the file outlives the libraries' layouts.
        """
        text = json.dumps([[p.text, p.source, p.title, p.number, p.date] for p in self.corpus])
        about: dict[str, Any] = {"skipped": self.corpus.skipped}
        arrays: Arrays = {"passages": np.frombuffer(text.encode(), np.uint8)}
        for part in (self.by_words, self.by_meaning) if isinstance(self, Hybrid) else (self,):
            if isinstance(part, BM25):
                about["bm25"] = {"k1": part.scorer.k1, "b": part.scorer.b}
            if isinstance(part, Dense):
                arrays["vectors"] = part.vectors
                about["embedder"] = getattr(part.embedder, "name", None)
        return save_arrays(path, "index", about, arrays)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.corpus.summary})"


def _best(scores: NDArray[Any], k: int) -> Hits:
    """The `k` highest scores above 0, rounded so that every processor puts them in the same order."""
    rows = np.flatnonzero(scores > 0)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k] - 1e-4]
    kept = scores[rows].astype(float).round(5)
    order = np.argsort(-kept, kind="stable")[:k]
    return zip(rows[order].tolist(), kept[order].tolist(), strict=True)


def _as_corpus(passages: Corpus | Sequence[Passage]) -> Corpus:
    if isinstance(passages, Corpus):
        corpus = passages
    elif isinstance(passages, list | tuple) and all(isinstance(one, Passage) for one in passages):
        corpus = Corpus(tuple(passages))
    else:
        raise SetupError(
            f"Cannot index a {type(passages).__name__}. Read it with retrieval.read_corpus first."
        )
    if not corpus:
        raise SetupError("The corpus has no passages, so there is nothing to search. Add documents.")
    return corpus


def _worded(passages: Corpus | Sequence[Passage]) -> Corpus:
    corpus = _as_corpus(passages)
    if not any(words(str(passage)) for passage in corpus):
        raise SetupError("The corpus holds only marks and very common words, so no query could match it.")
    return corpus


@dataclass(frozen=True, eq=False, repr=False)
class TfIdf(Index):
    vectorizer: Any
    by_word: Any  # a sparse row for each word, so that a query reads only its own words' rows

    def _hits(self, query: str, k: int) -> Hits:
        return _best((self.vectorizer.transform([query]) @ self.by_word).toarray()[0], k)


def tfidf(corpus: Corpus | Sequence[Passage]) -> TfIdf:
    """A retriever that ranks by the cosine of TF-IDF vectors. A passage with no shared word is no hit."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    corpus, vectorizer = _worded(corpus), TfidfVectorizer(analyzer=words)
    return TfIdf(corpus, vectorizer, vectorizer.fit_transform(map(str, corpus)).T.tocsr())


@dataclass(frozen=True, eq=False, repr=False)
class BM25(Index):
    scorer: Any

    def _hits(self, query: str, k: int) -> Hits:
        known = self.scorer.get_tokens_ids(words(query))
        return _best(self.scorer.get_scores_from_ids(known), k) if known else ()


def bm25(corpus: Corpus | Sequence[Passage], *, k1: float = 1.5, b: float = 0.75) -> BM25:
    """A retriever that ranks by BM25. A passage with no shared word is no hit."""
    import bm25s

    check("k1", k1, k1 >= 0, "0 or more")
    check("b", b, 0 <= b <= 1, "from 0 to 1")
    corpus, scorer = _worded(corpus), bm25s.BM25(k1=k1, b=b)
    numbers: defaultdict[str, int] = defaultdict(lambda: len(numbers))
    numbered = [[numbers[word] for word in words(str(passage))] for passage in corpus]
    scorer.index(bm25s.tokenization.Tokenized(numbered, dict(numbers)), show_progress=False)
    return BM25(corpus, scorer)


@dataclass(frozen=True, eq=False, repr=False)
class Dense(Index):
    vectors: Vectors
    embedder: Embed

    def _hits(self, query: str, k: int) -> Hits:
        [asked] = embed(self.embedder, [query])
        if len(asked) != self.vectors.shape[1]:
            raise SetupError(
                "This embedder's vectors have another size than the index's. Use the one that made it."
            )
        rows = list(islice(ranking(asked, self.vectors), k))
        return zip(rows, (self.vectors[rows].astype(float) @ asked).round(5).tolist(), strict=True)


def dense(corpus: Corpus | Sequence[Passage], *, embedder: Embed | None = None) -> Dense:
    """A retriever that ranks by the cosine of embeddings, by all-MiniLM-L6-v2 unless another is given."""
    corpus, embedder = _as_corpus(corpus), embedder or LocalEmbedder()
    return Dense(corpus, embed(getattr(embedder, "documents", embedder), map(str, corpus)), embedder)


def fuse(rankings: Iterable[Iterable[int]], constant: int = 60) -> list[tuple[int, float]]:
    """Reciprocal rank fusion: each ranking gives 1 / (`constant` + rank) to its members.

    >>> fuse([[7, 3], [3, 5]], constant=0)
    [(3, 1.5), (7, 1.0), (5, 0.5)]
    """
    totals: defaultdict[int, float] = defaultdict(float)
    for ranked in rankings:
        for rank, member in enumerate(ranked, 1):
            totals[member] += 1 / (constant + rank)
    return sorted(totals.items(), key=lambda pair: (-pair[1], pair[0]))


@dataclass(frozen=True, eq=False, repr=False)
class Hybrid(Index):
    by_words: BM25
    by_meaning: Dense

    def _hits(self, query: str, k: int) -> Hits:
        found = (part._hits(query, max(k, FUSED)) for part in (self.by_words, self.by_meaning))
        return fuse((at for at, _ in hits) for hits in found)[:k]


def hybrid(corpus: Corpus | Sequence[Passage], *, embedder: Embed | None = None) -> Hybrid:
    """A retriever that fuses the ranks of `bm25` and `dense`."""
    corpus = _as_corpus(corpus)
    return Hybrid(corpus, bm25(corpus), dense(corpus, embedder=embedder))


def load_index(path: str | Path, *, embedder: Embed | None = None) -> Index:
    """The retriever that `save` wrote. One made with an embedder other than the default needs it again."""
    with opened_arrays(path, "index") as (about, arrays):
        passages = tuple(Passage(*fields) for fields in json.loads(arrays["passages"].tobytes()))
        corpus = Corpus(passages, about["skipped"])
        by_words = bm25(corpus, **about["bm25"]) if "bm25" in about else None
        if "vectors" not in arrays:
            return by_words or tfidf(corpus)
        made_by = about["embedder"]
    embedder = embedder or LocalEmbedder()
    if getattr(embedder, "name", None) != made_by:
        raise SetupError(
            f"{path} holds the vectors of {made_by or 'a function of your own'}, "
            "and queries need the same. Pass it as embedder=."
        )
    by_meaning = Dense(corpus, arrays["vectors"], embedder)
    return Hybrid(corpus, by_words, by_meaning) if by_words else by_meaning
