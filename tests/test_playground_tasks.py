"""Extraction, tags, options, thresholds and tables of several columns, in the Playground."""

import json

import pandas as pd
import pytest
from panels import TICKETS, WAIT, cells, correct, pasted, previewed, router, run, upload, visible
from panels import errors as errors
from playground_jobs import BOOKINGS, FEEDBACK, RECORDS, extractor, tagger
from scripted import Scripted

import workbench as wb
from workbench.widgets.core.data_picker import SEVERAL


def carefully(playground):
    playground.editor.instruction.value = "Read carefully."
    return run(playground)


def test_extraction_is_scored_and_compared_by_field():
    playground = wb.Playground(RECORDS, model := extractor(), shots=1)
    assert json.loads(playground.task_picker.schema.value)["properties"]["guests"] == {"type": "number"}
    first, results = run(playground), playground.history.results
    results.breakdown.by.label = "field"
    assert visible(results.breakdown).index(">town<") < visible(results.breakdown).index(">guests<")
    results.table.selected = list(first.table.score).index(0.5)
    assert all(f">{text}<" in results.faults.value for text in ("town", "Leeds", "wrong", "guests", "right"))
    assert carefully(playground).score == pasted(playground, model=model).score == 1
    pair = playground.history.pair
    assert cells(pair.compared.flipped)[0][2].startswith('{"town": "Leeds"')
    pair.breakdown.by.label = "field"
    assert [visible(pair.breakdown).count(f">{word}<") for word in ("better", "cannot tell")] == [1, 1]


def test_an_edited_schema_is_sent_saved_and_kept_until_it_is_drafted_again():
    playground = wb.Playground(RECORDS, extractor(), items=3)
    picker = playground.task_picker
    draft = picker.schema.value
    run(playground)
    picker.schema.value = edited = draft.replace('"string"', '"string", "description": "As on a <map>"')
    assert "As on a <map>" in previewed(playground).text
    run(playground)
    assert "&lt;map&gt;" in playground.history.diff.value
    playground.task.value = "exact"
    playground.task.value = "extract"
    assert picker.schema.value == edited
    picker.draft_button.click()
    assert picker.schema.value == draft
    playground.history.restore_button.click()
    assert playground._settings() == playground.versions[1].settings


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ('{"type": "object"', "The schema is not JSON"),
        ('{"type": "record"}', "The schema is not a valid JSON Schema"),
        ('{"properties": {"town": {"type": "number"}}}', "The target does not fit the schema"),
    ],
)
def test_a_bad_schema_is_named_before_any_call(schema, said, errors):
    playground = wb.Playground(RECORDS, model := extractor())
    playground.task_picker.schema.value = schema
    assert run(playground) is None
    assert said in playground.runner.notice.text
    assert (model.asked, playground.task_picker.schema.value) == ([], schema)
    errors.take()


def test_tune_gets_the_edited_schema():
    playground = wb.Playground(RECORDS, extractor())
    playground.task_picker.schema.value = '{"type": "object"}'
    assert playground.tuner._source()[3]["schema"] == {"type": "object"}


def test_several_target_columns_become_a_record():
    playground = wb.Playground(TICKETS, extractor(guests=str))
    upload(playground, "b.csv", BOOKINGS.to_csv(index=False).encode())
    picker = playground.data_picker
    picker.target.value = SEVERAL
    assert "Under “Target columns”" in picker.notice.text
    picker.targets.value = ["town", "guests"]
    assert (carefully(playground).metric, playground.history.results.run.score) == ("fields", 1)


def test_rows_without_tags_are_run_shown_and_scored_like_any_other():
    playground = wb.Playground(FEEDBACK[6:], model := tagger(), demos=FEEDBACK[:6], items=20, shots=6)
    assert "without a target" not in visible(playground._summary)
    assert '{"tags": []}' in previewed(playground).text
    first = run(playground)
    assert set(first.table.score[first.examples.target == "[]"]) == {0}
    playground.history.results.breakdown.by.label = "tag"
    assert all(
        f">{tag}<" in visible(playground.history.results.breakdown) for tag in ("late", "rude", "cold")
    )
    assert carefully(playground).score == pasted(playground, model=model).score == 1
    assert playground.history.compared.comparison.outcome == "better"


def test_tags_are_corrected_as_text_and_may_be_none(errors):
    playground = wb.Playground(FEEDBACK, tagger())
    position = list(run(playground).examples.target).index("late")
    correct(playground, position, "late, ruud")
    assert "'ruud' is not a tag" in errors.take()
    assert playground.history.review.label.layout.display == "none"
    for target, score in (("late, rude", 2 / 3), ("", 0)):
        correct(playground, position, target)
        assert playground.history.results.run.results[position].score == pytest.approx(score)
    assert run(playground).results[position].score == 0


def test_typed_tags_do_not_make_the_other_rows_tagless():
    playground = wb.Playground(FEEDBACK[["input"]], tagger(), task="tags", labels=["late"])
    assert run(playground).metric is None
    correct(playground, 0, "late")
    assert (run(playground).items, playground.history.results.run.score) == (1, 1)


def test_each_row_has_its_own_options():
    table = pd.DataFrame(
        {"input": "Which is even?", "choices": f"{2 * n}|{2 * n + 1}", "target": str(2 * n)} for n in range(6)
    )
    model = Scripted(score=lambda text, option: -1.0 - int(option) % 2)
    playground = wb.Playground(table, model)
    done = run(playground)
    assert (playground.task.value, done.items, done.score) == ("choice", 6, 1)
    assert pasted(playground, model=model).score == 1
    playground.history.results.table.selected = 0
    assert "|".join(playground.history.review.label.options) == done.examples.choices[0]
    assert wb.Playground(table.assign(target=["A", "B"] * 3), model).task.value == "label"


def test_the_column_of_options_can_be_chosen(errors):
    table = pd.DataFrame({"input": ["a", "b"], "menu": ["x|y", "x|z"], "target": "x"})
    playground = wb.Playground(table, Scripted("x"), task="choice")
    assert run(playground) is None
    playground.task_picker.options.value = "menu"
    assert run(playground).score == 1
    assert "Under “Options column”" in errors.take()


def test_a_click_on_the_coverage_plot_sets_the_threshold():
    def score(text, label):  # sure of crashes, and wrong about the rest
        return -1.0 if label.strip() == "bug" else -5.0 if "crash" in text else -1.2

    playground = wb.Playground(TICKETS, Scripted(score=score))
    wrong, results = run(playground).counts["wrong"], playground.history.results
    results.coverage.wanted.value = True
    results.coverage.plot.clicked = max(results.coverage.plot.figure.data[1].customdata)
    assert playground.technique.threshold.value == 0.982
    assert run(playground).counts == {"right": 30 - wrong, "abstained": wrong}
    assert f"Of the {30 - wrong} answered, 100.0% are right." in visible(results)
    playground.technique.reasoning.value = "chain"
    assert playground._settings().threshold == 0


@pytest.mark.parametrize("task", ["macro_f1", "balanced_accuracy"])
def test_every_score_of_labels_has_a_confusion_matrix_and_scores_by_column(task):
    playground = wb.Playground(TICKETS.assign(shop=["north", "south"] * 20), router(), task=task)
    run(playground)
    results = playground.history.results
    results.confusion.wanted.value = True
    assert results.confusion.plot.figure is not None
    results.breakdown.by.label = "column shop"
    assert ">south<" in visible(results.breakdown)


def test_a_table_needs_no_input_column():
    table = pd.DataFrame(
        {"left": f"a{n % 4}", "right": f"b{n // 4}", "label": "xy"[n % 2]} for n in range(16)
    )
    playground = wb.Playground(table, Scripted("x"), prompt="{left} and {right}: {target}", shots=1)
    assert run(playground).items == 12
    upload(playground, "t.csv", table.to_csv(index=False).encode())
    playground.data_picker.input.label = "(all the other columns)"
    playground.wait(WAIT)
    assert run(playground).items == 12
