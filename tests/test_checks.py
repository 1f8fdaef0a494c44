"""Built-in checks, and several metrics in one run."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import checks

TABLE = pd.DataFrame({"input": [f"Question {n}" for n in range(12)], "target": "Yes"})
METRICS = {"right": "f1", "short": checks.at_most(words=2), "no apology": checks.lacks("sorry")}


def run_of(reply, metrics=METRICS, table=TABLE, name=None):
    solver = wb.answer(Scripted(reply), "{input}\n{target}")
    return wb.evaluate(solver, table, metrics, name=name, progress=False)


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        (checks.contains("order {id}", "thanks"), "Thanks for ORDER 7", "Thanks", "lacks 'order 7'"),
        (checks.lacks("can't", "{blank}"), "We can", "We can\u2019t", 'has "can\'t"'),
        (checks.matches(r"^\d{3}$"), "123", "1234", "does not match"),
        (checks.is_json(), "[1]", "```json\n[1]\n```", "is not JSON"),
        (checks.is_json({"required": ["a"]}), {"a": 1}, '{"b": 1}', "'a' is a required"),
        (checks.at_most(words=2), "a  b", "a b c", "has 3 words"),
        (checks.at_most(lines=2, characters=9), "a\n\nb", "a\nb\nc", "has 3 lines"),
    ],
)
def test_a_check_says_why_an_answer_fails(check, good, bad, reason):
    passed, failed = (check(wb.Answer(value), {"id": 7, "blank": ""}) for value in (good, bad))
    assert (passed, passed.reason, failed) == (1, "", 0)
    assert failed.reason.startswith(reason)


@pytest.mark.parametrize(
    "make",
    [
        checks.contains,
        checks.at_most,
        lambda: checks.lacks(["a", "b"]),
        lambda: checks.matches("("),
        lambda: checks.at_most(words=0),
        lambda: checks.is_json({"type": "text"}),
        lambda: run_of("Yes", {}),
        lambda: run_of("Yes", {"right": "lable"}),
        lambda: run_of("Yes", [checks.lacks("a"), checks.lacks("b")]),
        lambda: run_of("Yes").under("shrot"),
    ],
)
def test_what_cannot_be_checked_is_refused(make):
    with pytest.raises(wb.SetupError):
        make()


@pytest.mark.parametrize("metric", [checks.contains("{order}"), wb.judge(Scripted(), "It names {order}.")])
def test_a_metric_that_names_no_column_is_refused_before_any_call(metric):
    model = Scripted("Yes")
    with pytest.raises(wb.SetupError, match=r"Row 1.*\{order\}.*Correct the name"):
        wb.evaluate(wb.answer(model, "{input}"), TABLE, {"named": metric})
    assert not model.asked


def test_one_call_serves_every_metric_and_the_first_is_the_score():
    run = run_of("Sorry, yes")
    assert run.scores.score.to_dict() == {"right": pytest.approx(2 / 3), "short": 1, "no apology": 0}
    assert (run.score, run.cost.calls) == (pytest.approx(2 / 3), 12)
    assert run.table["reason (no apology)"][0] == "has 'sorry'"
    assert run.under("short").summary.startswith("100.0%")


def test_checks_need_no_targets_and_can_be_added_later():
    run = run_of("Yes", None, TABLE[["input"]]).rescore({"short": METRICS["short"]})
    assert run.scores.score.to_dict() == {"short": 1}


def test_a_metric_of_your_own_may_give_a_reason_which_stays_text(tmp_path):
    run = run_of("Yes", {"<i>mine": lambda answer, row: (False, "<b>too curt"), "<u>": checks.lacks("y")})
    assert run.table.reason[0] == "<b>too curt"
    page = wb.report([run, run], tmp_path / "a.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;too curt" in page
    shown = page + run._repr_html_() + wb.compare(run, run)._repr_html_()
    assert not [tag for tag in ("<i>mine", "<b>too", "<u>") if tag in shown]


def test_a_comparison_has_each_metric_with_cost_and_time():
    pair = wb.compare(run_of("No"), run_of("Sorry, yes"))
    assert pair.scores.outcome.to_dict() == {"right": "better", "short": "cannot tell", "no apology": "worse"}
    assert "no apology: worse" in repr(pair)
    slow = replace(pair.b, results=tuple(replace(result, seconds=1.5) for result in pair.b.results))
    shown = wb.compare(pair.a, slow).to_html()
    assert all(words in shown for words in ("no apology", "12 calls", "1.5 s an item"))


def test_a_check_that_changed_under_its_name_is_not_compared():
    pair = wb.compare(run_of("No"), run_of("No", METRICS | {"short": checks.at_most(words=3)}))
    assert list(pair.others) == ["no apology"]
    assert any(note.startswith("Not compared by short") for note in pair.notes)


def test_a_metric_that_fails_spares_the_others():
    run = run_of("Yes", {"right": "exact", "broken": lambda answer, row: 1 / (row["input"] != "Question 3")})
    assert run.counts == {"right": 12}
    assert run.under("broken").counts == {"right": 11, "failed": 1}


def test_an_estimate_counts_a_judge_among_the_metrics():
    model = Scripted("Yes", lambda *_: -1)
    metrics = {"short": METRICS["short"], "good": wb.judge(model, explain=False)}
    assert wb.estimate(wb.answer(model, "{input}"), TABLE, metrics).calls == 24
    assert not model.asked


def test_a_saved_run_keeps_every_metric(tmp_path):
    run = run_of("Sorry, yes")
    for path in (run.save(tmp_path / "run.json"), Path(__file__).parent / "formats/run-4.json"):
        kept = wb.load_run(path)
        assert kept.scores.score.equals(run.scores.score)
        assert kept.table["reason (no apology)"][0] == "has 'sorry'"
        assert list(wb.compare(kept, run).others) == ["short", "no apology"]


@pytest.mark.parametrize("field", ["{id}", "{{id}}"])
def test_a_column_is_named_in_either_spelling_and_a_whole_number_has_no_point(field):
    answer, row = wb.Answer("Order 17 is late."), {"id": 17.0}
    assert (wb.checks.contains(field)(answer, row), wb.checks.lacks(field)(answer, row)) == (1, 0)


def test_a_check_that_was_not_called_is_refused_before_any_call():
    with pytest.raises(wb.SetupError, match="Call it"):
        wb.evaluate(
            wb.answer(model := Scripted(), "{input}"), pd.DataFrame({"input": ["a"]}), wb.checks.is_json
        )
    assert not model.asked
