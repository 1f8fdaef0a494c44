"""The graph that joins each vector to its nearest others."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from workbench.models import scope
from workbench.models.embeddings import Vectors
from workbench.selection._space import load_faiss

Graph = NDArray[np.int32]
Rows = NDArray[np.int64]
Blocks = Iterator[tuple[Rows, Rows]]
"""Some rows, with the neighbours of each."""

EXACT_UP_TO = 20_000
"""Rows. A larger graph comes from an inverted-file search, which misses some neighbours."""
PROBES = 32
BLOCK = 32_768


def neighbour_graph(vectors: Vectors, k: int, exact: bool | None = None) -> Graph:
    """Row v holds the `k` others closest to v by cosine, and -1 where the search found too few."""
    count = len(vectors)
    search = _exact if (count <= EXACT_UP_TO if exact is None else exact) else _approximate
    graph = np.empty((count, k), np.int32)
    for rows, found in search(vectors, k + 1):
        dropped = found == rows[:, None]
        dropped[~dropped.any(axis=1), -1] = True  # among many duplicates, a row may not find itself
        graph[rows] = found[~dropped].reshape(len(rows), k)
    return graph


def _exact(vectors: Vectors, k: int) -> Blocks:
    faiss = load_faiss()
    for rows in np.array_split(np.arange(len(vectors)), math.ceil(len(vectors) / 4096)):
        scope.current().check()
        yield rows, faiss.knn(vectors[rows], vectors, k, faiss.METRIC_INNER_PRODUCT)[1]


def _approximate(vectors: Vectors, k: int) -> Blocks:
    """Search only the clusters nearest to each row.

    faiss's own index of this kind scans for one query at a time. Here, all the rows that probe a cluster
    meet it in one matrix product, which is several times as fast.
    """
    faiss, (count, size) = load_faiss(), vectors.shape
    lists, cosine = min(count, 2 * math.isqrt(count)), faiss.METRIC_INNER_PRODUCT
    means = faiss.Kmeans(
        size, lists, niter=10, spherical=True, min_points_per_centroid=1, max_points_per_centroid=40
    )
    means.train(vectors)
    probes = means.index.search(vectors, min(PROBES, lists))[1]
    members = _by_cluster(probes[:, :1], lists)
    for rows in np.array_split(np.concatenate(members), math.ceil(count / BLOCK)):
        best = faiss.ResultHeap(len(rows), k, keep_max=True)
        for askers, found in zip(_by_cluster(probes[rows], lists), members, strict=True):
            scope.current().check()
            if len(askers) and len(found):
                pair = vectors.take(rows[askers], axis=0), vectors[found]
                best.add_result_subset(askers, faiss.pairwise_distances(*pair, metric=cosine), found)
        best.finalize()
        yield rows, best.I


def _by_cluster(probes: Rows, lists: int) -> list[Rows]:
    """For each cluster, the rows of `probes` that name it."""
    named = probes.ravel()
    rows = np.argsort(named, kind="stable") // probes.shape[1]
    return np.split(rows, np.bincount(named, minlength=lists).cumsum()[:-1])
