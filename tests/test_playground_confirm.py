"""Scores that do not flatter: the rows kept for Confirm, and a judge corrected by a random sample."""

import pandas as pd
import pytest
from panels import TICKETS, WAIT, held, rate, router, run, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.evaluation.ratings import drawn
from workbench.widgets.core import data

MANY = pd.DataFrame(
    {"input": f"ticket {n} about a {['refund', 'crash'][n % 2]}.", "target": ["billing", "bug"][n % 2]}
    for n in range(120)
)


def edited(playground, instruction):
    playground.editor.instruction.value = instruction
    return run(playground)


def confirmed(playground):
    playground.history.tabs.selected_index = 5
    playground.confirm.runner.start_button.click()
    playground.wait(WAIT)
    return playground.confirm.compared.comparison


def test_kept_rows_reach_the_model_only_in_confirm():
    playground = wb.Playground(MANY, model := router(), shots=30)
    assert "68 items to score; 22 kept for Confirm; 30 other rows" in visible(playground)
    kept = set(playground._data.kept.input)
    playground.items.value = 1000
    run(playground)
    assert len(edited(playground, "Read carefully.")) == 68
    assert not [text for text in kept if text in "".join(model.asked)]
    assert not kept & set(playground.tuner._source()[1].input)
    assert len(playground.examples) == 120
    playground.editor.instruction.value = "Edited since."
    found = confirmed(playground)
    assert (found.verdict, set(found.b.examples.input)) == ("v2 is better than v1.", kept)
    assert playground.confirm.usage.text == "No other version has seen these rows."
    assert len(playground.versions) == 2


@pytest.mark.parametrize(
    ("rows", "share", "items", "kept"),
    [(120, 0.25, 50, 22), (120, 0.25, 75, 15), (120, 0.25, 90, 0), (40, 0.25, 5, 0), (120, 0, 50, 0)],
)
def test_rows_are_kept_only_where_enough_are_left(rows, share, items, kept):
    whole = data.part("t", MANY.head(rows))
    parted = whole.keeping(share, items)
    assert len(parted.kept) == kept
    assert parted.items.head(items).equals(whole.items.head(items))


def test_no_copy_of_a_kept_row_is_run():
    parted = data.part("t", pd.concat([MANY, MANY.assign(input=MANY.input.str.upper())])).keeping(0.25, 50)
    assert len(parted.kept) == 44
    assert not set(parted.kept.input.str.lower()) & set(parted.items.input.str.lower())


def test_a_second_candidate_is_told_of_the_first_in_a_later_panel_too():
    playground = wb.Playground(MANY, model := router(), items=4)
    run(playground)
    edited(playground, "Guess.")
    confirmed(playground)
    confirmed(playground)
    assert "No other version" in playground.confirm.usage.text, "the same test again is no new try"
    edited(later := wb.Playground(MANY, model, items=4), "Read carefully.")
    assert confirmed(later).verdict == "v3 is better than v1."
    assert "These rows have tested v2 too" in later.confirm.usage.text


def test_rows_that_an_earlier_run_had_are_not_called_new():
    run(wb.Playground(MANY, model := router(), items=90))
    edited(playground := wb.Playground(MANY, model), "Read carefully.")
    confirmed(playground)
    assert "22 of these rows were in the runs of v1" in playground.confirm.usage.text


def test_confirm_says_what_it_lacks(errors):
    assert "No rows are kept for Confirm" in visible(wb.Playground(TICKETS, router()).confirm)
    playground = wb.Playground(MANY[["input"]], Scripted("bug"), items=2)
    run(playground)
    assert confirmed(playground) is None
    assert "Run two" in playground.confirm.runner.notice.text
    edited(playground, "Guess.")
    assert confirmed(playground) is None
    assert "v2 has no score to confirm" in errors.take()
    assert confirmed(stranger := wb.Playground(MANY[["input"]], Scripted(), items=2)) is None
    assert "v1's model" in stranger.confirm.runner.notice.text


def test_a_stopped_confirm_shows_nothing_and_uses_nothing_up():
    model, waiting, _ = held(after=8)
    playground = wb.Playground(MANY, model, items=2)
    run(playground)
    edited(playground, "Guess.")
    playground.confirm.runner.start()
    assert waiting.wait(WAIT)
    playground.stop()
    playground.wait(WAIT)
    assert playground.confirm.compared.comparison is None
    assert [version.confirmation for version in playground.versions] == [None, None]


def test_a_random_sample_corrects_a_kind_judge_and_rows_picked_by_eye_do_not():
    judge = Scripted("yes")
    playground = wb.Playground(MANY[["input"]], Scripted("Noted."), models=[judge], rubric="Be kind.")
    playground.judge_picker.choice.value = judge.name
    done, review = run(playground), playground.history.review
    order = drawn(done)
    rate(playground, order[-1], False)
    review.sample.start_button.click()
    given = {}
    for turn in range(30):
        assert ("Corrected by" in review.tally.value) == (turn >= 20)
        assert done.examples.input[order[turn]] in visible(review.sample)
        given[order[turn]] = good = turn % 3 > 0
        (review.sample.good if good else review.sample.bad).click()
    assert review.sample.position is None
    assert "Corrected by 30 ratings: 66.7%" in review.tally.value
    assert str(wb.corrected(done, pd.Series(given)))[:60] in review.tally.value
