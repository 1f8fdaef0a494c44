"""The Playground says the same everywhere, and names what lowered a score."""

import json

import pandas as pd
import pytest
from panels import TICKETS, WAIT, cells, correct, downloaded, pasted, rate, router, run, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.models import Completion

ARTICLES = pd.DataFrame({"input": [f"article {n}" for n in range(8)]})
SUMS = pd.DataFrame({"input": [f"twice {n}" for n in range(12)], "target": [str(2 * n) for n in range(12)]})


def flaky():
    """A model that fails on crashes for as long as the list holds a cause."""
    causes = ["HTTP 503: overloaded"]

    def reply(text, _):
        if causes and "crash" in text:
            raise wb.ModelError(causes[0])
        return "bug" if "crash" in text else "billing"

    return Scripted(reply), causes


def test_a_rerun_completes_the_version_that_had_failures():
    model, causes = flaky()
    playground = wb.Playground(TICKETS, model)
    run(playground)
    causes.clear()
    assert run(playground).score == 1
    assert [version.score for version in playground.versions] == ["100.0%"]
    assert "Completed v1." in visible(playground.runner)
    assert "failed" not in visible(playground.history) + playground.history.shown.label


def test_a_version_with_failures_is_no_rival_and_is_completed_later():
    model, causes = flaky()
    playground = wb.Playground(TICKETS, model, prompt="A: {input}")
    run(playground)
    causes.clear()
    playground.editor.template.value = "B: {input}"
    run(playground)
    assert playground.history.before.value is None
    playground.history.before.value = 1
    assert "No verdict yet" in visible(playground.history.compared)
    run(later := wb.Playground(TICKETS, model, prompt="A: {input}"))
    assert [version.complete for version in later.versions] == [True, True]


def test_a_worse_try_replaces_nothing():
    failing = {"ticket 18 "}

    def reply(text, _):
        if any(word in text for word in failing):
            raise wb.ModelError("Down.")
        return "bug"

    playground = wb.Playground(TICKETS, Scripted(reply, cache=False))
    run(playground)
    failing.add("ticket 29 ")
    run(playground)
    assert [version.troubles.failed for version in playground.versions] == [1, 2]


def test_a_lasting_failure_is_marked_and_leaves_the_version_complete():
    def reply(text, _):
        if "ticket 18 " in text:
            raise wb.PromptTooLong("Far too long.")
        return "bug"

    playground = wb.Playground(TICKETS, Scripted(reply))
    run(playground)
    assert playground.versions[0].complete
    assert "(1 failed)" in playground.history.shown.label
    assert "Run again" not in visible(playground.runner)


def test_failures_are_marked_wherever_the_score_shows(monkeypatch):
    playground = wb.Playground(TICKETS, flaky()[0])
    failed, history = run(playground).counts["failed"], playground.history
    assert f"({failed} failed)" in history.shown.label
    assert f"({failed} failed) HTTP 503" in cells(history.listing)[0][-1]
    assert f"{failed} items failed: HTTP 503" in visible(history.results)
    assert "HTTP 503" in downloaded(playground, history.report_button, monkeypatch)
    history.tabs.selected_index = 3
    playground.grid.runner.start()
    playground.wait(WAIT)
    assert f"{failed} items failed: HTTP 503" in playground.grid.matrix.value


def test_the_failures_of_a_version_in_format_2_are_marked_too(home):
    failed = run(wb.Playground(TICKETS, flaky()[0])).counts["failed"]
    path = home / "playground/0001/version.json"
    stored = json.loads(path.read_text())
    older = {name: value for name, value in stored.items() if name not in ("data_key", "scored", "troubles")}
    path.write_text(json.dumps(older | {"format": 2}))
    assert f"({failed} failed)" in wb.Playground(TICKETS, router()).history.shown.label


@pytest.mark.parametrize(("table", "task"), [(ARTICLES.assign(target="In short"), "f1"), (SUMS, "number")])
def test_cut_replies_are_named_with_the_field_to_raise(table, task):
    model = Scripted(lambda text, _: Completion("In short 4", "length" if "fully" in text else "stop"))
    playground = wb.Playground(table, model, task=task)
    run(playground)
    playground.editor.instruction.value = "Answer fully."
    run(playground)
    history = playground.history
    for place in (playground.runner, history.results, history.tabs.children[1]):
        assert "Raise “Reply tokens”" in visible(place)
    assert "cut short" in history.shown.label


@pytest.mark.parametrize("shots", [0, 2])
def test_copied_code_gives_the_screens_figure_after_a_correction(shots):
    playground = wb.Playground(TICKETS, model := router(), shots=shots)
    saved = run(playground)
    correct(playground, list(saved.examples.target).index("billing"), "bug")
    assert playground.history.results.run.score > saved.score
    assert pasted(playground, model=model).score == playground.history.results.run.score
    assert "as saved" in playground.history.shown.label


def rated_twice():
    """A playground in which v2 is rated better than v1."""
    playground = wb.Playground(ARTICLES, Scripted(lambda text, _: "Long" if "more" in text else "Short"))
    for good, instruction in ((False, "Say less."), (True, "Say more.")):
        playground.editor.instruction.value = instruction
        run(playground)
        for position in range(7):
            rate(playground, position, good)
    playground.history.tabs.selected_index = 1
    return playground


def test_reports_and_the_grid_give_the_verdict_of_the_ratings(monkeypatch):
    playground = rated_twice()
    assert "v2 is better than v1." in downloaded(playground, playground.history.pair_button, monkeypatch)
    playground.history.tabs.selected_index = 3
    playground.grid.prompts.value = ["v1", "v2"]
    playground.grid.runner.start()
    playground.wait(WAIT)
    assert ">better<" in playground.grid.matrix.value
    assert "is better than A" in downloaded(playground, playground.grid.report_button, monkeypatch)


@pytest.mark.parametrize("typed", [1, 3])
def test_ratings_stand_against_a_few_typed_targets(typed):
    playground = rated_twice()
    for position in range(typed):
        correct(playground, position, "What it should say")
    for instruction in ("Say less.", "Say more."):
        playground.editor.instruction.value = instruction
        run(playground)
    assert "v4 is better than v3." in visible(playground.runner)
    assert '<div class="wb-figure">100.0%' in visible(playground.history.results)
    assert f"on {typed} target" in playground.history.shown.label


def test_restoring_a_version_says_that_its_judge_is_not_set_up():
    model, judge = Scripted("An answer"), Scripted("yes", name="strict")
    first = wb.Playground(ARTICLES, model, models=[judge], rubric="Be kind.")
    first.judge_picker.choice.value = judge.name
    run(first)
    for models, warned in (([], True), ([judge], False)):
        later = wb.Playground(ARTICLES, model, models=models)
        later.history.restore_button.click()
        assert ("Its judge, strict, is not set up here" in later.history.notice.text) == warned
