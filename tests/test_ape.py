import re
import threading

import pytest
from scripted import Scripted
from words import SIZES, WORDS, engineer, follows

import workbench as wb
from workbench.models.calls import as_text
from workbench.search import _bandit, ape


def test_upper_bounds():
    assert _bandit.upper_bounds([0.6, 0.5], [20, 5]) == pytest.approx([1.0012, 1.3024], abs=1e-4)


def test_the_best_proposal_wins_and_the_hopeless_see_fewer_items():
    found = ape(engineer(), WORDS, rounds=1, **SIZES)
    board = found.board.set_index("instruction")
    assert found.instruction == "Do 60 well." and len(board) == 4
    assert board["items"]["Do 60 well."] == 20 and board["items"]["Do 0 well."] == 5
    assert ((board.low <= board.score) & (board.score <= board.high)).all()
    assert found.solver("w7").value == "v7"


@pytest.mark.parametrize("test", [None, WORDS.tail(15)])
def test_the_winner_is_measured_on_items_that_the_search_never_saw(test):
    model, searched = engineer(), []
    found = ape(model, WORDS, test, on_board=lambda board: searched.append(len(model.asked)), **SIZES)
    seen = set(re.findall(r"\bw\d+", " ".join(map(as_text, model.asked[: searched[-1]]))))
    unseen = found.test_run.examples.input
    assert len(unseen) == (20 if test is None else 15) and len(seen) > 20 and not seen & set(unseen)
    assert found.test_run.score == sum(int(word[1:]) % 5 < 3 for word in unseen) / len(unseen)


@pytest.mark.parametrize(("reworded", "winner"), [("Do 80 well.", "Do 80 well."), ("Shrug.", "Do 60 well.")])
def test_resampling_never_lowers_the_best_score(reworded, winner):
    before, after = (ape(engineer(reworded), WORDS, resamplings=n, **SIZES) for n in (0, 2))
    assert after.instruction == winner and after.board.score[0] >= before.board.score[0]
    assert after.board.set_index("instruction").source[reworded] == "reworded"


def test_scoring_by_log_probability():
    model = engineer(score=lambda text, reply: -1.0 if follows(text)[1] else -9.0)
    found = ape(model, WORDS, score="logprob", **SIZES)
    assert found.instruction == "Do 60 well." and -9 < found.board.score[0] < -1
    with pytest.raises(wb.SetupError, match="log-probability"):
        ape(unable := engineer(), WORDS, score="logprob", **SIZES)
    assert not unable.asked


def test_your_instruction_competes_and_its_braces_stay_text():
    model = engineer()
    found = ape(model, WORDS, instructions="Do 100 well to {input}.", **SIZES)
    assert (found.board.source[0], found.test_run.score) == ("yours", 1)
    assert found.comparison.a.score == 1 > found.comparison.b.score
    sent = " ".join(map(as_text, model.asked))
    assert "Do 100 well to {input}." in sent and "with {braces}." in sent


def test_a_spent_budget_gives_the_best_so_far_and_the_search_resumes():
    model, fresh = engineer(), engineer()
    with wb.budget(calls=30), pytest.warns(UserWarning, match="ended early"):
        early = ape(model, WORDS, **SIZES)
    assert len(model.asked) == 30 and early.test_run is None and "not measured" in early.summary
    assert ape(model, WORDS, **SIZES).board.equals(ape(fresh, WORDS, **SIZES).board)
    assert len(model.asked) == len(fresh.asked)


def test_stop_gives_the_best_so_far():
    stop, steps = threading.Event(), []
    with wb.job(stop):
        found = ape(
            engineer(),
            WORDS,
            on_board=lambda b: len(b) and stop.set(),
            progress=lambda *s: steps.append(s),
            **SIZES,
        )
    assert found.stopped and found.board["items"].tolist() == [5] * 4 and steps[0] == (1, 9)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WORDS.head(2), {}, "needs 3"),
        (WORDS, {"test": WORDS}, "outside the test"),
        (WORDS[["input"]], {}, "target"),
        (WORDS, {"items": 0}, "items"),
        (WORDS, {"proposal": "Guess."}, "shows the model nothing"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(table, options, message):
    with pytest.raises(wb.SetupError, match=message):
        ape(model := engineer(), table, **options)
    assert not model.asked


def test_a_model_that_proposes_nothing():
    with pytest.raises(wb.SetupError, match="no usable instruction"):
        ape(Scripted('"'), WORDS, **SIZES)
