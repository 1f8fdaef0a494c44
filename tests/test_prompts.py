"""Templates, demonstrations and previews."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted

import workbench as wb
from workbench.demos import LEFT_OUT
from workbench.fields import fill
from workbench.selection import at_random

QA = wb.Prompt("Q: {input}\nA: {target}", "Add.", system="Be brief.")
SUMS = pd.DataFrame({"input": [f"{i}+{i}" for i in range(10)], "target": [str(2 * i) for i in range(10)]})
TRICKY = st.lists(st.sampled_from([*'{}"\\\n $é', "{input}", "{target}", r"\1", "x"])).map("".join)


@given(TRICKY, TRICKY)
def test_values_reach_the_model_unchanged(first, second):
    assert fill("<{input}|{my column}>", {"input": first, "my column": second}) == f"<{first}|{second}>"
    demos = [{"input": first, "target": second}]
    assert QA.render(second, demos) == f"Be brief.\n\nAdd.\n\nQ: {first}\nA: {second}\n\nQ: {second}\nA:"


@given(st.recursive(st.integers(), lambda inner: st.dictionaries(st.sampled_from(["a", "input"]), inner)))
def test_a_json_sample_in_a_template_is_plain_text(sample):
    text = repr(sample).replace("'", '"')
    assert fill(text + " {input}", {"input": "x"}) == text + " x"


@given(st.lists(st.sampled_from(["{input}", "{{input}}", "{{other}}", " text\n"])).map("".join))
def test_fill_agrees_with_str_format_on_fields_and_escapes(template):
    assert fill(template, {"input": "{x}"}) == template.format(input="{x}")


def test_zero_shot_and_few_shot_as_raw_text():
    assert QA.render("5+1") == "Be brief.\n\nAdd.\n\nQ: 5+1\nA:"
    assert wb.answer(Scripted(chat=False), QA, at_random(SUMS, k=0)).preview("5+1").text == QA.render("5+1")
    assert QA.render("5+1", SUMS[1:2]) == "Be brief.\n\nAdd.\n\nQ: 1+1\nA: 2\n\nQ: 5+1\nA:"


def test_a_chat_model_gets_turns_to_generate_and_raw_text_to_score():
    assert [tuple(turn.values()) for turn in wb.answer(Scripted(), QA, SUMS[1:2]).preview("5+1").sent] == [
        ("system", "Be brief."),
        ("user", "Add.\n\nQ: 1+1\nA:"),
        ("assistant", "2"),
        ("user", "Q: 5+1\nA:"),
    ]
    assert QA.form(Scripted(), scoring=True) == QA.form(Scripted(chat=False)) == "raw"
    assert QA.edit(format="raw").form(Scripted()) == "raw"


@pytest.mark.parametrize(
    ("template", "text"), [("{input}", "1+1\n2\n\nx\n"), ("{input} is:", "1+1 is: 2\n\nx is:")]
)
def test_a_template_without_a_target_gets_one_at_its_end(template, text):
    assert wb.Prompt(template).render("x", SUMS[1:2]) == text


def test_any_column_is_a_field_and_a_missing_cell_is_empty():
    prompt = wb.Prompt("{price ($)}|{note}|{input}: {target}", "For a {reader}.")
    row = pd.Series({"input": "tea", "price ($)": 3, "note": float("nan"), "reader": "child"})
    assert prompt.render(row) == "For a child.\n\n3||tea:"


def test_an_item_never_shows_its_answer():
    row = {"input": "x", "target": "SECRET", "rationale": "SECRET", "gold_steps": "SECRET"}
    assert wb.Prompt("{input} {rationale} So {target}").render(row) == "x"
    with pytest.raises(wb.SetupError, match="gold_steps"):
        wb.Prompt(instruction="Use {gold_steps}").render(row)


def test_a_misspelt_field_lists_the_fields():
    with pytest.raises(wb.SetupError, match=r"\{inptu\}.*input, topic.*\{\{inptu\}\}"):
        wb.Prompt("{inptu}").render({"input": "x", "topic": "y"})


@pytest.mark.parametrize(
    "template", ["", "Hello", "{{input}}", "{target} {input}", 'Reply {"ok": 1}: {target}']
)
def test_a_template_must_show_the_item(template):
    with pytest.raises(wb.SetupError, match="never shows"):
        wb.Prompt(template)


@pytest.mark.parametrize("part", [{"format": "xml"}, {"instruction": None}, {"template": ["{input}"]}])
def test_a_bad_part_is_named(part):
    with pytest.raises(wb.SetupError, match=f"{next(iter(part))}="):
        wb.Prompt(**part)


@pytest.mark.parametrize("shots", range(10))
def test_overflow_keeps_the_most_whole_demonstrations_that_fit_and_says_so(shots):
    model = Scripted("ok", chat=False, context=6 + 5 + 4 * shots + 3)
    solver = wb.answer(model, QA, SUMS, max_tokens=5)
    note = f"Dropped the first {10 - shots} of 10 demonstrations to fit the context."
    assert solver("5+1").notes == solver.preview("5+1").notes == (note,)
    assert model.asked == [QA.render("5+1", SUMS[10 - shots :])]


def test_an_item_that_cannot_fit_is_an_error():
    with pytest.raises(wb.PromptTooLong, match=r"20 tokens\. Shorten"):
        wb.answer(Scripted(context=20), QA, SUMS, max_tokens=5)("word " * 30)


@pytest.mark.parametrize("form", ["auto", "chat", "raw"])
@pytest.mark.parametrize("scorer", [None, lambda *_: -1.0])
def test_the_preview_is_what_is_sent_and_makes_no_call(form, scorer):
    model, prompt, demos = Scripted("2", scorer, cache=False), QA.edit(format=form), at_random(SUMS, 3)
    solvers = [wb.answer(model, prompt, demos), wb.classify(model, prompt, ["2", "4"], demos)]
    previews = [solver.preview("5+1") for solver in solvers]
    assert not model.history()
    made = [solver("5+1").calls[0] for solver in solvers]
    assert [preview.sent for preview in previews] == model.asked
    assert previews[0].tokens == made[0].prompt_tokens and "3 shots" in repr(previews[0])


def test_at_random_is_fixed_by_its_seed_and_grows_by_adding():
    def chosen(k, seed):
        return list(at_random(SUMS, k, seed)("x").index)

    assert chosen(4, 0) == [3, 7, 5, 2]  # recordings depend on this order
    assert chosen(6, 0)[:4] == chosen(4, 0) != chosen(4, 1)


def test_an_item_is_left_out_of_its_own_demonstrations():
    pool = pd.DataFrame({"input": ["Who is HE ?", "a", "b"], "target": ["SECRET", "1", "2"]})
    for demos in (pool, at_random(pool, 3), lambda item: pool):
        preview = wb.answer(Scripted(chat=False), QA, demos).preview("who is he")
        assert "SECRET" not in preview.text and preview.shots == 2 and LEFT_OUT in preview.notes


def test_a_small_pool_gives_distinct_examples_and_says_so():
    preview = wb.answer(Scripted(chat=False), QA, at_random(SUMS.iloc[[0, 1, 1]], k=4)).preview("x")
    assert preview.shots == 2 and "only 2 usable" in preview.notes[0]


@pytest.mark.parametrize(
    ("pool", "k", "said"),
    [
        (SUMS, -1, "0 or more"),
        (SUMS[:0], 2, "empty"),
        (SUMS[["target"]], 2, "No column 'input'.*It has: target"),
        (SUMS[["input", "input"]], 2, "Two columns"),
        ([], 2, "DataFrame"),
    ],
)
def test_a_bad_pool_is_refused(pool, k, said):
    with pytest.raises(wb.SetupError, match=said):
        at_random(pool, k)
