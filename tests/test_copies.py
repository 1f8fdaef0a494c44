"""An item is what the prompt shows: copies of it count once, and rows that show more are different."""

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import selection
from workbench.evaluation import stats
from workbench.items import as_item

COPIES = pd.DataFrame({"input": [f"q{n % 10}" for n in range(30)], "target": "yes", "id": range(30)})
LABELS = ["yes", "maybe", "no"]
PAIRS = pd.DataFrame(
    [
        {"input": f"Premise {n}", "hypothesis": f"Claim number {n}{at}", "target": label, "id": 3 * n + at}
        for n in range(10)
        for at, label in enumerate(LABELS)
    ]
)
BOTH = "{input}\n{hypothesis}\n{target}"


def wrapped(solver):
    return lambda item: solver(item)


@pytest.mark.parametrize(
    "solver",
    [
        lambda item: "yes" if item["input"] else "no",
        wb.answer(Scripted("yes"), wb.Prompt("{input}", " ".join(map(str, range(30))))),
        wrapped(wb.answer(Scripted("yes"), "{input}")),
    ],
)
def test_copies_that_differ_in_a_hidden_column_are_one_item(solver):
    run = wb.evaluate(solver, COPIES)
    assert run.summary.endswith("on 10 items")
    assert run.interval == stats.wilson(10, 10)
    assert run.notes[0].startswith("The 30 rows are 10 different items")


@pytest.mark.parametrize(
    "solver",
    [
        lambda item: item["hypothesis"],
        wb.answer(Scripted("yes"), BOTH),
        wb.answer(Scripted("yes"), wb.Prompt("{input}", system="Check: {hypothesis}")),
        wrapped(wb.answer(Scripted("yes"), BOTH)),
        lambda item: Scripted("yes").generate("{input} {hypothesis}".format(**item))[0].text,
    ],
)
def test_rows_that_differ_in_a_shown_field_stay_apart_when_saved_and_rescored(solver, tmp_path):
    run = wb.evaluate(solver, PAIRS)
    again = wb.load_run(run.save(tmp_path / "run.json")).rescore("exact")
    assert (run.items, again.items, wb.compare(run, again).items) == (30, 30, 30)


def test_a_prompt_that_never_shows_the_input_has_other_items():
    assert wb.evaluate(wb.answer(Scripted("yes"), "{target_word}"), PAIRS.assign(target_word="w")).items == 1


def test_each_item_weighs_the_same_however_often_it_comes():
    table = pd.DataFrame({"input": ["a"] * 9 + ["b"], "target": "a"})
    assert wb.evaluate(lambda item: item["input"], table).score == 0.5


def test_two_items_with_many_copies_prove_nothing():
    a = wb.evaluate(lambda item: "no" if item["input"] in ("q0", "q1") else "yes", COPIES)
    comparison = wb.compare(a, wb.evaluate(lambda item: "yes", COPIES))
    assert (comparison.items, len(comparison.flipped), comparison.p_value) == (10, 2, 0.5)


def test_copies_with_other_targets_get_a_note():
    run = wb.evaluate(lambda item: "yes", COPIES.assign(target=["no"] + ["yes"] * 29))
    assert "Items whose copies have different targets: 1. One is 'q0'." in run.notes


def test_a_voting_curve_counts_copies_once():
    voter = wb.reasoning.self_consistency(wb.answer(Scripted("yes"), "{input}"), n=1)
    assert wb.reasoning.voting_curve(voter, COPIES).low[0] == stats.wilson(10, 10)[0]


def test_balanced_examples_cover_labels_that_share_their_inputs():
    assert sorted(selection.balanced(PAIRS, k=6)("other").target) == sorted(LABELS * 2)


def test_a_selector_follows_the_prompt_even_for_a_field_of_one_word():
    pool = PAIRS.assign(hypothesis=["red", "green", "blue"] * 10)
    solver = wb.answer(Scripted("x"), wb.Prompt(BOTH, format="raw"), selection.balanced(pool, k=6))
    sent = solver({"input": "other", "hypothesis": "pink"}).calls[0].prompt_text
    assert [sent.count(f"\n{label}\n") for label in LABELS] == [2, 2, 2]


def test_a_selector_shows_no_copy_twice():
    assert len(selection.at_random(COPIES, k=30)("other")) == 10


@pytest.mark.parametrize("demos", [PAIRS.head(3), selection.at_random(PAIRS.head(3), k=3)])
def test_only_the_item_itself_is_left_out(demos):
    sent = wb.answer(Scripted("x"), BOTH, demos)(PAIRS.iloc[0]).calls[0].prompt_text
    assert [sent.count(f"Claim number 0{at}") for at in range(3)] == [1, 1, 1]


@pytest.mark.parametrize("make", [lambda pool: pool, selection.at_random])
def test_a_row_without_a_target_is_no_demonstration(make):
    pool = pd.DataFrame({"input": ["told", "untold"], "target": ["yes", ""]})
    assert "untold" not in wb.answer(Scripted("x"), "{input}", make(pool))("new").calls[0].prompt_text


def test_answer_columns_are_hidden_in_any_letter_case():
    assert as_item({"input": "q", "Target": 1, "Gold_answer": 1, "RATIONALE ": 1}) == {"input": "q"}


@pytest.mark.parametrize("wrap", [lambda solver: solver, wrapped])
def test_a_field_that_equals_the_target_gets_a_warning(wrap):
    table = PAIRS.assign(label=PAIRS.target.str.upper())
    with pytest.warns(UserWarning, match="'label' equals the target"):
        run = wb.evaluate(wrap(wb.answer(Scripted("yes"), "{input} {label}")), table)
    assert "'label' equals the target" in run.notes[0]


def test_such_a_column_is_harmless_where_no_prompt_shows_it():
    solver = wb.answer(Scripted("yes"), wb.Prompt(BOTH, "Say yes, maybe or no."))
    assert not wb.evaluate(solver, PAIRS.assign(label=PAIRS.target)).cautions
