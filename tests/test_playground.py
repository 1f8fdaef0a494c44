"""Editing, trying, running and stopping, through the controls as the browser would drive them."""

import threading

import pytest
from panels import TICKETS, WAIT, cells, held, previewed, router, run, try_it, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import widgets
from workbench.models import cache
from workbench.widgets.core import panel


def test_an_edit_is_run_saved_and_compared():
    playground = wb.Playground(TICKETS, router())
    first = run(playground)
    playground.editor.instruction.value = "Label the text carefully. The labels are: billing, bug."
    playground.editor.shots.value = 3
    second = run(playground)
    assert first.score < second.score == 1
    assert [version.name for version in playground.versions] == ["v1", "v2"]
    assert playground.history.compared.comparison.p_value == wb.compare(first, second).p_value
    assert "Saved v2. v2 is better than v1." in visible(playground.runner)
    assert "<ins> carefully</ins>" in playground.history.diff.value
    assert "<del>0</del> → <ins>3</ins>" in playground.history.diff.value
    assert len(playground.history.compared.flipped.rows) == first.counts["wrong"]


def test_it_opens_on_a_bundled_set_and_asks_the_model_nothing(monkeypatch):
    model = router()
    monkeypatch.setattr(wb, "default_model", lambda: model)
    playground = wb.Playground()
    assert "billing" in previewed(playground).text
    assert playground.task.value == "label" and not model.asked
    assert playground._repr_mimebundle_()["text/plain"].startswith("Playground: run this cell")


def test_the_preview_is_what_is_sent():
    model = router()
    playground = wb.Playground(TICKETS, model, shots=2, prompt=wb.Prompt("T: {input}\nL: {target}", "Go."))
    playground.editor.system.value = "You route."
    playground.trial.next.click()
    shown = previewed(playground)
    view = try_it(playground)
    assert model.asked == [shown.text] and shown.text.startswith("You route.\n\nGo.")
    assert f"2 shots · {len(shown.text.split())} tokens" in visible(playground.trial.pane)
    assert "88%" in view.value and "by scores" in view.value


def test_a_bad_template_shows_in_the_preview_until_it_is_mended(errors):
    playground = wb.Playground(TICKETS, router())
    playground.editor.template.value = "{inptu}"
    assert previewed(playground) is None
    assert "{inptu}" in visible(playground.trial.pane)
    assert run(playground) is None and "{inptu}" in playground.runner.notice.text
    assert "the fields here are: input" in errors.take()
    playground.editor.template.value = "{input}"
    assert previewed(playground) and not playground.trial.pane.notice.text


def test_stop_keeps_the_finished_rows_and_run_resumes():
    model, _, release = held(after=5)
    playground, reached = wb.Playground(TICKETS, model), threading.Event()
    playground.runner._progress.observe(lambda change: "5 of 30" in change.new and reached.set(), "value")
    playground.runner.start_button.click()
    playground.runner.start_button.click()
    assert reached.wait(WAIT)
    playground.runner.stop_button.click()
    playground.wait(WAIT)
    assert "Saved v1 with 5 of 30 items" in visible(playground.runner)
    assert "5 of 30 items" in playground.history.shown.label
    release.set()
    model.asked.clear()
    assert "unfinished" not in run(playground).counts and len(model.asked) == 25
    assert [version.finished for version in playground.versions] == [30]


def test_running_a_cell_again_stops_only_that_cells_old_panel(monkeypatch):
    model, waiting, _ = held(after=0)
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "first"))
    old = wb.Playground(TICKETS, model)
    old.runner.start()
    assert waiting.wait(WAIT)
    for origin in [("cell", "first"), ("other cell", "second")]:
        monkeypatch.setattr(panel, "_origin", lambda origin=origin: origin)
        wb.Playground(TICKETS, model)
    assert not old.runner.stop_button.disabled
    monkeypatch.setattr(panel, "_origin", lambda: ("cell", "third"))
    wb.Playground(TICKETS, model)
    old.wait(WAIT)
    assert "nothing was saved" in visible(old.runner) and not old.versions


def test_a_recorded_reply_says_so(monkeypatch):
    playground = wb.Playground(TICKETS, router())
    run(playground)
    lookup = cache.lookup
    monkeypatch.setattr(cache, "lookup", lambda key: (found := lookup(key)) and (found[0], "recording"))
    playground.items.value = 5
    run(playground)
    history = playground.history
    history.before.value, history.results.table.selected = 1, 0
    for view in (try_it(playground), history.results._score, history.results.detail, history.compared):
        assert "recorded" in visible(view).lower()
    assert "recorded" in history.shown.label and "recorded" in cells(history.listing)[0][-1]


@pytest.mark.parametrize("prepare", [lambda: 1 / 0, lambda: lambda: 1 / 0])
def test_a_bug_in_a_handler_or_a_job_is_shown(prepare, errors):
    runner = widgets.JobRunner("Go", prepare)
    runner.start_button.click()
    runner.wait(WAIT)
    assert "Unexpected ZeroDivisionError" in visible(runner) and "ZeroDivisionError" in errors.take()
    assert not runner.start_button.disabled


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"examples": TICKETS.head(0)}, "empty"),
        ({"examples": "tikets"}, "There are: reviews, tickets"),
        ({"examples": Scripted()}, "model=model"),
        ({"model": "gpt"}, "not a model"),
        ({"task": "labels"}, "Choose from label"),
        ({"items": 0}, "items=0"),
        ({"shots": -1}, "shots=-1"),
        ({"confirm": 25}, "confirm=25"),
    ],
)
def test_bad_arguments(options, said):
    with pytest.raises(ValueError, match=said):
        wb.Playground(**{"examples": TICKETS, "model": router()} | options)


def test_the_prompt_panel_streams():
    lesson = widgets.PromptPanel(Scripted("Tea is <b>hot"), "Q: {input}\nA:", ["one", "two"], TICKETS.head(3))
    drawn = []
    lesson.trial.view.observe(lambda change: drawn.append(change.new), "value")
    lesson.editor.shots.value = 1
    lesson.trial.input.value = "typed"
    assert previewed(lesson).shots == 1 and "Q: typed" in previewed(lesson).text
    assert try_it(lesson).answer.value == "Tea is <b>hot"
    assert ">T<" in drawn[0] and "&lt;b&gt;hot" in drawn[-1]


def test_the_prompt_panel_classifies_with_a_selector():
    demos = wb.selection.at_random(TICKETS, k=2)
    lesson = widgets.PromptPanel(router(), "{input}", TICKETS, demos, TICKETS.target.unique())
    assert previewed(lesson).shots == 2 and "billing ✓" in try_it(lesson).value
