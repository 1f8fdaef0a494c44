"""Labels that are described, differ by row, are lopsided, or are withheld below a threshold."""

import math

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted
from sklearn import metrics as oracle

import workbench as wb

TEMPLATE = "Text: {input}\nLabel: {target}"
PAYMENTS = pd.DataFrame({"input": list(map(str, range(400))), "target": ["fraud"] * 20 + ["ok"] * 380})


def run_of(answers, table=PAYMENTS, metric="label", name=None):
    return wb.evaluate(lambda item: answers[int(item["input"])], table, metric, name=name, progress=False)


def test_descriptions_reach_the_prompt_and_the_value_is_the_label():
    solver = wb.classify(Scripted("P2"), TEMPLATE, {"P1": "an outage", "P2": "a {question}"})
    assert "- P1: an outage\n- P2: a {question}" in solver.preview("Hi").text
    assert solver("Hi").value == "P2"


@pytest.mark.parametrize(
    ("choices", "target", "shown"),
    [
        ("cat | dog", "dog", "- cat\n- dog"),
        ('["cat", "dog"]', "dog", "- cat\n- dog"),
        (["cat", "dog"], "Dog", "- cat\n- dog"),
        ('{"cat": "purrs", "dog": "barks"}', "dog", "- cat: purrs\n- dog: barks"),
    ],
)
def test_each_row_has_its_own_options(choices, target, shown):
    model = Scripted(score=lambda _, label: -1 if label.strip() in ("dog", "oak") else -5)
    table = pd.DataFrame({"input": ["A", "B"], "choices": [choices, "oak | elm"], "target": [target, "elm"]})
    run = wb.evaluate(wb.classify(model, TEMPLATE, options="choices"), table, progress=False)
    assert run.table.score.tolist() == [1, 0]
    assert list(run.answers[1].probs) == ["oak", "elm"]
    assert run.calls[0].prompt_text == f"Text: A\nOptions:\n{shown}\nLabel:"


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"choices": ["a|b", "a"]}, "Row 2.*fewer than two"),
        ({"choices": ["a|b", "c|d"]}, "Row 2.*not among its options"),
        ({"options": ["a|b", "a|b"]}, "Row 1.*No column 'choices'"),
    ],
)
def test_bad_options_name_their_row_before_any_call(columns, said):
    model, table = Scripted("a"), pd.DataFrame({"input": ["x", "y"], "target": "a", **columns})
    with pytest.raises(wb.SetupError, match=said):
        wb.evaluate(wb.classify(model, TEMPLATE, options="choices"), table)
    assert not model.asked


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"labels": ["a", "b"], "options": "choices"},
        {"labels": ["a", "b"], "threshold": 80},
        {"labels": ["a", "b"], "threshold": 0.5, "method": "text"},
    ],
)
def test_arguments_that_cannot_work_are_refused(options):
    with pytest.raises(wb.SetupError, match=r"threshold|either labels"):
        wb.classify(Scripted(), TEMPLATE, **options)


def sure(text, label):
    """The input is the probability of yes."""
    chance = float(text.split()[1])
    return math.log(chance if label == " yes" else 1 - chance)


def test_below_the_threshold_it_abstains_and_coverage_shows_every_threshold():
    table = pd.DataFrame({"input": ["0.95", "0.1", "0.7", "0.4"], "target": ["yes", "no", "no", "no"]})
    solver = wb.classify(Scripted(score=sure), TEMPLATE, ["yes", "no"], threshold=0.8)
    run = wb.evaluate(solver, table, progress=False)
    assert (run.counts, run.score) == ({"right": 2, "abstained": 2}, 0.5)
    curve = run.coverage()
    assert curve.threshold.tolist() == pytest.approx([0.95, 0.9, 0.7, 0.6])
    assert curve.coverage.tolist() == [0.25, 0.5, 0.75, 1]
    assert curve.accuracy.tolist() == pytest.approx([1, 1, 2 / 3, 0.75])
    assert any(list(trace.y) == (100 * curve.accuracy).tolist() for trace in run.plot_coverage().data)


def test_with_no_probability_a_threshold_abstains_and_says_why():
    answer = wb.classify(Scripted("yes"), TEMPLATE, ["yes", "no"], threshold=0.5)("Hi")
    assert answer.status == "abstained"
    assert "no probability" in answer.notes[-1]
    with pytest.raises(wb.SetupError, match="No answer has probabilities"):
        run_of(["ok"] * 400).coverage()


def test_measures_over_a_run_agree_with_scikit_learn():
    dice = np.random.default_rng(0)
    targets = dice.choice(list("abc"), 90, p=[0.7, 0.2, 0.1])
    answers = np.where(dice.random(90) < 0.6, targets, dice.choice(list("abc"), 90)).tolist()
    run = run_of(answers, PAYMENTS.head(90).assign(target=targets), "macro_f1")
    assert run.score == pytest.approx(oracle.f1_score(targets, answers, average="macro"))
    assert run.interval[0] < run.score < run.interval[1]
    balanced = oracle.balanced_accuracy_score(targets, answers)
    assert run.rescore("balanced_accuracy").score == pytest.approx(balanced)
    rates = run.per_label()[["precision", "recall", "f1", "wanted"]].to_numpy().T
    assert rates == pytest.approx(
        np.array(oracle.precision_recall_fscore_support(targets, answers, average=None))
    )


ALWAYS_OK, WATCHFUL = ["ok"] * 400, ["fraud"] * 70 + ["ok"] * 330


def test_by_default_a_solver_that_ignores_the_rare_label_is_not_preferred():
    watchful, lazy = run_of(WATCHFUL), run_of(ALWAYS_OK)
    assert lazy.score > watchful.score
    assert (wb.compare(watchful, lazy).outcome, wb.compare(lazy, watchful).outcome) == ("worse", "better")
    assert "lopsided" in repr(wb.compare(watchful, lazy))
    assert wb.compare(watchful.rescore("accuracy"), lazy.rescore("accuracy")).outcome == "better"


def test_a_gain_on_every_label_keeps_plain_accuracy():
    pair = wb.compare(run_of(WATCHFUL), run_of(PAYMENTS.target.tolist()))
    assert (pair.outcome, pair.difference, pair.a.metric) == ("better", 0.125, "label")


def test_macro_f1_has_a_paired_test_overall_and_for_each_label():
    lazy, watchful = (run_of(answers, metric="macro_f1") for answers in (ALWAYS_OK, WATCHFUL))
    pair = wb.compare(lazy, watchful)
    assert (pair.outcome, pair.difference) == ("better", pytest.approx(watchful.score - lazy.score))
    assert 0 < pair.interval[0] < pair.difference < pair.interval[1]
    assert pair.per_label().outcome[:, "recall"].to_dict() == {"fraud": "better", "ok": "worse"}
    assert wb.compare(lazy, lazy).p_value == 1


def test_a_column_shows_where_a_change_helped_and_where_it_hurt():
    table = PAYMENTS.head(40).assign(target="a", channel=["Mail"] * 10 + ["mail"] * 10 + [None] * 20)
    before, after = run_of("a" * 20 + "b" * 20, table), run_of("b" * 20 + "a" * 20, table)
    assert before.by("channel").score.to_dict() == {"Mail": 1, "(blank)": 0}
    pair = wb.compare(before, after)
    assert pair.outcome == "cannot tell"
    assert pair.by("channel").outcome.to_dict() == {"Mail": "worse", "(blank)": "better"}
    with pytest.raises(wb.SetupError, match=r"No column 'chanel'.*channel"):
        before.by("chanel")


@pytest.mark.parametrize("metric", [None, "macro_f1"])
def test_tune_prefers_the_prompt_that_catches_the_rare_label(metric):
    def score(text, label):
        number = text.rpartition("Text: ")[2].split()[0]
        alarm = "Watch" in text and number.isdecimal() and int(number) < 100
        return -1 if (label == " fraud") == alarm else -9

    table = PAYMENTS.assign(target=["fraud"] * 40 + ["ok"] * 360)
    options = {"instructions": ["Watch for fraud."], "embedder": False, "progress": False}
    best = wb.tune(Scripted(score=score), table, max_calls=900, metric=metric, **options)
    assert best.test_run.metric == (metric or "balanced_accuracy")
    assert best.settings.prompt.instruction == "Watch for fraud."
