"""Ratings, the judge, similarity, corrected targets and long tables."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from panels import TICKETS, cells, correct, downloaded, rate, router, run, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import widgets
from workbench.models import embeddings

ASKED = pd.DataFrame({"input": [f"question {n}" for n in range(8)]})


def test_a_judge_is_checked_against_ratings_that_outlive_the_kernel_and_the_rubric(monkeypatch):
    model, judge = Scripted("An answer"), Scripted(lambda text, _: "no" if "Be harsh" in text else "yes")
    playground = wb.Playground(ASKED, model, models=[judge], rubric="Be kind.")
    playground.judge_picker.choice.value = judge.name
    assert run(playground).score == 1 and "rate its answer" in visible(playground.history.results)
    for position, good in enumerate([True, False, False, True, True]):
        rate(playground, position, good)
    rate(playground, 4, True)
    assert "You rated 2 good and 2 bad. The judge agrees on 2 of 4" in visible(playground.history.results)
    assert "The judge said yes" in visible(playground.history.review)
    assert "Rubric: Be kind." in visible(playground.history.review)
    assert [row[3] for row in cells(playground.history.results.table)[:5]] == [
        "good",
        "bad",
        "bad",
        "good",
        "",
    ]

    later = wb.Playground(ASKED, model, models=[judge])
    later.history.restore_button.click()
    later.judge_picker.rubric.value += " Be harsh."
    assert run(later).score == 0 and len(model.asked) == 8
    assert "It passed 0 rated bad, and failed 2 rated good" in visible(later.history.results)
    assert "your rating" in downloaded(later, later.history.exports["CSV"], monkeypatch)
    page = downloaded(later, later.history.report_button, monkeypatch)
    assert "Be kind. Be harsh." in page and "The judge agrees on 2 of 4" in page
    later.history.code_button.click()
    exec(later.history.code.text, names := {"model": model, "judge_model": judge})
    assert names["run"].metric == later.versions[-1].run.metric


def test_without_targets_versions_are_compared_by_ratings():
    playground = wb.Playground(ASKED, Scripted(lambda text, _: "Long" if "more" in text else "Short"))
    for good, instruction in ((False, "Say less."), (True, "Say more.")):
        playground.editor.instruction.value = instruction
        run(playground)
        assert playground.history.compared.comparison is None and not any(playground.history.results.ratings)
        for position in range(7):
            rate(playground, position, good)
    playground.history.tabs.selected_index = 1
    compared = playground.history.compared
    assert (compared.comparison.outcome, compared.comparison.items) == ("better", 7)
    assert "by your ratings" in compared.notice.text


def test_similarity_to_the_target(monkeypatch, errors):
    vectors = {"Near": [0.6, 0.8], "Gold": [1, 0], "Other": [0, 1]}
    monkeypatch.setattr(
        embeddings.LocalEmbedder, "_embed", lambda _, texts: np.array([vectors[t] for t in texts])
    )
    playground = wb.Playground(ASKED.assign(target="Gold"), Scripted("Near"), task="similarity")
    assert run(playground).score == pytest.approx(0.6, abs=1e-3)
    assert cells(playground.history.results.table)[0][-1] == "0.60"
    correct(playground, 0, "Other")
    assert "Run again to score against it" in visible(playground.history)
    assert run(playground).results[0].score == pytest.approx(0.8, abs=1e-3)
    run(wb.Playground(ASKED, Scripted("Near"), task="similarity"))
    assert "Similarity needs reference answers" in errors.take()


def test_a_corrected_target_rescores_every_version_and_is_kept(home):
    model, source = router(), TICKETS.copy()
    playground = wb.Playground(source, model)
    first = run(playground)
    playground.editor.instruction.value = "Read carefully."
    run(playground)
    saved, asked = (home / "playground/0001/run.json").read_bytes(), len(model.asked)
    position = list(first.examples.target).index("billing")
    correct(playground, position, "bug")
    history = playground.history
    assert (
        history.results.run.counts == {"right": 29, "wrong": 1} and history.results.table.selected == position
    )
    history.tabs.selected_index = 1
    assert history.compared.comparison.items == 30
    assert history.compared.comparison.a.counts["right"] == first.counts["right"] + 1
    assert len(model.asked) == asked and source.equals(TICKETS)
    assert (home / "playground/0001/run.json").read_bytes() == saved

    later = wb.Playground(source[::-1], model, prompt=playground.editor.prompt)
    assert "1 target corrected" in visible(later) and later.examples.target[position] == "bug"
    assert run(later).counts["wrong"] == 1 and len(later.versions) == 3
    correct(later, position, "billing")
    assert later.history.results.run.score == 1 and later.examples.target[position] == "billing"
    later.history.shown.value = 2
    assert later.history.results.run.score == 1 and "corrected" not in visible(later._summary)


def test_a_correction_lapses_when_the_source_changes_and_must_suit_the_metric(errors):
    table = pd.DataFrame({"input": ["a"], "target": ["1"]})
    playground = wb.Playground(table, Scripted("3"))
    run(playground)
    correct(playground, 0, "many")
    assert "holds no number" in errors.take() and playground.examples.target[0] == "1"
    for target in "23":
        correct(playground, 0, target)
    assert playground.history.results.run.score == 1 and playground.examples.target[0] == "3"
    assert wb.Playground(table.assign(target="7"), Scripted("3")).examples.target[0] == "7"


def test_a_table_without_targets_can_be_given_some():
    playground = wb.Playground(ASKED, Scripted("Yes"))
    run(playground)
    correct(playground, 2, "yes")
    assert cells(playground.history.results.table)[2][1] == "yes"
    assert run(playground).counts == {"right": 1, "ok": 7}


@pytest.mark.parametrize("said", ["damaged", "newer workbench"])
def test_notes_that_cannot_be_read_are_named_and_left_alone(home, errors, said):
    playground, path = wb.Playground(TICKETS, router(), items=2), home / "playground/notes.sqlite"
    run(playground)
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    if said == "damaged":
        path.write_bytes(b"not a database " * 99)
    before = path.read_bytes()
    rate(playground, 0, True)
    later = wb.Playground(TICKETS, router(), items=3)
    assert said in later.notice.text and len(run(later)) == 3
    assert said in errors.take() and path.read_bytes() == before


def test_ten_thousand_rows_reach_the_browser_a_page_at_a_time():
    results, table = widgets.ResultsTable(), pd.DataFrame({"input": [f"row {n}." for n in range(10_000)]})
    results.show(wb.evaluate(lambda item: "x", table, workers=1, progress=False))
    results.table._handle_custom_msg({"page": 99}, [])
    assert (results.table.page, len(results.table.rows), cells(results.table)[-1][0]) == (
        49,
        200,
        "row 9999.",
    )
    results.rate([None] * 9999 + [True])
    assert cells(results.table)[-1][3] == "good"
    results.search.value = "row 777."
    assert [row["key"] for row in results.table.rows] == [777] and results.table.pages == 1
