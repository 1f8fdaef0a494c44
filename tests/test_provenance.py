"""What a run says of its replies' time and age, and a comparison of the models behind them."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb

TABLE = pd.DataFrame({"input": list("abcd"), "target": "yes"})
FORMATS = Path(__file__).parent / "formats"
MONDAY, FRIDAY = "2026-01-05T09:00:00+00:00", "2026-01-09T09:00:00+00:00"


def served(template, **facts):
    """A run of a server's model, whose calls have these `facts`."""
    run = wb.evaluate(wb.answer(Scripted("yes", name="m", cache=False), template), TABLE)
    facts = {"details": {"system_fingerprint": None}, "made": FRIDAY, "version": None} | facts
    answers = (replace(answer, calls=(replace(answer.calls[0], **facts),)) for answer in run.answers)
    results = (replace(result, answer=answer) for result, answer in zip(run.results, answers, strict=True))
    return replace(run, results=tuple(results))


def test_a_rows_time_is_that_of_its_calls_and_the_same_from_the_cache():
    solver = wb.answer(Scripted("yes"), "{input}")
    first, again = wb.evaluate(solver, TABLE), wb.evaluate(solver, TABLE)
    assert [row.seconds for row in again.results] == [answer.calls[0].seconds for answer in first.answers]


def test_a_run_says_how_many_replies_were_stored_and_since_when():
    solver = wb.answer(Scripted("yes"), "{input}")
    assert not wb.evaluate(solver, TABLE[:3]).notes
    [note] = wb.evaluate(solver, TABLE).notes
    assert re.fullmatch(r"3 of 4 replies were stored, the oldest made on \d{4}-.* UTC\.", note)


def test_recorded_replies_get_no_such_note():
    assert served("{input}", source="recording").notes == ["Recorded replies. (4 of 4 items)"]


@pytest.mark.parametrize(
    ("a", "b", "doubted"),
    [
        ({"version": "m-1"}, {"version": "m-2"}, True),
        ({"source": "cache", "made": MONDAY}, {}, True),
        ({"source": "cache", "made": MONDAY, "version": "m"}, {"version": "m"}, True),
        ({"source": "cache", "made": MONDAY}, {"source": "cache"}, True),
        ({"source": "cache"}, {"source": "cache"}, False),
        ({"source": "cache", "made": MONDAY, "version": "m-1"}, {"version": "m-1"}, False),
        ({"source": "cache", "made": MONDAY}, {"model": "other"}, False),
        ({"source": "recording", "made": None}, {}, False),
        ({}, {}, False),
    ],
)
def test_a_comparison_says_when_the_models_may_differ(a, b, doubted):
    comparison = wb.compare(served("{input}", **a), served("Q: {input}", **b))
    assert ("The models may differ" in repr(comparison)) == doubted


def test_format_3_still_opens():
    run = wb.load_run(FORMATS / "run-3.json")
    assert (run.fields, run.items, run.pending) == (("input", "claim"), 3, {})
    assert run.answers[0].calls[0].made.startswith("2026")


def test_a_run_of_an_older_format_compares_with_its_rescored_self():
    run = wb.load_run(FORMATS / "run-2.json").rescore("exact")
    assert wb.compare(run, run).difference == 0
