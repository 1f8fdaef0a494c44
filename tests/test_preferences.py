"""A judge's preferences and reasons, and its score corrected by ratings."""

import re

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench.evaluation.ratings import prediction_powered

TABLE = pd.DataFrame({"input": [f"q{n}" for n in range(10)]})


def run_of(reply, table=TABLE, metric=None):
    return wb.evaluate(reply if callable(reply) else lambda item: reply, table, metric, progress=False)


def fair(text, sampling):
    return "A" if "Answer A: good" in text else "B"


def test_a_fair_judge_is_asked_in_both_orders_and_prefers_the_better_run():
    model, bad, good = Scripted(fair), run_of("bad"), run_of("good")
    pair = wb.prefer(model, bad, good, "Be good.")
    assert (pair.outcome, pair.b.score, len(model.asked)) == ("better", 1, 20)
    assert wb.prefer(model, good, bad, "Be good.").outcome == "worse"


def test_a_judge_that_goes_by_position_gives_ties():
    pair = wb.prefer(Scripted("A"), run_of("bad"), run_of("good"))
    assert (pair.outcome, pair.difference) == ("cannot tell", 0)
    assert "Ties: 10" in pair.notes[0]


def test_probabilities_are_averaged_so_that_a_lean_cancels():
    def leaning(text, label):
        chance = 0.9 if "Answer A: good" in text else 0.7
        return np.log(chance if label == " A" else 1 - chance)

    assert wb.prefer(Scripted(score=leaning), run_of("bad"), run_of("good")).b.score == 1


def test_equal_or_missing_answers_cost_no_call():
    model = Scripted(fair)
    assert wb.prefer(model, run_of("same"), run_of("same")).difference == 0
    assert wb.prefer(model, run_of(None), run_of("bad")).outcome == "better"
    assert not model.asked


def test_rows_are_paired_by_content_and_the_judge_sees_their_context():
    model, table = Scripted(fair), TABLE.assign(context="Rule 9")
    pair = wb.prefer(model, run_of("bad", table), run_of(lambda item: f"good {item['input']}", table[::-2]))
    assert pair.items == 5
    assert all(re.search(r"Rule 9.*Request: (q\d).*good \1", str(asked)) for asked in model.asked)


def test_an_outage_of_the_judge_withholds_the_verdict():
    def flaky(text, sampling):
        if "q9" in text:
            raise wb.ModelError("down")
        return fair(text, sampling)

    assert wb.prefer(Scripted(flaky), run_of("bad"), run_of("good")).outcome == "withheld"


def test_what_cannot_be_preferred_is_refused():
    with pytest.raises(wb.SetupError, match="must be a model"):
        wb.prefer(run_of("a"), run_of("b"), "Be good.")
    with pytest.raises(wb.SetupError, match="no item in common"):
        wb.prefer(Scripted(), run_of("a", TABLE[:5]), run_of("b", TABLE[5:]))


@pytest.mark.parametrize(("explain", "calls", "reason"), [(True, 2, "It is curt."), (False, 1, "")])
def test_a_bare_no_is_explained_in_one_more_call(explain, calls, reason):
    model = Scripted(lambda text, _: "It is curt." if "fall short" in text else "no")
    [result] = run_of("Go.", TABLE[:1], wb.judge(model, explain=explain)).results
    assert (result.score, result.reason, len(model.asked)) == (0, reason, calls)


def test_a_judge_sees_the_passages_behind_an_answer():
    model = Scripted("yes")
    index = wb.retrieval.bm25(wb.retrieval.read_corpus({"Hours": "q0 opens at nine."}))
    supported = wb.judge(model, "The passages support the answer.", passages=True)
    assert run_of(wb.retrieval.open_book(Scripted("nine"), index), TABLE[:1], supported).score == 1
    assert "opens at nine" in str(model.asked[0])
    with pytest.raises(wb.SetupError, match="column called passages"):
        run_of("nine", TABLE[:1], supported)


def test_the_correction_by_hand():
    ratings, judged = np.array([1.0, 1, 0, 0]), np.array([1.0, 1, 1, 0])
    trust = (1 / 6) / ((1 + 4 / 4) * (15 / 56))
    assert prediction_powered(ratings, judged, np.array([1.0, 1, 0, 0]))[0] == pytest.approx(0.5 - trust / 4)


def test_a_useless_judge_leaves_the_mean_of_the_ratings():
    assert prediction_powered(np.array([1.0, 0] * 10), np.array([0.0, 1] * 10), np.ones(99))[0] == 0.5


def kindly_judged():
    """Six answers in ten are good, and eight are passed."""
    table = pd.DataFrame({"input": list(map(str, range(300)))}, index=range(1000, 1300))
    return run_of(lambda item: int(item["input"]) % 10, table, lambda answer, row: answer.value < 8)


def test_a_rated_sample_corrects_a_kind_judge():
    run = kindly_judged()
    sample = wb.to_rate(run, 60)
    assert list(sample.columns) == ["input", "answer"]
    assert wb.to_rate(run).equals(sample.head(30))
    result = wb.corrected(run, sample.answer.astype(int) < 6)
    assert (result.judged, result.rated) == (0.8, 60)
    assert result.interval[0] < 0.6 < result.interval[1] < 0.8


@pytest.mark.parametrize(
    ("ratings", "said"),
    [
        ([True] * 5 + [None] * 295, "Only 5 items"),
        ([True] * 30, "30 ratings for 300"),
        (["ok"] * 300, "'ok'"),
    ],
)
def test_unusable_ratings_are_refused(ratings, said):
    with pytest.raises(wb.SetupError, match=said):
        wb.corrected(kindly_judged(), ratings)


def test_ratings_that_have_lost_their_rows_are_refused():
    run = wb.evaluate(lambda item: "a", pd.DataFrame({"input": range(60), "target": "a"}))
    with pytest.raises(wb.SetupError, match="unclear which rows"):
        wb.corrected(run, pd.Series([True] * 30))


def test_a_judge_that_can_never_be_read_gives_no_comparison():
    table = pd.DataFrame({"input": ["x", "y"]})
    runs = [wb.evaluate(lambda item, said=said: said, table) for said in ("one", "two")]
    with pytest.raises(wb.SetupError, match="no verdict that could be read"):
        wb.prefer(Scripted("Hard to say."), *runs)
