"""A production prompt, checks, and the recipe of a version."""

import json
import shutil
from pathlib import Path

import pytest
from panels import (
    TICKETS,
    WAIT,
    add_check,
    cells,
    correct,
    downloaded,
    pasted,
    previewed,
    rate,
    router,
    run,
    try_it,
    upload,
    visible,
)
from panels import errors as errors
from playground_jobs import FEEDBACK, MESSAGES, QUESTIONS, RECORDS, clerk, extractor, tagger
from scripted import Scripted

import workbench as wb
from workbench import widgets


def paste(playground, messages):
    playground.messages.open_button.click()
    playground.messages.pasted.value = messages if isinstance(messages, str) else json.dumps(messages)
    playground.messages.use_button.click()


def in_the_shop(model):
    playground = wb.Playground(TICKETS, model)
    upload(playground, "q.csv", QUESTIONS.to_csv(index=False).encode())
    playground.data_picker.target.label = "(no target)"
    paste(playground, MESSAGES)
    return playground


def test_pasted_messages_are_sent_saved_and_copied_as_they_came(errors):
    playground = in_the_shop(model := clerk())
    messages = [*MESSAGES, {"role": "assistant", "content": "Well,"}]
    paste(playground, messages)
    assert "2 fixed turns, and the start of the reply" in visible(playground.editor)
    playground.trial.input.value = "Typed?"
    assert "Typed?" in previewed(playground).text
    assert try_it(playground).answer.status == "ok"
    done = run(playground)
    row = done.examples.iloc[0]
    filled = json.dumps(messages).replace("{{tone}}", row.tone).replace("{{question}}", row.input)
    assert list(done.answers[0].calls[0].prompt) == json.loads(filled)
    assert len(done) == 12
    assert pasted(playground, model=model).answers[0].calls[0].prompt == done.answers[0].calls[0].prompt
    later = wb.Playground(TICKETS, model)
    later.history.shown.value = 1
    later.history.restore_button.click()
    later.messages.copy_button.click()
    assert json.loads(later.messages.current.text) == messages
    later.wait(WAIT)
    assert "{{tone}}" in errors.take()  # the tickets have no such column


def test_a_prompt_may_call_the_input_by_its_own_name_in_shots_and_corrections():
    playground = wb.Playground(
        TICKETS.set_axis(["message", "label"], axis=1), model := Scripted("bug"), shots=2
    )
    paste(playground, [{"role": "user", "content": "Route: {{message}}"}])
    first = run(playground)
    correct(playground, list(first.examples.target).index("billing"), "bug")
    assert run(playground).counts["right"] == first.counts["right"] + 1
    assert pasted(playground, model=model).counts == playground.history.results.run.counts


@pytest.mark.parametrize(
    ("messages", "said"),
    [("Be brief.", "Cannot read"), ([{"role": "bot", "content": "{{input}}"}], "Message 1 of the prompt")],
)
def test_bad_messages_leave_the_editor_and_the_paste_alone(messages, said, errors):
    playground = wb.Playground(TICKETS, router())
    before = playground.editor.prompt
    paste(playground, messages)
    assert f"“Paste chat messages”: {said}" in errors.take()
    assert playground.editor.prompt == before
    assert playground.messages.pasted.value


def test_a_field_that_no_column_fills_is_named_before_any_call(errors):
    playground = wb.Playground(TICKETS, model := router())
    paste(playground, [{"role": "user", "content": "{{input}} {{tone}}"}])
    assert "no column fills {{tone}}. The data has: input, target." in playground.messages.notice.text
    assert (run(playground), model.asked) == (None, [])
    errors.take()


def test_without_targets_the_verdict_is_on_all_checks(monkeypatch):
    playground = in_the_shop(model := clerk())
    run(playground)
    add_check(playground, "lacks", "sorry")
    add_check(playground, "words", "5")
    assert run(playground).score == 0
    history = playground.history
    history.results.table.selected = 0
    assert "✗ at most 5 words: has 14 words" in history.results.faults.value
    assert cells(history.results.table)[0][3] == "lacks “sorry”, at most 5 words"
    playground.editor.system.value += " Be brief."
    done = run(playground)
    assert "v3 is better than v2." in visible(playground.runner)
    history.before.value = 1  # which ran before there were checks
    assert list(history.compared.comparison.scores.outcome) == ["better"] * 3
    assert "v3 is better than v1." in downloaded(playground, history.pair_button, monkeypatch)
    assert pasted(playground, model=model).scores.equals(done.scores)
    correct(playground, 0, "A typed target")
    assert (history.results.run.items, run(playground).items) == (12, 12)


def test_checks_stand_beside_the_score_in_results_compare_and_the_grid():
    playground = wb.Playground(TICKETS, model := router())
    first = run(playground)
    add_check(playground, "characters", "3")
    playground.editor.instruction.value = "Read carefully."
    done, history = run(playground), playground.history
    assert list(history.compared.comparison.scores.outcome) == ["better", "worse", "worse"]
    assert "<del>none</del> → <ins>at most 3 characters</ins>" in history.diff.value
    history.results.only.value = "fails a check"
    assert len(history.results.table.rows) == first.counts["wrong"]
    correct(playground, list(done.examples.target).index("billing"), "bug")
    assert pasted(playground, model=model).scores.equals(history.results.run.scores)
    rate(playground, 0, True)
    history.tabs.selected_index = 3
    playground.grid.prompts.value = ["v1", "v2"]
    playground.grid.runner.start()
    playground.wait(WAIT)
    assert "at most 3 characters: 100.0%" in playground.grid.matrix.value
    playground.checks.added.children[0].click()
    assert playground.checks.fold.titles == ("Checks: none",)
    history.restore_button.click()
    assert playground._settings().checks == playground.versions[1].settings.checks


@pytest.mark.parametrize(
    ("kind", "text", "said"),
    [
        ("matches", "(", "no regular expression"),
        ("words", "many", "no number of words"),
        ("lacks", "", "Fill"),
    ],
)
def test_a_bad_check_is_refused_and_its_text_stays(kind, text, said, errors):
    playground = wb.Playground(TICKETS, router())
    add_check(playground, kind, text)
    assert said in errors.take()
    assert "“Text or number”" in playground.checks.notice.text
    assert (playground.checks.checks, playground.checks.text.value) == ((), text)


def test_a_check_on_a_missing_column_is_named_before_any_call(errors):
    playground = wb.Playground(TICKETS, model := router())
    add_check(playground, "contains", "order {id}")
    assert (run(playground), model.asked) == (None, [])
    assert "contains “order {id}” names a column that your table lacks" in errors.take()


def test_a_version_of_format_4_opens_whole():
    version = widgets.load_version(Path(__file__).parent / "formats/playground-4/0002")
    assert (version.settings.threshold, version.settings.prompt.turns[0]) == (0.5, ("user", "Hello"))
    assert version.run.titles[1:] == ["all checks pass", *(check.title for check in version.settings.checks)]
    assert len(version.confirmation) == 10


def recipe_of(playground, model, path, monkeypatch):
    monkeypatch.setattr(playground.history.download, "offer", lambda _, content: path.write_bytes(content))
    playground.history.recipe_button.click()
    playground.wait(WAIT)
    return wb.load_recipe(path, model)


@pytest.mark.parametrize(
    ("table", "model", "shots"), [(TICKETS, router, 2), (RECORDS, extractor, 0), (FEEDBACK, tagger, 3)]
)
def test_the_recipe_of_a_version_makes_its_calls(table, model, shots, tmp_path, monkeypatch):
    playground = wb.Playground(table, model := model(), shots=shots, items=4, confirm=0)
    done = run(playground)
    playground.editor.instruction.value = "Edited since."
    answer = recipe_of(playground, model, tmp_path / "r.json", monkeypatch).solver(done.examples.input[0])
    assert (answer.value, answer.calls[0].prompt) == (done.answers[0].value, done.answers[0].calls[0].prompt)


def test_an_old_version_gives_a_recipe_once_its_model_is_set_up(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parent / "formats/playground-2", tmp_path / "kept")
    stranger = wb.Playground(TICKETS, Scripted(), folder=folder)
    stranger.history.recipe_button.click()
    assert "Set it up in the Model menu" in visible(stranger.history)
    model = router(name=stranger.versions[0].model)
    recipe = recipe_of(wb.Playground(TICKETS, model, folder=folder), model, tmp_path / "r.json", monkeypatch)
    assert len(recipe.pool) == stranger.versions[0].settings.shots
