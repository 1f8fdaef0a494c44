"""Equal solvers get a verdict at most one time in twenty, and a test's interval agrees with it."""

import random

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import workbench as wb
from benchmarks import verdicts
from workbench.evaluation import stats


@pytest.mark.parametrize("case", verdicts.EQUAL)
def test_equal_solvers_seldom_get_a_verdict(case):
    assert verdicts.verdict_rate(verdicts.EQUAL[case], 500) < 0.07


@pytest.mark.parametrize("case", verdicts.MACRO_F1)
def test_equal_solvers_seldom_get_a_verdict_by_macro_f1(case):
    assert verdicts.macro_f1_rate(**verdicts.MACRO_F1[case], trials=1000) <= 0.075


@pytest.mark.parametrize(("truth", "rated"), verdicts.RATED)
def test_the_corrected_interval_holds_the_truth_under_a_kind_judge(truth, rated):
    corrected, alone = verdicts.coverage(truth, rated, 400)
    assert 0.92 < corrected < 0.995
    assert alone < 0.01


@pytest.mark.parametrize("copies", [3, 10])
def test_copies_with_ids_of_their_own_win_no_verdicts(copies):
    table = pd.DataFrame({"input": [f"q{n % 20}" for n in range(20 * copies)], "target": "yes"}).reset_index()

    def run(seed):
        def solver(item):
            return random.Random(f"{seed} {item['input']}").choice(["yes", "no"])

        return wb.evaluate(solver, table, workers=1, progress=False)

    outcomes = [wb.compare(run(2 * trial), run(2 * trial + 1)).outcome for trial in range(40)]
    assert outcomes.count("cannot tell") >= 38


def test_distinct_right_or_wrong_items_keep_the_power_of_mcnemars_test():
    a, b = verdicts.right_or_wrong(1, gain=0.2)(np.random.default_rng(0))
    assert stats.paired(a, b)[1] == scipy.stats.binomtest(int((b > a).sum()), int((b != a).sum())).pvalue


@pytest.mark.parametrize(("changed", "unchanged"), [(5, 0), (9, 0), (12, 30)])
def test_few_changed_items_get_the_exact_p_value(changed, unchanged):
    change = np.random.default_rng(changed).normal(0.1, 0.2, changed)
    oracle = scipy.stats.permutation_test([change], np.sum, permutation_type="samples").pvalue
    assert stats.sign_flip(np.append(change, [0] * unchanged))[1] == pytest.approx(oracle)


@pytest.mark.parametrize("items", [3, 6, 10, 20, 50, 1000])
def test_the_interval_leaves_out_zero_just_where_there_is_a_verdict(items):
    dice = np.random.default_rng(items)
    for _ in range(60):
        a = dice.integers(0, 5, items) / 5 + 0.1
        b = a + dice.normal(0.4 / items**0.5, 0.2, items).round(1) / 10
        (low, high), p_value = stats.paired(a, b)
        assert (low > 0 or high < 0) == (p_value < stats.ALPHA)


def test_neither_the_order_of_items_nor_that_of_runs_moves_the_p_value():
    a, b = verdicts.graded(40)(np.random.default_rng(0))
    assert stats.paired(a, b)[1] == stats.paired(b[::-1], a[::-1])[1]


def test_a_graded_interval_is_students_at_any_size():
    scores = np.random.default_rng(0).random(100_000)
    oracle = scipy.stats.ttest_1samp(scores, 0).confidence_interval()
    assert stats.interval(scores) == pytest.approx(tuple(oracle))


def test_a_few_equal_scores_leave_room_for_doubt():
    low, high = stats.interval(np.array([0.5, 0.5]))
    assert high - low > 0.5
