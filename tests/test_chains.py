"""Chains of thought, their formats and their explanations."""

import math

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import reasoning
from workbench.models.calls import Completion, as_text

DEMOS = pd.DataFrame(
    {
        "input": ["Two and three?", "Half of nine, doubled?"],
        "rationale": ["2 + 3 = 5.", "Half is 4.5.\n\nTwice that is 9."],
        "target": ["5", "9"],
    }
)


def test_a_few_shot_chain_is_read_after_its_answer_phrase():
    model = Scripted("There were 4, then 12, less 5.\nThe answer is 7.")
    answer = reasoning.chain_of_thought(model, DEMOS)("How many?")
    assert (answer.value, answer.rationale) == (7, "There were 4, then 12, less 5.")
    assert len(model.asked) == 1 and "2 + 3 = 5.\nThe answer is 5." in as_text(model.asked[0])


def test_a_question_that_the_model_invents_is_cut_off():
    model = Scripted(" 3 + 4.\nThe answer is 7.\n\nQuestion: More?\nAnswer: 9.\nThe answer is 9.", chat=False)
    assert reasoning.chain_of_thought(model, DEMOS)("How many?").value == 7


@pytest.mark.parametrize("trigger", [None, reasoning.WORK_IT_OUT])
@pytest.mark.parametrize("chat", [True, False])
def test_the_second_zero_shot_prompt_is_the_first_with_its_reply(trigger, chat):
    chain = " First 4.\n\nThen 12."
    model = Scripted(lambda text, _: " 7. Or 8" if text.endswith("the answer is") else chain, chat=chat)
    solver = reasoning.chain_of_thought(model, trigger=trigger)
    assert solver("How many?").value == 7
    first, second = map(as_text, model.asked)
    assert first.endswith(trigger or reasoning.STEP_BY_STEP)
    assert second == f"{first}{chain}\nTherefore, the answer is"
    assert solver.preview("How many?").text == as_text(model.asked[0])


def test_a_chain_that_was_cut_short_gives_no_answer():
    answer = reasoning.chain_of_thought(Scripted(Completion("4 and 12", "length")), DEMOS)("How many?")
    assert (answer.status, answer.value, answer.rationale) == ("truncated", None, "4 and 12")


def test_answers_in_words():
    model = Scripted(lambda text, _: " Paris." if text.endswith("answer is") else "Hm.\nThe answer is Paris.")
    assert reasoning.chain_of_thought(model, DEMOS.assign(target=["a", "b"]))("Where?").value == "Paris"
    assert reasoning.chain_of_thought(model, parse=str)("Where?").value == "Paris"
    unread = reasoning.chain_of_thought(model)("Where?")
    assert unread.status == "unparsed" and "parse=str" in unread.notes[0]


def test_an_item_is_never_shown_its_own_rationale():
    model = Scripted("So.\nThe answer is 1.")
    wb.evaluate(reasoning.chain_of_thought(model, DEMOS), DEMOS.head(1))
    assert "2 + 3" not in as_text(model.asked[0])


def test_a_setup_without_rationales_is_refused_before_any_call():
    model = Scripted()
    with pytest.raises(wb.SetupError, match=r"needs \{rationale\}"):
        reasoning.chain_of_thought(model, prompt="Q: {input}\nA: {target}")
    with pytest.raises(wb.SetupError, match="no rationale"):
        reasoning.chain_of_thought(model, DEMOS.drop(columns="rationale"))("How many?")
    assert not model.asked


@pytest.mark.parametrize(
    ("separator", "chain"),
    [
        ("newline", "Half is 4.5.\nTwice that is 9."),
        ("period", "Half is 4.5. Twice that is 9."),
        ("semicolon", "Half is 4.5; Twice that is 9."),
        ("step", "Step 1: Half is 4.5.\nStep 2: Twice that is 9."),
    ],
)
def test_separators_keep_decimals_and_the_number_of_steps(separator, chain):
    assert reasoning.separate_steps(DEMOS, separator).rationale[1] == chain
    assert len(reasoning.steps(chain)) == 2


def test_the_most_complex_have_most_steps_or_else_most_words():
    pool = DEMOS.assign(input=["A very long question indeed?", "Short?"])
    assert reasoning.most_complex(pool, 1).input.tolist() == ["Short?"]
    assert reasoning.most_complex(pool.drop(columns="rationale"), 1).target.tolist() == ["5"]


def test_accuracy_by_steps():
    table = pd.DataFrame({"input": [*"abc"], "target": ["1", "1", "2"], "gold_steps": ["2", "10", "10"]})
    scores = reasoning.by_steps({"one": wb.evaluate(lambda item: "1", table)})
    assert scores.to_dict() == {"items": {2: 1, 10: 2}, "one": {2: 1.0, 10: 0.5}}
    assert reasoning.by_steps({"five": wb.evaluate(lambda item: "5", DEMOS)}).five.to_dict() == {1: 1, 2: 0}


CONTEXT = "Ada keeps bees.\nBo sells ink."
CLAIMS = pd.DataFrame(
    {
        "input": ["Ada has bees", "Bo has bees"],
        "context": CONTEXT,
        "rationale": "So.",
        "target": ["true", "false"],
    }
)


def test_factuality():
    assert reasoning.factuality("Ada keeps bees. Bo sells ink.", CONTEXT) == 1
    assert reasoning.factuality("Ada keeps bees. Bo sells red hats.", CONTEXT) == 0.5
    assert math.isnan(reasoning.factuality("", CONTEXT))


@pytest.mark.parametrize(
    "frame", ["The context says that {}.", "According to the passage, {}.", "{}, as stated in the text."]
)
def test_pointing_to_the_context_neither_adds_nor_takes_support(frame):
    assert reasoning.factuality(frame.format("Ada keeps bees"), CONTEXT) == 1
    assert reasoning.factuality(frame.format("Bo sells red hats"), CONTEXT) == 0.5


def test_the_three_places_for_an_explanation():
    def reply(text, sampling):
        if "because" in text:
            return "true, because Ada keeps bees."
        return "Ada keeps bees.\nThe answer is true." if "The answer is" in text else "true"

    solvers = reasoning.explanations(Scripted(reply), CLAIMS)
    answers = [solver({"input": "Bees live", "context": CONTEXT}) for solver in solvers.values()]
    assert [(a.value, a.rationale) for a in answers] == [("true", None), *[("true", "Ada keeps bees.")] * 2]


def test_explanations_are_checked_for_facts_and_for_consistency_apart():
    said = {"Ada has bees": "Ada keeps bees.", "Bo has bees": "Bo keeps red bees."}
    run = wb.evaluate(
        lambda item: wb.Answer(str("Ada" in item["input"]).lower(), rationale=said[item["input"]]), CLAIMS
    )
    seen = []
    checked = reasoning.check_explanations(run, lambda item: seen.append(dict(item)) or "true")
    assert checked.factuality.tolist() == [1, 0.5] and checked.consistent.tolist() == [True, False]
    assert sorted(seen, key=str) == [{"input": claim, "context": text} for claim, text in said.items()]
    with pytest.raises(wb.SetupError, match="need a judge"):
        reasoning.check_explanations(run)
