from fractions import Fraction

import numpy as np
import pytest
from geometry import coordinates, pool_of
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted

import workbench as wb
from workbench import selection
from workbench.models.embeddings import unit
from workbench.selection._ballot import Ballot
from workbench.selection._graph import neighbour_graph


def at_angles(degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def naive(vectors, n, k, rho):
    """score(u) = the sum, over unpicked v that vote for u, of rho ** -(the picks that v votes for)."""
    rows = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    everyone, picked = range(len(rows)), []
    votes = [sorted(set(everyone) - {v}, key=lambda u: -rows[v] @ rows[u])[:k] for v in everyone]
    while len(picked) < min(n, len(rows)):
        left = [u for u in everyone if u not in picked]
        weight = {v: Fraction(1, rho ** sum(pick in votes[v] for pick in picked)) for v in left}
        picked.append(max(left, key=lambda u: sum(weight[v] for v in left if u in votes[v])))
    return picked


def test_first_scores_count_in_edges():
    ballot = Ballot(unit(at_angles([0, 10, 22, 37, 90, 100, 115])), k=2, rho=10)
    assert ballot.scores.tolist() == [1, 3, 3, 1, 2, 2, 2]


@given(
    st.integers(0, 10**6),
    st.integers(2, 40),
    st.integers(1, 45),
    st.integers(1, 10),
    st.sampled_from([1, 2, 3, 10]),
)
def test_fast_vote_k_equals_the_formula(seed, rows, n, k, rho):
    vectors, k = np.random.default_rng(seed).normal(size=(rows, 5)), min(k, rows - 1)
    assert selection.fast_vote_k(vectors, n, k=k, rho=rho) == naive(vectors, n, k, rho)


@pytest.mark.parametrize("vectors", [np.ones((1, 3)), np.ones((30, 3)), np.zeros((5, 3)), np.eye(4)])
def test_odd_pools_give_each_row_once(vectors):
    assert sorted(selection.fast_vote_k(vectors, 100)) == list(range(len(vectors)))


@pytest.mark.parametrize("vectors", [np.empty((0, 3)), np.ones(5), np.full((3, 2), np.nan)])
def test_what_is_no_table_of_vectors_is_refused(vectors):
    with pytest.raises(wb.SetupError, match="shape"):
        selection.fast_vote_k(vectors, 2)


def test_the_approximate_graph_holds_nearly_all_neighbours_and_no_loops():
    vectors = unit(np.random.default_rng(0).normal(size=(3000, 6)))
    exact, rough = neighbour_graph(vectors, 10, exact=True), neighbour_graph(vectors, 10, exact=False)
    assert np.mean([np.isin(a, b).mean() for a, b in zip(exact, rough, strict=True)]) > 0.95
    assert not (rough == np.arange(3000)[:, None]).any()


POOL = pool_of(*(f"{x:.3f} {y:.3f} #{n}" for n, (x, y) in enumerate(at_angles(np.arange(41) ** 1.3))))


def surer_of_later_rows():
    def score(text, label):
        return -9.0 if "y" in label else -1 / (1 + int(text.rpartition("#")[2]))

    model = Scripted(score=score)
    return model, wb.classify(model, "{input}\n{target}", ["x", "y"])


def test_the_second_stage_picks_one_from_each_band_of_confidence():
    model, solver = surer_of_later_rows()
    picks = list(selection.vote_k(POOL, 10, solver, embedder=coordinates).index)
    assert picks[0] == selection.vote_k(POOL, 1, embedder=coordinates).index[0]
    rest = [row for row in range(41) if row != picks[0]]
    assert [rest.index(pick) // 4 for pick in picks[1:]] == list(range(9))  # and none of the surest tenth
    assert all(prompt.startswith(POOL.input[picks[0]] + "\nx") for prompt in model.asked)


def test_an_unlabelled_pool_takes_the_first_labels_from_a_person():
    (model, solver), pool = surer_of_later_rows(), POOL[["input"]]
    with pytest.raises(wb.SetupError, match=r"Label vote_k\(pool, 2\)"):
        selection.vote_k(pool, 20, solver, embedder=coordinates)
    assert not model.asked
    first = selection.vote_k(pool, 2, embedder=coordinates).assign(target="x")
    picks = selection.vote_k(pool, 20, solver, labelled=first, embedder=coordinates)
    assert list(picks.index) == list(selection.vote_k(POOL, 20, solver, embedder=coordinates).index)


def test_a_generating_solver_is_judged_by_the_score_of_its_reply():
    model = Scripted("x", lambda text, reply: -1 / (1 + int(text.rpartition("#")[2])))
    picks = selection.vote_k(POOL, 10, wb.answer(model, "{input}\n{target}"), embedder=coordinates)
    assert list(picks.index) == list(
        selection.vote_k(POOL, 10, surer_of_later_rows()[1], embedder=coordinates).index
    )
    with pytest.raises(wb.SetupError, match="cannot give the log-probability"):
        selection.vote_k(POOL, 10, wb.answer(Scripted("x"), "{input}"), embedder=coordinates)


@pytest.mark.parametrize("solver", [None, surer_of_later_rows()[1]])
def test_blanks_and_repeats_are_never_picked(solver):
    picks = selection.vote_k(
        pool_of("1 0 #1", "", "1 0 #1", "0 1 #2", "1 1 #3"), 9, solver, embedder=coordinates
    )
    assert sorted(picks.index) == [0, 3, 4]
    with pytest.raises(wb.SetupError, match="is empty"):
        selection.vote_k(pool_of(), 3, solver)
