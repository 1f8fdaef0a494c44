"""The selectors that need no language model."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from geometry import coordinates, pool_of
from scripted import Scripted

import workbench as wb
from workbench import selection
from workbench.demos import LEFT_OUT
from workbench.models import scope
from workbench.selection._space import ranking

SELECTORS = {
    "at_random": selection.at_random,
    "balanced": selection.balanced,
    "nearest": partial(selection.nearest, embedder=coordinates),
    "mmr": partial(selection.mmr, embedder=coordinates),
    "clusters": partial(selection.clusters, embedder=coordinates),
}
each_selector = pytest.mark.parametrize("select", SELECTORS.values(), ids=SELECTORS)


def test_nearest_shows_the_closest_last():
    pool = pool_of("1 1", "0 1", "4 1")
    assert list(selection.nearest(pool, 2, embedder=coordinates)("1 0").index) == [0, 2]


def test_ties_go_to_the_first_row_however_many_tie():
    vectors = np.tile(np.float32([[0.6, 0.8], [1, 0]]), (200, 1))
    assert list(ranking(np.float32([1, 0]), vectors)) == [*range(1, 400, 2), *range(0, 400, 2)]


def test_mmr_passes_over_a_near_copy_and_is_nearest_without_diversity():
    pool = pool_of("1 0.1", "1 0.11", "1 -0.5", "0 1")
    assert list(selection.mmr(pool, 2, embedder=coordinates)("1 0").index) == [2, 0]
    assert list(selection.mmr(pool, 3, diversity=0, embedder=coordinates)("1 0").index) == [2, 1, 0]


def test_clusters_gives_each_centre_or_else_the_next_closest():
    pool = pool_of("1 0.1", "1 0", "1 -0.12", "-1 0.1", "-1 0", "-1 -0.1")
    select = selection.clusters(pool, 2, embedder=coordinates)
    assert sorted(select("5 5").index) == [1, 4]
    assert sorted(select("1 0").index) == [0, 4]


@pytest.mark.parametrize("seed", range(4))
def test_balanced_is_as_even_as_the_pool_allows(seed):
    pool = pool_of(*map(str, range(26)), targets=["a"] * 20 + ["b"] * 4 + ["B", "c"])
    assert Counter(selection.balanced(pool, 3, seed)("?").target.str.lower()) == {"a": 1, "b": 1, "c": 1}
    assert Counter(selection.balanced(pool, 7, seed)("?").target.str.lower()) == {"a": 3, "b": 3, "c": 1}


@each_selector
def test_an_item_is_never_its_own_demonstration(select):
    pool = pool_of("1 0 Who is he?", "1 0 who is  he", "0 1", "1 1")
    with scope.trace() as log:
        chosen = select(pool, 4)("1 0 WHO IS HE")
    assert sorted(chosen.input) == ["0 1", "1 1"]
    assert LEFT_OUT in log.notes


@each_selector
def test_a_small_pool_gives_each_distinct_example_once(select):
    with scope.trace() as log:
        chosen = select(pool_of("1 0", "", "0 1", None, "1 0", "  "), 4)("1 1")
    assert sorted(chosen.input) == ["0 1", "1 0"]
    assert log.notes == ["The pool had only 2 usable examples, of the 4 asked for."]


@each_selector
def test_examples_with_one_embedding_are_still_told_apart(select):
    assert len(set(select(pool_of(*(f"1 0 {word}" for word in "abcde")), 4)("").input)) == 4


@each_selector
def test_an_empty_pool_is_refused_unless_nothing_is_asked_of_it(select):
    with pytest.raises(wb.SetupError, match="is empty"):
        select(pool_of(), 4)
    with pytest.raises(wb.SetupError, match="only blank inputs"):
        select(pool_of("", " "), 4)
    with pytest.raises(wb.SetupError, match=r"k=1\.5 is not valid"):
        select(pool_of("1 0"), 1.5)
    assert select(pool_of(), 0)("1 0").empty


def test_the_pool_is_embedded_once_for_a_whole_run():
    sizes = []
    pool, items = pool_of("1 1", "0 1", "4 1"), pool_of(*(f"{n} 2" for n in range(20)))
    select = selection.nearest(pool, 1, embedder=lambda texts: sizes.append(len(texts)) or coordinates(texts))
    assert wb.evaluate(wb.answer(Scripted("x"), "{input}\n{target}", select), items).score == 1
    assert Counter(sizes) == {3: 1, 1: 20}


def test_a_broken_embedder_is_named():
    with pytest.raises(wb.SetupError, match="gave 1 vectors for 2 texts"):
        selection.nearest(pool_of("a", "b"), embedder=lambda texts: [[1, 0]])("c")
    with pytest.raises(wb.SetupError, match="must be finite"):
        selection.nearest(pool_of("a"), embedder=lambda texts: [[np.nan, 0]])("c")


def test_the_real_embedder_finds_tickets_of_the_same_intent():
    train, test = wb.load_dataset("tickets", "train"), wb.load_dataset("tickets").head(30)
    select = selection.nearest(train, 1)
    assert np.mean([select(row.input).target.item() == row.target for row in test.itertuples()]) > 0.5
