"""Production prompts, rows that are conversations, and tables with no input column."""

import json

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb


def chat(*turns):
    return [{"role": role, "content": content} for role, content in turns]


LIVE = chat(
    ("system", 'You work for {{shop}}. Reply as {"reply": "…"}, and keep {braces}.'),
    ("user", "Hi"),
    ("assistant", "Hello"),
    ("user", "{{ name }} asks:\n{{question}} \n"),
)
ROW = {"shop": "Acme", "name": "Ann", "question": "Is {{shop}} open?"}
EARLIER = chat(("system", "Be brief."), ("user", "My parcel is late."), ("assistant", "Which one?"))


@pytest.mark.parametrize("messages", [LIVE, LIVE[1:], [*LIVE, *chat(("assistant", "Dear {{name}},"))]])
@pytest.mark.parametrize("write", [list, json.dumps, repr, lambda given: json.dumps({"messages": given})])
def test_messages_go_out_as_they_came_in(messages, write):
    assert wb.Prompt.from_messages(write(messages)).to_messages() == messages


@pytest.mark.parametrize(
    "make",
    [
        wb.answer,
        lambda model, prompt: wb.classify(model, prompt, ["yes", "no"]),
        lambda model, prompt: wb.tag(model, prompt, ["yes", "no"]),
        lambda model, prompt: wb.extract(model, {"properties": {"open": {"type": "boolean"}}}, prompt),
    ],
)
def test_a_solver_sends_them_with_only_the_fields_filled(make):
    model = Scripted("yes")
    wb.evaluate(make(model, wb.Prompt.from_messages(LIVE)), pd.DataFrame([ROW]), progress=False)
    system = 'You work for Acme. Reply as {"reply": "…"}, and keep {braces}.'
    assert model.asked == [
        [*chat(("system", system)), *LIVE[1:3], *chat(("user", "Ann asks:\nIs {{shop}} open? \n"))]
    ]


def test_a_prompt_of_ours_goes_out_as_messages():
    prompt = wb.Prompt("Q: {input}\nA: {target}", "Add.", system="Be exact.")
    again = wb.Prompt.from_messages(prompt.to_messages())
    assert again.render("1 + 1") == prompt.render("1 + 1", form="chat")


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ("[{", "Cannot read the prompt"),
        ([], "End the messages"),
        (["Hi {{input}}"], "Message 1 of the prompt is"),
        (chat(("user", "{{input}}"), ("bot", "Hi")), "Message 2 .* role 'bot'"),
        (chat(("user", None)), "no text"),
        (chat(("user", "Hi {input}")), "No message shows an item"),
        (chat(("user", "{{user.name}}")), "column of its own"),
        (chat(("user", "{% if vip %}{{input}}{% endif %}")), "column of its own"),
        (chat(("user", "{{input}} {{target}}")), "name for the answer"),
    ],
)
def test_messages_that_cannot_be_sent_are_refused(messages, said):
    with pytest.raises(wb.SetupError, match=said):
        wb.Prompt.from_messages(messages)


def test_a_field_that_no_column_fills_is_refused_in_the_prompts_own_spelling():
    model, table = Scripted(), pd.DataFrame([ROW]).drop(columns="shop")
    with pytest.raises(wb.SetupError, match=r"uses \{\{shop\}\}.*name, question.*Add that column"):
        wb.evaluate(wb.answer(model, wb.Prompt.from_messages(LIVE)), table)
    assert not model.asked


def test_a_field_may_name_the_column_that_became_the_input():
    model, table = Scripted("yes"), wb.read_examples(pd.DataFrame([ROW | {"label": "yes"}]))
    assert wb.evaluate(wb.answer(model, wb.Prompt.from_messages(LIVE)), table, progress=False).score == 1
    assert "open?" in model.asked[0][-1]["content"]


@pytest.mark.parametrize("read", [lambda table: table, lambda table: wb.read_examples(table, input=False)])
def test_a_table_needs_no_input_column(read):
    table = read(pd.DataFrame({"premise": "It rains.", "claim": ["Wet", "Dry"], "target": ["yes", "no"]}))
    solver = wb.classify(Scripted("yes"), "{premise} So: {claim}?\n{target}", ["yes", "no"], table)
    run = wb.evaluate(solver, table, progress=False)
    assert (run.items, run.score) == (2, 0.5)
    assert run.calls[0].prompt_text.count("It rains.") == 2
    assert wb.compare(run, run).items == 2


@pytest.mark.parametrize("write", [list, json.dumps])
def test_earlier_turns_are_sent_as_turns(write):
    model = Scripted("Sent.")
    wb.answer(model, "{input}")({"input": "Order 7.", "history": write(EARLIER)})
    assert model.asked == [EARLIER + chat(("user", "Order 7."))]


def test_the_prompts_system_message_replaces_the_conversations():
    sent = wb.Prompt("{input}", system="Be kind.").render({"input": "7", "history": EARLIER}, form="chat")
    assert sent == chat(("system", "Be kind.")) + EARLIER[1:] + chat(("user", "7"))


def test_a_template_may_give_the_history_a_place():
    sent = wb.Prompt("{history}\nNow: {input}").render({"input": "7", "history": EARLIER[1:]}, form="chat")
    assert sent == chat(("user", "User: My parcel is late.\nAssistant: Which one?\nNow: 7"))


def test_conversations_that_end_alike_are_different_items():
    table = pd.DataFrame({"input": "Yes.", "history": [json.dumps(EARLIER), "[]", ""], "target": "ok"})
    assert wb.evaluate(wb.answer(Scripted("ok"), "{input}"), table[:2], progress=False).items == 2


def test_a_judge_sees_the_conversation():
    model = Scripted("yes")
    wb.judge(model).verdict("Sent.", {"input": "Order 7.", "history": json.dumps(EARLIER)})
    assert "Assistant: Which one?" in model.asked[0][-1]["content"]


@pytest.mark.parametrize(
    "history",
    [
        *('[{"role": "user"', '[{"role": "bot", "content": "Hi"}]', '[{"role": "user"}]'),
        *('[["user", "Hi"]]', [("user", "Hi")], {"role": "user", "content": "Hi"}),
    ],
)
def test_a_malformed_conversation_names_its_row_before_any_call(history):
    model, table = Scripted("ok"), pd.DataFrame({"input": ["a", "b"], "history": ["[]", history]})
    with pytest.raises(
        wb.SetupError, match=r"Row 2 of the examples \('b'\).*history.*(Write each|Choose from)"
    ):
        wb.evaluate(wb.answer(model, "{input}"), table)
    assert not model.asked
