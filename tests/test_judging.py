"""A model as judge, its agreement with a person, and the HTML report."""

import re
from html.parser import HTMLParser

import pandas as pd
import pytest
from panels import TICKETS
from scripted import Scripted
from sklearn.metrics import cohen_kappa_score

import workbench as wb
from workbench.evaluation import report

ASKED = pd.DataFrame({"input": ["one", "two", "three", "four"]})
MARKUP = "<img src=x onerror=alert(1)> </td> {input} $3"


def shouter():
    return Scripted(lambda text, _: "Yes." if re.search(r"judge: [A-Z]+\n", text) else "No.")


def answers(metric=None):
    return wb.evaluate(lambda item: item["input"].upper() if "o" in item["input"] else "x", ASKED, metric)


def test_a_judge_scores_a_table_without_targets():
    run = answers(wb.judge(shouter(), "It shouts."))
    assert [result.score for result in run.results] == [1, 1, 0, 1]
    with pytest.raises(wb.SetupError, match="was scored by judged by"):
        wb.compare(run, run.rescore(wb.judge(shouter(), "It whispers.")))


def test_the_judge_reads_the_context_the_reference_and_the_rubrics_columns():
    row = {"input": "Who?", "target": "Ann", "context": "Ann did.", "tone": "dry"}
    sent = wb.judge(shouter(), "It is {tone}.").verdict(MARKUP, row).calls[0].prompt_text
    for part in ("Rubric: It is dry.", "Context: Ann did.", "Reference answer: Ann", MARKUP):
        assert part in sent
    assert "Reference" not in wb.judge(shouter()).verdict("A", "Who?").calls[0].prompt_text


def test_a_judge_that_fails_or_rambles_loses_no_answer():
    def broken(text, sampling):
        raise wb.ModelError("HTTP 500")

    run = answers(wb.judge(Scripted(broken)))
    assert run.counts == {"failed": 4} and "metric's own call failed. HTTP 500" in run.notes[0]
    with pytest.raises(wb.ModelError, match="HTTP 500"):
        run.whole()
    again = run.rescore(wb.judge(shouter()))
    assert again.score == 0.75 and not again.notes
    assert answers(wb.judge(Scripted("Hard to say"))).counts == {"unparsed": 4}


def test_agreement_matches_scikit_learn():
    run = answers(wb.judge(shouter()))
    found = wb.agreement(run, [True, False, False, None])
    assert (found.items, found.too_lenient, found.too_strict) == (3, 1, 0)
    assert found.kappa == pytest.approx(cohen_kappa_score([1, 1, 0], [1, 0, 0]))
    assert "agrees on 2 of 3" in str(found) and "Rate at least 20" in str(found)
    assert wb.agreement(run, pd.Series([1, 1, 0, None])).share == 1
    assert "No answer has both" in str(wb.agreement(run, [None] * 4))


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: wb.judge("gpt"), "must be a model"),
        (lambda: wb.judge(shouter(), " "), "Say in a sentence"),
        (lambda: answers(wb.judge(shouter(), "As {inptu} asks.")), "{inptu}"),
        (lambda: wb.agreement(answers(lambda *_: 1), [True]), "1 ratings for 4 rows"),
        (lambda: wb.agreement(answers(lambda *_: 1), ["good"] * 4), "not a rating"),
        (lambda: wb.agreement(answers(lambda *_: 0.5), [True] * 4), "0 or 1"),
        (lambda: wb.report(answers(), "a.pdf"), "End the name with .html"),
        (lambda: wb.report([], "a.html"), "from 1 to 12 runs"),
        (lambda: wb.report(answers(), "a.html", about={"x": {}}), "the runs are: run"),
    ],
)
def test_bad_arguments(call, said):
    with pytest.raises(wb.SetupError, match=said):
        call()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.names |= {tag, *dict(attrs)}

    def handle_data(self, data):
        self.text += data


def test_a_report_gives_the_verdict_and_keeps_text_as_text(tmp_path):
    table = TICKETS.assign(
        input=pd.Series([text + MARKUP + "\ud83d" for text in TICKETS.input], dtype=object)
    )
    poor = wb.evaluate(wb.answer(Scripted(MARKUP), "{input}"), table)
    good = wb.evaluate(lambda item: "bug" if "crash" in item["input"] else "billing", table[::-1])
    runs = {MARKUP: poor, "good": good}
    page = Page(wb.report(runs, tmp_path / "r.html", title=MARKUP, about={"good": {MARKUP: MARKUP}}))
    assert not page.names & {"img", "script", "link", "src", "href", "onerror"}
    assert wb.compare(runs)[0].summary in page.text and f"good is better than {MARKUP}." in page.text
    assert f"ticket 0 about a refund{MARKUP}?billing{MARKUP}wrongbillingright" in page.text


def test_a_report_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_ROWS", 3)
    text = Page(wb.report([answers(), answers()], tmp_path / "r.html")).text
    assert "first 3 of 4 items" in text and "FOUR" not in text and "not tested against each other" in text
