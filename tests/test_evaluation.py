"""`evaluate`, its metrics and its runs."""

import math
import re
import signal
import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import _html
from workbench.evaluation import metrics
from workbench.models import Completion, scope

TEN = pd.DataFrame({"input": list("0123456789"), "target": "yes"})


def score_of(metric, value, target, **columns):
    table = pd.DataFrame([{"input": "x", "target": target, **columns}])
    run = wb.evaluate(lambda item: value, table, metric)
    return run.score if run.results[0].status == "ok" else run.results[0].status


@pytest.mark.parametrize(
    ("metric", "value", "target", "score"),
    [
        ("number", "So 48", "8", 0),
        ("number", "6", "-6", 0),
        ("number", "1.25", "125", 0),
        ("number", "123457", "123456", 0),
        ("number", r"3 boxes, so **\$1,250.00**!", "1250", 1),
        ("number", r"\boxed{12}", 12, 1),
        ("number", 1000.0, "$1,000", 1),
        ("number", np.int64(4), 4.0, 1),
        ("number", "No idea", "4", "unparsed"),
        ("number", math.nan, "4", "unparsed"),
        ("label", "Card  Lost", "card lost", 1),
        ("label", "not positive", "positive", 0),
        ("exact", "The Beatles!", "beatles", 1),
        ("exact", "A", "B", 0),
        ("exact", "A", "a", 1),
        ("exact", "1.25", "125", 0),
        ("exact", "6", "-6", 0),
        ("exact", 1000.0, "1,000", 1),
        ("exact", 4.0, "4 packs", 0),
        ("exact", None, "None", "unparsed"),
        ("f1", "red red fox", "red dog", 0.4),
        ("f1", "cat", "dog", 0),
        ("json", '```json\n{"A": 1.0, "b": ["X"], "c": 2}\n```', '{"a": 1, "b": ["x"]}', 2 / 3),
        ("json", {"a": 1}, '{"a": 1, "b": null}', 0.5),
        ("json", '{"a": 1', '{"a": 1}', "unparsed"),
    ],
)
def test_metrics(metric, value, target, score):
    assert score_of(metric, value, target) == score


@pytest.mark.parametrize("others", ["NYC", ["LA", "NYC"], np.array(["LA", "NYC"]), '["LA", "NYC"]'])
@pytest.mark.parametrize("metric", ["exact", "f1"])
def test_other_accepted_answers_count(metric, others):
    assert score_of(metric, "nyc", "New York", gold_answers=others) == 1


def test_any_callable_is_a_metric_and_must_give_a_number():
    @dataclass
    class Shorter:
        limit: int

        def __call__(self, answer, row):
            return np.less(len(answer.value + row["target"]), self.limit)

    assert score_of(Shorter(3), "a", "b") == 1
    with pytest.raises(wb.SetupError, match="metric gave None"):
        score_of(lambda answer, row: None, "a", "b")


def test_failed_calls_show_apart_and_a_rerun_pays_only_for_them():
    def busy(text, sampling):
        if text[0] in "89":
            raise wb.ModelError("HTTP 429")
        return "no" if text[0] in "67" else "yes"

    model = Scripted(busy, chat=False)
    run = wb.evaluate(wb.answer(model, "{input}"), TEN)
    assert run.counts == {"right": 6, "wrong": 2, "failed": 2} and run.score == 0.6
    assert "6 right, 2 wrong, 2 failed" in repr(run) and run.notes == ["Failed: HTTP 429 (2 of 10 items)"]
    model.reply = lambda *_: "yes"
    assert wb.evaluate(wb.answer(model, "{input}"), TEN).counts == {"right": 8, "wrong": 2}
    assert len(model.asked) == 12


def test_truncation_and_an_over_long_item_count_as_wrong():
    model = Scripted(lambda *_: Completion("yes", "length"), context=200)
    run = wb.evaluate(wb.answer(model, "{input}"), TEN[:2].assign(input=["x", "word " * 300]))
    assert run.counts == {"truncated": 1, "failed": 1} and run.score == 0
    assert "Shorten the input" in run.table.error[1]


def test_the_table_keeps_the_rows_their_order_and_their_columns():
    table = TEN.assign(score="mine").set_axis([7] * 10)
    run = wb.evaluate(lambda item: [item["input"]], table)
    assert run.table["answer"].tolist() == [[text] for text in TEN.input]
    assert run.table["score (data)"].tolist() == ["mine"] * 10 and list(run.table.index) == [7] * 10


def test_items_overlap_up_to_the_number_of_workers():
    five, seen = threading.Barrier(5, timeout=10), []
    run = wb.evaluate(
        lambda item: (five.wait(), threading.get_ident())[1],
        TEN,
        workers=5,
        progress=lambda *n: seen.append(n),
    )
    assert len(set(run.table.answer)) == 5 and seen[-1] == (10, 10)


def hanging_at_4(act):
    def solver(item):
        if item["input"] == "4":
            act()
            while True:
                scope.current().check()
                threading.Event().wait(0.005)
        return "yes"

    return solver


def interrupt():
    threading.Event().wait(0.05)
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def keyboard():
    """A test run in the background inherits a shell's order to ignore interrupts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_keeps_the_finished_rows(keyboard):
    run = wb.evaluate(hanging_at_4(interrupt), TEN, workers=1)
    assert (run.counts, run.score, run.stopped) == ({"right": 4, "unfinished": 6}, 1, "Interrupted.")


def test_a_second_interrupt_leaves_a_stuck_solver_behind(keyboard):
    release, waited_for = threading.Event(), []

    def stuck():
        interrupt()
        while not scope.current().stopped:
            release.wait(0.005)
        interrupt()
        release.wait(20)
        waited_for.append(True)

    run = wb.evaluate(hanging_at_4(stuck), TEN, workers=1)
    assert not waited_for
    release.set()
    assert run.counts == {"right": 4, "unfinished": 6}


def test_stop_keeps_the_finished_rows():
    stop = threading.Event()
    with wb.job(stop):
        run = wb.evaluate(hanging_at_4(stop.set), TEN, workers=1)
    assert (run.counts, run.stopped) == ({"right": 4, "unfinished": 6}, "Stopped.")


def test_a_server_that_dies_midway_leaves_the_finished_rows():
    def die():
        raise wb.SetupError("Cannot reach the server.")

    with pytest.warns(UserWarning, match="6 of 10 items are unfinished. Cannot reach"):
        assert wb.evaluate(hanging_at_4(die), TEN, workers=1).counts["right"] == 4


def test_a_bug_in_a_solver_is_shown_and_a_needed_download_is_raised():
    assert wb.evaluate(lambda item: item["target"], TEN).notes == [
        "Failed: KeyError: 'target' (10 of 10 items)"
    ]

    def ask():
        raise wb.DownloadNeeded("0.7 GB")

    with pytest.raises(wb.DownloadNeeded):
        wb.evaluate(hanging_at_4(ask), TEN)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"examples": TEN[:0]}, "empty"),
        ({"examples": TEN[["target"]]}, "No column 'input'.*It has: target.*read_examples"),
        ({"examples": TEN[["input"]], "metric": "exact"}, "No column 'target'"),
        ({"examples": "mine.csv"}, "read_examples"),
        ({"metric": "bleu"}, "'bleu'.*label, number"),
        ({"metric": "number"}, "'yes' holds no number"),
        ({"metric": "json"}, "'yes' is no JSON"),
        ({"workers": 0}, "workers=0"),
        ({"solver": wb.Prompt()}, "not a solver"),
        ({"examples": TEN.assign(topik="")}, r"\{topic\}.*input, topik"),
    ],
)
def test_bad_input_is_refused_before_anything_is_spent(change, said):
    model = Scripted()
    with pytest.raises(wb.SetupError, match=said):
        wb.evaluate(
            **{"solver": wb.answer(model, "{topic} {input}"), "examples": TEN.assign(topic="")} | change
        )
    assert not model.asked


def test_rows_without_a_target_are_answered_but_not_scored():
    assert repr(wb.evaluate(lambda item: "yes", TEN[["input"]])) == "Run(run: no score, 10 items; 10 ok)"
    run = wb.evaluate(lambda item: "yes", TEN[:3].assign(target=["yes", "", None]))
    assert run.score == 1 and run.notes == ["No target, so not scored. (2 of 3 items)"]


def test_rescoring_makes_no_call():
    model = Scripted("It is 4.", cache=False)
    run = wb.evaluate(wb.answer(model, "{input}"), TEN.assign(target="4"), "exact")
    again = run.rescore(metrics.number)
    assert (run.score, again.score, again.metric, len(model.asked)) == (0, 1, "number", 10)


def test_confusion_counts_targets_by_answers():
    table = pd.DataFrame(
        {"input": ["Cat", "dog", "dog", "", "fox"], "target": ["cat", "cat", "dog", "dog", "dog"]}
    )
    run = wb.evaluate(lambda item: item["input"] or None, table, "label")
    assert run.confusion().to_dict("index") == {
        "cat": {"cat": 1, "dog": 1, "(unparsed)": 0, "fox": 0},
        "dog": {"cat": 0, "dog": 1, "(unparsed)": 1, "fox": 1},
    }
    assert (
        sum(int(count) for cells in run.plot_confusion().data for count in cells.text)
        == run.confusion().sum().sum()
    )


def test_a_cell_of_a_table_keeps_its_lines():
    html = _html.table(["Program"], [["def one():\n    return 1"]])
    assert re.search(r"<td [^>]*white-space:pre-wrap[^>]*>def one\(\):\n    return 1</td>", html)


def test_text_never_becomes_markup():
    text = r"<img src=x onerror=alert(1)> $3 and $5 \(x\)"
    solver = wb.answer(Scripted(text), wb.Prompt("{input}", text))
    table = pd.DataFrame({"input": [text], "target": [text]})
    run, other = wb.evaluate(solver, table, name=text), wb.evaluate(lambda item: "no", table)
    made = solver(text)
    for view in (
        solver.preview(text),
        made,
        made.calls[0],
        run,
        wb.compare(run, other),
        wb.compare([run, other]),
    ):
        html = view._repr_html_()
        assert "&lt;img" in html and "<img" not in html and "$3" not in html and r"\(" not in html
