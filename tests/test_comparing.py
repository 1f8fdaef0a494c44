"""Intervals, paired tests and verdicts."""

import threading

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import workbench as wb
from workbench.evaluation import stats


def given(answer, row):
    return answer.value


def run_of(scores, name=None, rows=slice(None), **columns):
    table = pd.DataFrame({"input": [str(i) for i in range(len(scores))], "target": "x", **columns})
    return wb.evaluate(lambda item: scores[int(item["input"])] + 0, table[rows], given, name=name)


class Unreachable:
    def __add__(self, other):
        raise ConnectionError("no route")


def first(right, count=20):
    return [1] * right + [0] * (count - right)


@pytest.mark.parametrize(("right", "count"), [(0, 1), (0, 20), (7, 20), (20, 20), (199, 200)])
def test_the_interval_is_wilsons(right, count):
    oracle = scipy.stats.binomtest(right, count).proportion_ci(method="wilson")
    assert run_of(first(right, count)).interval == pytest.approx(tuple(oracle))


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (3, 1), (5, 5), (0, 6), (60, 40)])
def test_the_exact_test_is_twice_a_binomial_tail(fixed, broken):
    tail = scipy.stats.binom.cdf(min(fixed, broken), fixed + broken, 0.5)
    assert stats.sign_test(fixed, broken) == pytest.approx(min(1, 2 * tail))


def test_graded_scores_agree_with_scipy():
    random = np.random.default_rng(1)
    a = random.random(200)
    b = a + random.normal(0.02, 0.2, 200)
    interval, p_value = stats.paired(a, b)
    for ours, values in ((stats.interval(a), a), (interval, b - a)):
        oracle = scipy.stats.bootstrap([values], np.mean, method="percentile", rng=random)
        assert ours == pytest.approx(tuple(oracle.confidence_interval), abs=0.003)
    assert p_value == pytest.approx(scipy.stats.ttest_rel(a, b).pvalue, abs=0.03)


@pytest.mark.parametrize(("fixes", "breaks"), [(0.05, 0.05), (0.15, 0.02), (0.01, 0.0)])
def test_the_paired_interval_covers_the_truth(fixes, breaks, monkeypatch):
    monkeypatch.setattr(stats, "sign_test", lambda *_: 1.0)
    changes = np.random.default_rng(0).choice([1, -1, 0], (500, 50), p=[fixes, breaks, 1 - fixes - breaks])
    intervals = [stats.paired(1.0 * (change < 0), 1.0 * (change > 0))[0] for change in changes]
    assert np.mean([low <= fixes - breaks <= high for low, high in intervals]) > 0.93


def test_three_fixed_and_one_broken_cannot_tell():
    comparison = wb.compare(run_of(first(10)), run_of([0, *first(12, 19)]))
    assert (comparison.p_value, comparison.difference) == pytest.approx((0.625, 0.1))
    assert comparison.verdict == "We cannot tell whether run 2 is better or worse than run 1."
    assert comparison.flipped["change"].to_dict() == {0: -1, 10: 1, 11: 1, 12: 1}
    assert (
        "+10.0 points" in comparison.summary and "3 of 20 items got better and 1 worse" in comparison.summary
    )


def test_a_clear_change_gets_a_verdict_either_way():
    a, b = run_of(first(5), "plain"), run_of(first(15), "smart")
    assert wb.compare(a, b).verdict == "smart is better than plain."
    assert wb.compare(b, a).verdict == "plain is worse than smart."
    assert (wb.compare(a, a).p_value, len(wb.compare(a, a).flipped)) == (1, 0)


def test_a_few_graded_gains_prove_nothing():
    assert wb.compare(run_of([0.1] * 3), run_of([0.9] * 3)).outcome == "cannot tell"
    assert wb.compare(run_of([0.1] * 30), run_of([0.9] * 30)).outcome == "better"


def test_items_pair_by_content():
    comparison = wb.compare(run_of(first(10)), run_of(first(10), rows=slice(14, None, -1)))
    assert (comparison.items, len(comparison.flipped)) == (15, 0) and "Only the 15" in comparison.notes[0]


def test_repeated_rows_are_one_item():
    run = wb.evaluate(lambda item: "x", pd.DataFrame({"input": "same", "target": ["x"] * 3}, [0, 0, 0]))
    assert wb.compare(run, run).items == 1


def test_a_changed_column_can_be_the_experiment():
    comparison = wb.compare(run_of(first(5), reader="child"), run_of(first(15), reader="expert"))
    assert comparison.items == 20 and "input and target alone" in comparison.notes[0]


def test_failed_or_unfinished_items_withhold_the_verdict():
    stop = threading.Event()
    stop.set()
    with wb.job(stop):
        unfinished = run_of(first(20))
    outage = run_of([Unreachable(), *first(19, 19)])
    for b, said in ((outage, "1 failed item."), (unfinished, "20 unfinished items")):
        comparison = wb.compare(run_of(first(0)), b)
        assert comparison.outcome == "withheld" and said in comparison._repr_html_()
        assert "withheld" in [note.text for note in comparison.plot().layout.annotations]


def test_several_runs_are_corrected_by_holm():
    runs = {"base": run_of(first(2)), "$a^$": run_of(first(8)), "b": run_of(first(3)), "c": run_of(first(14))}
    assert wb.compare(runs["base"], runs["$a^$"]).outcome == "better"
    several = wb.compare(runs)
    assert several.table.p_value.tolist() == pytest.approx([2 * 2**-5, 1, 3 * 2**-11])
    assert repr(several) == "Against base: $a^$: cannot tell; b: cannot tell; c: better"
    assert "Holm" in several._repr_html_() and len(list(wb.compare(*runs.values()))) == 3
    assert several.plot().layout.yaxis.ticktext == ("base", "&#36;a^&#36;", "b", "c")


def test_runs_that_cannot_be_compared_are_refused():
    run, unscored = run_of(first(5)), wb.evaluate(lambda item: 1, pd.DataFrame({"input": ["x"]}))
    for runs, said in [
        ((run,), "two or more"),
        ((run, 0.5), "two or more"),
        ((run, run.rescore("exact")), "rescore"),
        ((run_of(first(5), rows=slice(5)), run_of(first(5), rows=slice(5, 9))), "no item in common"),
        ((unscored, unscored), "no scores"),
    ]:
        with pytest.raises(wb.SetupError, match=said):
            wb.compare(*runs)


def test_an_interval_that_seems_to_contradict_the_verdict_is_explained():
    close = wb.compare(run_of([0] * 14 + [1] * 5 + [1] * 61), run_of([1] * 14 + [0] * 5 + [1] * 61))
    assert close.interval[0] > 0
    assert close.outcome == "cannot tell"
    assert "follows the test" in close.notes[0]
    assert not wb.compare(run_of(first(10)), run_of(first(11))).notes
