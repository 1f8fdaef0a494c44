"""What solvers do with a reply that is cut, wordy or unclear."""

import math

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import reasoning, retrieval
from workbench.models import Completion
from workbench.search import _proposals

TICKET, TEAMS, MOODS = "Ticket: {input}\nTeam: {target}", ["billing", "bug"], ["positive", "negative"]


def says(first, then=None, **options):
    """A model that gives `first`, and `then` when it is asked again."""
    return Scripted(lambda text, _: then if then and "[assistant]\n" + first in text else first, **options)


def cut_short(text, **options):
    return Scripted(lambda *_: Completion(text, "length"), **options)


def with_top(text, top, finish="stop"):
    tokens = tuple(text.split())
    logprobs = {token: math.log(p) for token, p in top.items()}
    return Scripted(lambda *_: Completion(text, finish, tokens, (logprobs,) * len(tokens)))


@pytest.mark.parametrize(
    ("text", "top"),
    [
        ("Sorry, I cannot help", {"Sorry": 0.99, "negative": math.exp(-18)}),
        ("Unclear", {"Unclear": 0.6, "positive": 0.3}),
        ("Positive it is not", {"Positive": 0.9}),
    ],
)
def test_likely_tokens_make_no_label_of_a_reply_that_gives_none(text, top):
    made = wb.classify(with_top(text, top), TICKET, MOODS)("x")
    assert (made.status, made.probs) == ("unparsed", None)


def test_a_probability_is_the_one_that_the_model_gave():
    made = wb.classify(with_top("negative", {"negative": 0.4, "Hard": 0.35}), TICKET, MOODS)("x")
    assert made.probs == pytest.approx({"negative": 0.4})


def test_one_token_is_enough_for_its_probabilities():
    model = with_top("negative", {"negative": 0.9, "positive": 0.1}, "length")
    assert wb.classify(model, TICKET, MOODS, max_tokens=1)("x").value == "negative"


@pytest.mark.parametrize(
    "text", ["At first glance a billing issue. However", "Label: bug\nLooking again", "billing\n\nOr rather"]
)
def test_a_cut_reply_gives_no_label(text):
    assert wb.classify(cut_short(text), TICKET, TEAMS)("x").status == "truncated"


def test_in_raw_text_a_label_ends_with_its_line():
    assert wb.classify(cut_short(" bug\nand so on and", chat=False), TICKET, TEAMS)("x").value == "bug"


def test_a_model_that_rambles_after_a_bare_label_is_asked_again():
    model = Scripted(lambda text, _: "bug" if "[assistant]" in text else Completion("Bug. It is", "length"))
    assert wb.classify(model, TICKET, TEAMS)("x").value == "bug"


def test_an_unclear_reply_is_settled_by_one_follow_up():
    made = wb.classify(says("It smells like money trouble.", "billing"), TICKET, TEAMS)("x")
    assert (made.value, len(made.calls)) == ("billing", 2)
    assert "asked for its answer alone" in made.notes[0]


def test_a_second_unclear_reply_is_unparsed():
    made = wb.classify(says("Hardly a bug."), TICKET, TEAMS)("x")
    assert (made.status, len(made.calls)) == ("unparsed", 2)


@pytest.mark.parametrize("reply", ["This is a billing issue.", "Queue: billing"])
def test_a_plain_reply_costs_one_call(reply):
    made = wb.classify(says(reply), "{input}\nQueue: {target}", TEAMS)("x")
    assert (made.value, len(made.calls)) == ("billing", 1)


def test_a_model_that_writes_its_label_is_told_the_labels():
    solver = wb.classify(
        says("bug"), TICKET, ["bug", "{odd}"], pd.DataFrame({"input": ["a"], "target": ["bug"]})
    )
    assert "labels: bug, {odd}." in solver.preview("x").text
    assert solver("x").calls[0].prompt_text == solver.preview("x").text


@pytest.mark.parametrize(
    ("model", "instruction", "demos"),
    [
        (says("bug"), "Billing or bug?", None),
        (says("bug"), "", pd.DataFrame({"input": ["a", "b"], "target": TEAMS})),
        (Scripted(score=lambda *_: -1.0), "", None),
    ],
)
def test_labels_that_are_shown_or_scored_are_not_listed(model, instruction, demos):
    solver = wb.classify(model, wb.Prompt(TICKET, instruction), TEAMS, demos)
    assert "these labels" not in solver.preview("x").text


@pytest.mark.parametrize("cue", ["Label:", "So it goes to"])
def test_a_rationale_before_the_label_is_written_first(cue):
    model = Scripted(f"A bug would crash.\n{cue} billing", score=lambda _, ending: -len(ending))
    made = wb.classify(model, f"{{input}}\nReason: {{rationale}}\n{cue} {{target}}", TEAMS)("x")
    assert (made.value, made.rationale, made.method) == ("billing", "A bug would crash.", "text")


@pytest.mark.parametrize("option", [{"method": "scores"}, {"calibrate": True}])
def test_labels_are_never_scored_as_the_rationale(option):
    with pytest.raises(wb.SetupError, match="reason before its label"):
        wb.classify(Scripted(score=lambda *_: -1.0), "{input}\n{rationale}\nLabel: {target}", TEAMS, **option)


def test_a_chat_turn_is_not_cut_at_the_templates_words():
    card = "Name: Ann\nEmail: a@b.example\nPhone: 1"
    assert wb.answer(says(card), "Email: {input}\nCard: {target}")("x").value == card


def test_a_chain_may_quote_the_question():
    model = says("Let me restate it.\nQuestion: 3 + 4?\nThe answer is 7.\nQuestion: 1 + 1?\nThe answer is 2.")
    demos = pd.DataFrame({"input": ["2 + 2"], "rationale": ["Add."], "target": ["4"]})
    assert reasoning.chain_of_thought(model, demos)("3 + 4").value == 7


@pytest.mark.parametrize(
    "ending", [":\n\n**7**", ':\n{\n"why": "3 and 4",\n"answer": 7\n}', ":**\n\\[\n7\n\\]"]
)
def test_a_chains_answer_may_stand_on_lines_of_its_own(ending):
    demos = pd.DataFrame({"input": ["2 + 2"], "rationale": ["Add."], "target": ["4"]})
    assert reasoning.chain_of_thought(says(f"Add. The answer is{ending}"), demos)("3 + 4").value == 7


def test_a_chain_whose_ending_is_only_a_lead_in_is_asked_again():
    def reply(text, _):
        return "7" if "answer alone" in text else ":\n\n7" if text.endswith("answer is") else " Add them."

    assert reasoning.chain_of_thought(Scripted(reply))("3 + 4").value == 7


def reader(model):
    return retrieval.open_book(model, lambda query, k: [retrieval.Passage("It has 4 legs.")])


@pytest.mark.parametrize("make", [reader, retrieval.closed_book])
@pytest.mark.parametrize("reply", ["Here is the answer:\n\n**4**", "Sure!\n4", "4\nIt says so."])
def test_a_short_answer_is_read_past_a_preamble_in_one_call(make, reply):
    made = make(says(reply))("Legs?")
    assert (made.value, len(made.calls)) == ("4", 1)


def test_a_wordy_short_answer_is_asked_for_alone():
    assert reader(says("Let me look.\n\nI count them all.", "4"))("Legs?").value == "4"


@pytest.mark.parametrize(
    ("text", "value"), [("4\nand on and on", "4"), ("Here is the answer:\n4", None), ("It has 4", None)]
)
def test_a_cut_short_answer_counts_only_if_its_first_line_was_whole(text, value):
    assert reader(cut_short(text))("Legs?").value == value


@pytest.mark.parametrize(
    "reply",
    [
        "Here is the instruction:\n\nAdd s.",
        'I see a pattern.\n\n"Add s."\n\nIt fits them all.',
        "Sure!\n\n**Add s.**",
        'Add s." That is all.',
    ],
)
def test_an_instruction_is_proposed_without_its_preamble(reply):
    assert _proposals.paraphrase(Scripted(reply), ["Pluralise."], 1, 0, _proposals.PARAPHRASE) == ["Add s."]


@pytest.mark.parametrize(
    ("first", "then", "verdict"),
    [
        ("I see no mistakes here, so the rubric is met.", "yes", "yes"),
        ('It just says "yes", so it fails.', None, None),
        ("It has no errors.\nIt is complete.\n\nYes", None, "yes"),
        ("The sum is off by one.\nVerdict: no", None, "no"),
    ],
)
def test_a_judges_verdict_is_what_it_concludes(first, then, verdict):
    assert wb.judge(says(first, then)).verdict("4", "2 + 2?").value == verdict


@pytest.mark.parametrize(("options", "room"), [({}, 512), ({"max_tokens": 900}, 900)])
def test_a_judge_has_room_to_reason(options, room):
    [call] = wb.judge(says("yes"), **options).verdict("4", "2 + 2?").calls
    assert call.parameters["max_tokens"] == room


@pytest.mark.parametrize(
    "part", [{"system": "You work for {{company}}"}, {"instruction": "As {{ company }}."}]
)
def test_a_column_in_double_braces_gets_a_warning(part):
    with pytest.warns(UserWarning, match=r"\{\{company\}\}.*write \{company\}"):
        made = wb.answer(says("Hi"), wb.Prompt(**part))({"input": "x", "company": "Acme"})
    assert "{{company}}" in made.notes[0]


def test_double_braces_that_are_meant_as_text_get_none():
    prompt = wb.Prompt(instruction=r"Keep {{input}} and \frac{{a}}{{b}}.")
    assert wb.answer(says("Hi"), prompt)("x").notes == ()


def test_a_template_with_only_double_braces_is_refused_with_both_spellings():
    with pytest.raises(wb.SetupError, match=r"\{\{input\}\}.*write \{input\}"):
        wb.Prompt("Review: {{input}}")


@pytest.mark.parametrize("reply", ["1", "1.0"])
def test_whole_numbers_from_a_column_with_blanks_are_labels_as_typed(reply):
    assert wb.classify(says(reply), TICKET, pd.Series([1, None, 0]).unique())("x").value == "1"
