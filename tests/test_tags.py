import json

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb

TAGS, TEMPLATE = ["late", "rude", "cold"], "Message: {input}\nTags: {target}"


def reading(text, sampling):
    """The tags that the last message names, backwards."""
    return json.dumps({"tags": [tag for tag in reversed(TAGS) if tag in text.rpartition("Message:")[2]]})


def run_of(model, targets, inputs=("late and rude", "cold", "fine"), prompt=TEMPLATE):
    table = pd.DataFrame({"input": inputs, "target": targets})
    return wb.evaluate(wb.tag(model, prompt, TAGS), table, progress=False)


@pytest.mark.parametrize(
    "targets",
    [
        ["late, rude", "cold", ""],
        ["Rude; LATE", "cold;", None],
        ["rude|late", "cold", "none"],
        ['["rude", "late"]', '["cold"]', "[]"],
        ["['rude', 'late']", "['cold']", "[]"],
        [["rude", "late"], ["cold"], []],
    ],
)
def test_a_perfect_tagger_scores_one_however_the_targets_are_written(targets):
    run = run_of(Scripted(reading), targets)
    assert (run.metric, run.score, run.items) == ("tags", 1, 3)
    assert [answer.value for answer in run.answers] == [["late", "rude"], ["cold"], []]


def test_an_item_scores_f1_over_its_tags_and_each_tag_has_its_own_rates():
    run = run_of(Scripted(reading), ["late", "", "rude"])
    assert run.table.score.tolist() == pytest.approx([2 / 3, 0, 0])
    assert run.table.reason.tolist() == ["rude is extra", "cold is extra", "rude is missing"]
    assert run.per_label().f1.to_dict() == {"cold": 0, "late": 1, "rude": 0}


def test_the_reply_is_held_to_the_tags_and_an_invented_one_is_wrong():
    held = []
    run = run_of(Scripted(lambda _, sampling: held.append(sampling.schema) or '{"tags": ["hot"]}'), [""] * 3)
    assert held[0]["properties"]["tags"]["items"]["enum"] == TAGS
    assert (run.score, run.counts) == (0, {"unparsed": 3})


def test_the_prompt_has_the_descriptions_and_examples_in_the_form_of_a_reply():
    demos = pd.DataFrame({"input": ["Slow", "Fine"], "target": ["LATE", ""]})
    sent = wb.tag(Scripted(), TEMPLATE, {"late": "after the {date}", "rude": None}, demos).preview("Hi").text
    assert "- late: after the {date}\n- rude\n" in sent
    assert '{"tags": ["late"]}' in sent
    assert '{"tags": []}' in sent


def test_a_selector_may_show_an_example_that_has_no_tags():
    demos = wb.selection.at_random(pd.DataFrame({"input": ["Slow", "Fine"], "target": ["late", ""]}), k=2)
    assert wb.tag(Scripted(), TEMPLATE, TAGS, demos).preview("Hi").shots == 2


def test_a_production_prompt_asks_for_tags_in_its_own_way():
    model = Scripted("Rude, late")
    live = wb.Prompt.from_messages([{"role": "user", "content": "List the faults of: {{input}}"}])
    assert run_of(model, ["late, rude"], ["It"], live).score == 1
    assert model.asked == [[{"role": "user", "content": "List the faults of: It"}]]


def test_an_unknown_tag_names_its_row_before_any_call():
    model = Scripted(reading)
    with pytest.raises(wb.SetupError, match=r"Row 2 .*'cold'.*'clod' is not among.*late, rude, cold.*Add it"):
        run_of(model, ["late", "rude, clod", ""])
    assert not model.asked


@pytest.mark.parametrize("labels", ["late, rude", [], ["late", "Late"]])
def test_unusable_labels_are_refused(labels):
    with pytest.raises(wb.SetupError, match="labels"):
        wb.tag(Scripted(), TEMPLATE, labels)
