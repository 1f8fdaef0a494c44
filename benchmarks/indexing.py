"""How the retrievers scale, for docs/performance.md. Run it on an idle machine:

python -m benchmarks.indexing

A passage is six random sentences of HotpotQA and MuSiQue, and a query is one of their questions.
"""

import random
import tracemalloc

import bm25s
import faiss
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import workbench as wb
from benchmarks.performance import HEADER, afresh, fastest, ratio
from workbench import retrieval
from workbench.models.embeddings import unit
from workbench.retrieval.passages import sentences

SETS, K, SMALL, LARGE = ("hotpotqa", "musique"), 10, 10_000, 100_000


def texts(count):
    pool = [part for name in SETS for text in wb.load_documents(name).text for part in sentences(text)]
    dice = random.Random(0)
    return [" ".join(dice.choices(pool, k=6)) for _ in range(count)]


def vectors(texts):
    """Random ones, of the default embedder's size. Its own time is per text, and would hide the index's."""
    return np.random.default_rng(len(texts[0])).standard_normal((len(texts), 384), np.float32)


def index_of(kind, passages):
    corpus = retrieval.read_corpus(passages, sentences=20)  # so that each text stays one passage
    return getattr(retrieval, kind)(corpus, **({"embedder": vectors} if kind in ("dense", "hybrid") else {}))


def building(kind, count):
    """Reading and indexing. Memory is the peak that Python and numpy allocate for it."""
    passages = texts(count)
    index_of(kind, passages[:100])
    seconds = fastest(lambda: index_of(kind, passages), 5 if kind == "dense" else 2)  # its times are short
    tracemalloc.start()
    index_of(kind, passages)
    return {"seconds": seconds, "mb": tracemalloc.get_traced_memory()[1] / 1e6}


def bare_searches(passages):
    """Each library by its own manual, with the quickest layout of the TF-IDF matrix."""

    def tfidf():
        vectorizer = TfidfVectorizer(stop_words="english")
        matrix = vectorizer.fit_transform(passages).T.tocsr()
        return lambda query: np.argpartition(-(vectorizer.transform([query]) @ matrix).toarray()[0], K)[:K]

    def bm25():
        quiet, index = {"show_progress": False}, bm25s.BM25()
        index.index(bm25s.tokenize(passages, stopwords="en_plus", **quiet), **quiet)
        return lambda query: index.retrieve(bm25s.tokenize(query, stopwords="en_plus", **quiet), k=K, **quiet)

    def dense():
        index = faiss.IndexFlatIP(384)
        index.add(unit(vectors(passages)))
        return lambda query: index.search(unit(vectors([query])), K)

    return {"tfidf": [tfidf], "bm25": [bm25], "dense": [dense], "hybrid": [bm25, dense]}


def querying(kind):
    passages, queries = texts(LARGE), list(pd.concat(wb.load_dataset(name).input for name in SETS))
    index, bare = index_of(kind, passages), [make() for make in bare_searches(passages)[kind]]
    works = lambda: [index(query, K) for query in queries], lambda: [f(q) for q in queries for f in bare]
    return [{"ms": 1000 * fastest(work, 3) / len(queries)} for work in works]


if __name__ == "__main__":
    print(HEADER)
    for kind in ("tfidf", "bm25", "dense", "hybrid"):
        small, large = afresh(building, kind, SMALL), afresh(building, kind, LARGE)
        print(ratio(f"`{kind}`: time to index, 100,000 against 10,000", large, small))
        print(ratio(f"`{kind}`: memory to index", large, small, "mb", "MB"))
        print(
            ratio(f"`{kind}`: a query, against the bare library", *afresh(querying, kind), "ms", "ms"),
            flush=True,
        )
