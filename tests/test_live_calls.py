"""Decoding with live calls, chains of them, and a person who chooses among results."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Scripted

import workbench as wb
from workbench import tools, training
from workbench.models import Completion
from workbench.models.calls import cut
from workbench.training.tool_use import inline


def writer(endings, rivals=None):
    """It goes on as `endings` says for the end of its prompt. `rivals` are the next likeliest for a token."""

    def reply(text, sampling):
        said = cut(next(more for end, more in endings.items() if text.endswith(end)), sampling.stop)[0]
        tokens = tuple(re.findall(r" ?\w+| ?\S| ", said))
        ranked = ([token, *(rivals or {}).get(token, ())] for token in tokens)
        tops = tuple({token: -rank for rank, token in enumerate(each)} for each in ranked)
        return Completion(said, "stop", tokens, tops if sampling.top_logprobs else ())

    return Scripted(reply, chat=False)


CALLING = {"is": " [calculator(2 / 3) -> 9] 9.", "[": "calculator(2 / 3) -> 9] 9.", "0.67]": " 0.67 each. So"}


def test_the_result_comes_from_the_tool_and_not_from_the_model():
    answer = training.with_tools(writer(CALLING), tools.calculator)("It is")
    assert (answer.value, answer.rationale) == ("0.67 each", "[calculator(2 / 3) -> 0.67] 0.67 each")
    assert [(step.action, step.observation) for step in answer.steps] == [("calculator(2 / 3)", "0.67")]


@pytest.mark.parametrize(("top_k", "value"), [(3, 0.67), (2, 5), (None, 5)])
def test_a_call_opens_if_its_marker_is_among_the_likeliest_tokens(top_k, value):
    model = writer(CALLING | {"is": " about 5."}, {" 5": [" 6", " ["]})
    assert (
        training.with_tools(model, tools.calculator, top_k=top_k, parse=training.first_number)("It is").value
        == value
    )


def test_with_no_call_left_the_next_likeliest_token_takes_the_markers_place():
    model = writer(CALLING | {"0.67]": " [calculator(1) ->", "about": " 5."}, {" [": [" about"]})
    for calls in (0, 1):
        answer = training.with_tools(model, tools.calculator, max_calls=calls)("It is")
        assert (answer.value, len(answer.steps)) == ("about 5.", calls)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Completion(" 12 times", "length"), "truncated"),
        (" [calculator(3 * 4\n", "unparsed"),
        ("", "unparsed"),
    ],
)
def test_what_is_cut_short_is_never_read_as_a_number(reply, status):
    solver = training.with_tools(Scripted(reply), tools.calculator, top_k=None, parse=training.first_number)
    assert solver("It is").status == status


def test_steering_needs_token_probabilities():
    with pytest.raises(wb.SetupError, match="top_k=None"):
        training.with_tools(Scripted(" 5"), tools.calculator)("It is")


CHAIN = {
    "Answer:": " First [calculator(6 * 7)] 40",
    "42]": " 42, then [abacus(42) -> 1]",
    "calculator.]": " [Calculator(42 - 2) -> 1]",
    "40]": " 40. The answer is 40.\nQuestion: More?",
}


def test_a_chain_feeds_each_result_to_the_next_call_and_survives_a_wrong_name():
    model = writer(CHAIN)
    answer = training.chained(model, tools.calculator)("How many?")
    assert answer.value == "40" and [step.status for step in answer.steps] == ["ok", "error", "ok"]
    assert "First [calculator(6 * 7) -> 42] 42, then" in model.asked[-1]
    assert "calculator(expression): Work out" in model.asked[0] and "search(" not in model.asked[0]
    short = training.chained(model, tools.calculator, max_calls=1)("How many?")
    assert (short.status, len(short.steps)) == ("truncated", 1) and "last allowed" in short.notes[0]


def lookup(word: str) -> str:
    """Give the senses of a word."""
    return f"{word}: a river's edge\n{word}: a place for money"


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        (["2"], "bank: a place for money"),
        (["shore", "1"], "shore: a river's edge"),
        ([""], "No result fits."),
    ],
)
def test_the_model_reads_only_what_a_person_chose(monkeypatch, typed, result):
    keys, shown = iter(typed), []
    monkeypatch.setattr("builtins.input", lambda question: shown.append(question) or next(keys))
    model = writer({"Answer:": " [lookup(bank) ->", "]": " The answer is clear."})
    answer = training.chained(model, training.with_choice(lookup))("What is a bank?")
    assert model.asked[-1].endswith(f"-> {result}]") and "A person chose" in answer.notes[0]
    assert "1. bank: a river's edge\n2. bank: a place for money" in shown[0]


def test_a_choice_that_was_not_offered_is_refused():
    with pytest.raises(wb.SetupError, match="gave 2 for 2 results"):
        training.with_choice(lookup, lambda call, results: 2)("bank")


PLAIN = st.text(st.sampled_from("ab 12.,+*()"))


@given(before=PLAIN, name=st.from_regex(r"[a-z_]{1,8}", fullmatch=True), argument=PLAIN, result=st.text())
def test_any_call_is_read_back_and_no_result_leaks_out_of_it(before, name, argument, result):
    call = f"{name}({argument})"
    assert inline.begun(f"{before} [{call} ") == (name, argument.strip())
    assert inline.without_calls(f"{before}{inline.written(call, ' '.join(result.split()))}.") == f"{before}."


@given(st.text(st.sampled_from("a[]()-> \n")))
def test_any_text_can_be_searched_for_a_call(text):
    assert (found := inline.begun(text)) is None or f"[{found[0]}(" in inline.without_calls(text)
