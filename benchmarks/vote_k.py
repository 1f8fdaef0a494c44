"""The speed of `fast_vote_k`, for docs/performance.md. Run it on an idle machine:

python -m benchmarks.vote_k
"""

import faiss
import numpy as np
import pandas as pd

import workbench as wb
from benchmarks.measures import peak_gb
from benchmarks.performance import HEADER, afresh, fastest, ratio, row
from workbench.models.embeddings import unit
from workbench.selection._graph import neighbour_graph

PICKS, K = 100, 150


def sentences():
    """The 22,375 training inputs of three benchmarks, embedded by all-MiniLM-L6-v2 (cached)."""
    texts = pd.concat([wb.load_dataset(name, "train").input for name in ("trec", "sst2", "banking77")])
    return unit(wb.LocalEmbedder()(texts))


def blends(rows):
    """Any number of vectors shaped like real ones: each is a random sentence's, plus half of another's."""
    real, random = sentences(), np.random.default_rng(0)
    vectors = real[random.integers(len(real), size=rows)]
    vectors += 0.5 * real[random.integers(len(real), size=rows)]
    return unit(vectors)


def _best_of(repeats, work):
    return {"seconds": fastest(work, repeats), "peak_gb": peak_gb()}


def bare(rows):
    vectors = blends(rows)
    return _best_of(3, lambda: faiss.knn(vectors, vectors, K + 1, faiss.METRIC_INNER_PRODUCT))


def picks(rows):
    vectors = blends(rows)
    return _best_of(3, lambda: wb.selection.fast_vote_k(vectors, PICKS, k=K, rho=10))


def recall(rows):
    """The share of the true neighbours of 2,000 random rows that the approximate graph holds."""
    vectors = blends(rows) if rows else sentences()
    graph = neighbour_graph(vectors, K, exact=False)
    some = np.random.default_rng(0).choice(len(vectors), 2000, replace=False)
    true = faiss.knn(vectors[some], vectors, K + 1, faiss.METRIC_INNER_PRODUCT)[1]
    return float(np.mean([np.isin(graph[at], found).mean() for at, found in zip(some, true, strict=True)]))


if __name__ == "__main__":
    real_recall = afresh(recall, None)  # first, so that no timed process has to load the embedder
    small, large = afresh(picks, 10_000), afresh(picks, 100_000)
    print(HEADER)
    print(ratio("10,000 rows, against faiss's bare search", small, afresh(bare, 10_000)))
    print(ratio("100,000 rows, against 10,000", large, small))
    print(row("100,000 rows: the process's peak memory", f"{large['peak_gb']:.2f} GB"))
    print(row("Recall of the approximate graph, 100,000 rows", f"{afresh(recall, 100_000):.1%}"))
    print(row("The same, on the 22,375 real sentences", f"{real_recall:.1%}"))
