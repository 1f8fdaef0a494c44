"""An index as a file: its passages, settings and vectors.

Word counts are not stored. They take seconds to make again, and so the file outlives the libraries' layouts.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from workbench._storage.arrays import Arrays, load_arrays, save_arrays
from workbench.errors import SetupError
from workbench.evidence import Passage
from workbench.models.embeddings import Embed, LocalEmbedder
from workbench.retrieval.indexes import BM25, Dense, Hybrid, Index, bm25, tfidf
from workbench.retrieval.passages import Corpus

KIND = "index"


def save_index(index: Index, path: str | Path) -> Path:
    text = json.dumps([[p.text, p.source, p.title, p.number, p.date] for p in index.corpus])
    about: dict[str, Any] = {"skipped": index.corpus.skipped}
    arrays: Arrays = {"passages": np.frombuffer(text.encode(), np.uint8)}
    for part in (index.by_words, index.by_meaning) if isinstance(index, Hybrid) else (index,):
        if isinstance(part, BM25):
            about["bm25"] = {"k1": part.scorer.k1, "b": part.scorer.b}
        if isinstance(part, Dense):
            arrays["vectors"] = part.vectors
            about["embedder"] = getattr(part.embedder, "name", None)
    return save_arrays(path, KIND, about, arrays)


def load_index(path: str | Path, *, embedder: Embed | None = None) -> Index:
    """The retriever that `save` wrote. One made with an embedder other than the default needs it again."""
    about, arrays = load_arrays(path, KIND)
    passages = tuple(Passage(*fields) for fields in json.loads(arrays["passages"].tobytes()))
    corpus = Corpus(passages, about["skipped"])
    by_words = bm25(corpus, **about["bm25"]) if "bm25" in about else None
    if "vectors" not in arrays:
        return by_words or tfidf(corpus)
    embedder = embedder or LocalEmbedder()
    if getattr(embedder, "name", None) != about["embedder"]:
        raise SetupError(
            f"{path} holds the vectors of {about['embedder'] or 'a function of your own'}, "
            "and queries need the same. Pass it as embedder=."
        )
    by_meaning = Dense(corpus, arrays["vectors"], embedder)
    return Hybrid(corpus, by_words, by_meaning) if by_words else by_meaning
