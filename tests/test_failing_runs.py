"""Which failures withhold a verdict, which end a run, and how they show while it goes on."""

import sys
import threading
import time

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench._progress import reporting
from workbench.errors import Rejected
from workbench.models import Completion, scope

TABLE = pd.DataFrame({"input": [f"q{n}" for n in range(100)], "target": "yes"})


def raising(error, on=("q7",)):
    def reply(text, *_):
        if any(name in text.split() for name in on):
            raise error
        return "yes"

    return reply


def against_all_wrong(solver, table=TABLE):
    return wb.compare(wb.evaluate(lambda item: "no", table), wb.evaluate(solver, table))


@pytest.mark.parametrize(
    "solver",
    [
        wb.answer(Scripted(raising(Rejected("flagged"))), "{input}"),
        wb.answer(Scripted(raising(wb.PromptTooLong("flagged"))), "{input}"),
        wb.answer(Scripted(lambda text, _: text), "{input}", parse=raising(ValueError("flagged"))),
    ],
)
def test_a_lasting_failure_is_a_wrong_row_with_a_note(solver, tmp_path):
    comparison = against_all_wrong(solver)
    assert (comparison.outcome, comparison.b.whole().score) == ("better", 0.99)
    assert "flagged" in comparison.notes[-1]
    assert not wb.load_run(comparison.b.save(tmp_path / "run.json")).pending


class APITimeoutError(Exception):
    pass


@pytest.mark.parametrize(
    "error", [wb.ModelError("503"), ConnectionError(), TimeoutError(), APITimeoutError()]
)
def test_an_outage_withholds_the_verdict(error):
    comparison = against_all_wrong(lambda item: raising(error)(item["input"]))
    assert comparison.outcome == "withheld"
    with pytest.raises(wb.ModelError, match="1 of 100"):
        comparison.b.whole()


def test_a_metric_that_raises_fails_its_row_and_keeps_the_answer():
    run = wb.evaluate(lambda item: "yes", TABLE, lambda answer, row: 1 / (row["input"] != "q7"))
    assert (run.counts, run.pending) == ({"right": 99, "failed": 1}, {})
    assert run.rescore("exact").score == 1


def test_a_metric_that_always_raises_gives_no_score():
    run = wb.evaluate(lambda item: "yes", TABLE).rescore(lambda answer, row: row["typo"])
    assert run.summary.startswith("no score")
    with pytest.raises(wb.SetupError, match="KeyError: 'typo'"):
        wb.compare(run, run)


@pytest.mark.parametrize("workers", [1, 32])
@pytest.mark.parametrize("error", [Rejected("Kein Guthaben"), wb.ModelError("Kein Guthaben")])
def test_a_run_whose_first_calls_all_fail_ends_with_the_cause(error, workers):
    def reply(*_):
        time.sleep(0.02)
        raise error

    model, table = Scripted(reply), pd.DataFrame({"input": [f"q{n}" for n in range(1000)]})
    with pytest.raises(wb.SetupError, match="Kein Guthaben"):
        wb.evaluate(wb.answer(model, "{input}"), table, workers=workers)
    assert len(model.asked) <= 12 + 8 * (workers - 1)


def test_the_calls_under_way_are_stopped_too():
    def solver(item):
        while int(item["input"][1:]) >= 8:
            scope.current().check()
            time.sleep(0.005)
        raise ConnectionError("down")

    with pytest.raises(wb.SetupError, match="down"):
        wb.evaluate(solver, TABLE)


@pytest.mark.parametrize("workers", [1, 32])
def test_long_rows_at_the_top_do_not_end_the_run(workers):
    table = TABLE.assign(input=[f"q{n} " + "word " * 600 * (n < 20) for n in range(100)])
    run = wb.evaluate(wb.answer(Scripted("yes", context=600), "{input}"), table, workers=workers)
    assert run.counts == {"right": 80, "failed": 20}


def test_failures_that_outrun_the_first_reply_do_not_end_the_run():
    last = threading.Event()

    def solver(item):
        if item["input"] == "q0":
            return last.wait(20) and "yes"
        if item["input"] == "q98":
            last.set()
        raise ConnectionError

    assert wb.evaluate(solver, TABLE).counts == {"right": 1, "failed": 99}


def flaky():
    return wb.answer(Scripted(raising(wb.ModelError("HTTP 503"), on=("q1", "q3", "q9"))), "{input}")


def test_failures_are_told_as_they_happen_and_taken_back_at_the_end():
    told = []
    with wb.job(on_notice=told.append):
        wb.evaluate(flaky(), TABLE, workers=1)
    assert told == ["1 of 2 failed: HTTP 503", "2 of 4 failed: HTTP 503", "3 of 10 failed: HTTP 503", ""]


def test_without_a_bar_a_notice_is_printed_once(capsys):
    wb.evaluate(flaky(), TABLE, workers=1, progress=False)
    assert capsys.readouterr() == ("", "1 of 2 failed: HTTP 503\n")


@pytest.mark.parametrize(("terminal", "disable", "drawn"), [(1, "", 1), (0, "", 0), (1, "1", 0)])
def test_the_bar_shows_notices_but_only_on_a_terminal(terminal, disable, drawn, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("TQDM_DISABLE", disable)
    with reporting(True, 10) as report:
        time.sleep(1.1)  # the bar's delay
        scope.notice("Waiting")
        report(1, 10)
    out = capsys.readouterr().out
    assert ("Waiting" in out, bool(out)) == (drawn, drawn)


def test_cut_replies_get_a_note_that_names_the_limit():
    comparison = against_all_wrong(
        wb.answer(Scripted(lambda *_: Completion("At first", "length")), "{input}", max_tokens=32), TABLE[:9]
    )
    assert "Raise max_tokens=32. (9 of 9 items)" in comparison.b.notes[0]
    assert "max_tokens=32" in comparison.notes[0]


def test_a_search_for_instructions_takes_a_rejected_row_for_a_wrong_one():
    def reply(text, sampling):
        if not sampling.temperature and "q7" in text.split():
            raise Rejected("flagged")
        return "Say yes." if sampling.temperature else "yes"

    found = wb.search.ape(Scripted(reply), TABLE[:10], TABLE[10:20], subsets=1, samples=1)
    assert (found.stopped, found.board.score[0]) == (None, 0.9)


def replied(reply, targets):
    table = pd.DataFrame({"input": list(map(str, range(len(targets)))), "target": targets})
    return wb.evaluate(wb.answer(Scripted(reply), "Q: {input}\nA: {target}"), table)


def test_number_targets_are_scored_by_value_but_codes_are_not():
    run = replied("Twelve plus 30 equals 42.00.", [42, 7])
    assert (run.metric, run.score) == ("number", 0.5)
    assert replied("7", ["007", "120"]).score == 0


def test_a_comparison_says_where_replies_were_blank_or_only_too_wordy():
    announced, wordy, blank = (
        replied(reply, ["Paris"] * 8) for reply in ("Here it is:\n\nParis", "That must be Paris.", "")
    )
    assert (announced.score, wordy.score, announced.cautions) == (1, 0, [])
    assert "holds its target among other words" in str(wb.compare(announced, wordy).notes)
    assert "The reply was blank. (8 of 8 items)" in str(wb.compare(announced, blank).notes)
