"""`generate(tools=…)` for any model: what is offered, how calls are read, and the turns that answer them."""

from typing import Literal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field
from scripted import Scripted

import workbench as wb
from workbench.models import Completion, ToolCall, reading
from workbench.models.tool_use import offers, written
from workbench.widgets.views.answer_view import AnswerView

ASKED = {"role": "user", "content": "Weather?"}
OSLO = '{"name": "weather", "arguments": {"city": "Oslo", "days": 2}}'
CALLED = f"<tool_call>\n{OSLO}\n</tool_call>"


def weather(city: str, days: int = 1, unit: Literal["C", "F"] = Field("C", description="Of degrees")):
    """The forecast for a city.

    Args:
        city: Its English name.
    """
    raise AssertionError("generate ran a tool")


def reply_to(text):
    return Scripted(text).generate([ASKED], tools=[weather])[0]


OFFER = {
    "name": "weather",
    "description": "The forecast for a city.",
    "parameters": {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Its English name."},
            "days": {"type": "integer", "default": 1},
            "unit": {"type": "string", "enum": ["C", "F"], "default": "C", "description": "Of degrees"},
        },
        "required": ["city"],
        "additionalProperties": False,
    },
}


@pytest.mark.parametrize(
    "tool", [weather, wb.tools.tool(weather), OFFER, {"type": "function", "function": OFFER}]
)
def test_a_function_a_tool_and_a_dict_make_one_offer(tool):
    assert offers.checked([tool]) == ({"type": "function", "function": OFFER},)


def test_a_parameter_may_have_any_name_and_no_type():
    def odd(schema, /, _id: int, *, title: bool = True, **more):
        """Odd."""

    [offer] = offers.checked([odd])
    fields = offer["function"]["parameters"]["properties"]
    assert {name: one["type"] for name, one in fields.items()} == {
        "schema": "string",
        "_id": "integer",
        "title": "boolean",
    }


def test_the_built_in_tools_can_be_offered():
    made = offers.checked([wb.tools.calculator, wb.tools.calendar()])
    assert [len(offer["function"]["parameters"]["properties"]) for offer in made] == [1, 0]


def undescribed(city: str):
    pass


def unwritable(table: pd.DataFrame):
    """Takes what JSON cannot hold."""


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        (weather, "takes a list"),
        (["weather"], "is not a function"),
        ([lambda: 1], "has no name"),
        ([undescribed], "Add a docstring"),
        ([unwritable], "unwritable has no JSON Schema"),
        ([weather, OFFER], "2 tools are named 'weather'"),
        ([{"name": "two words"}], "cannot call 'two words'"),
        ([{"name": "f", "input_schema": {}}], "is not a tool"),
        ([{"name": "f", "parameters": {"type": "dict"}}], "of the tool f is not a valid JSON Schema"),
    ],
)
def test_a_bad_tool_is_refused(tools, said):
    with pytest.raises(wb.SetupError, match=said):
        Scripted().generate("Go", tools=tools)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CALLED, id="Granite, Qwen, SmolLM3"),
        pytest.param(f"<tool_call>{OSLO}", id="no closing mark"),
        pytest.param(OSLO.replace("arguments", "parameters"), id="Llama"),
        pytest.param(f"<|python_tag|>{OSLO}", id="Llama with its tag"),
        pytest.param(f"[TOOL_CALLS] [{OSLO}]", id="Mistral"),
        pytest.param('[TOOL_CALLS]weather[ARGS]{"city": "Oslo", "days": 2}', id="later Mistral"),
        pytest.param(f"<|tool_call|>[{OSLO}]<|/tool_call|>", id="Phi"),
        pytest.param('<|tool_call_start|>[weather("Oslo", days=2)]<|tool_call_end|>', id="LFM2"),
        pytest.param(
            "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n"
            "<parameter=days>\n2\n</parameter>\n</function>\n</tool_call>",
            id="Qwen3.5",
        ),
        pytest.param(f"<think>{CALLED.replace('Oslo', 'Rome')}?</think>{CALLED}", id="after a thought"),
    ],
)
def test_each_familys_call_is_read(text):
    reply = reply_to(text)
    assert (reply.text, reply.finish_reason) == ("", "tool_calls")
    assert [(c.name, c.arguments, c.error) for c in reply.tool_calls] == [
        ("weather", {"city": "Oslo", "days": 2}, None)
    ]


@pytest.mark.parametrize(
    "text", ["It is mild.\n", '{"name": "Ann", "age": 3}', "[1] weather(city='Oslo')", "a < b"]
)
def test_a_reply_with_no_call_is_whole(text):
    assert reply_to(text) == Completion(text)


def test_a_mark_inside_an_argument_is_text():
    [call] = reply_to(CALLED.replace("Oslo", "</tool_call>")).tool_calls
    assert call.arguments["city"] == "</tool_call>"


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        ('{"name": "weather", "arguments": {"city": Oslo}}', "cannot be read"),
        ('{"name": "weather", "arguments": ["Oslo"]}', "cannot be read"),
        ('{"name": "weather", "city": "Oslo"}', "cannot be read"),
        ("weather(city=open('notes').read())", "cannot be read"),
        ("", "cannot be read"),
        ('{"name": "wether", "arguments": {}}', "There is no tool 'wether'. The tools are: weather."),
        ('{"name": "weather", "arguments": {}}', "'city' is a required property"),
        ('{"name": "weather", "arguments": {"city": "Oslo", "days": "two"}}', "at $.days"),
        ('{"name": "weather", "arguments": {"city": "Oslo", "hour": 2}}', "'hour' was unexpected"),
    ],
)
def test_a_malformed_call_says_why_and_spares_the_rest(bad, error):
    reply = reply_to(f"One moment.\n{CALLED}<tool_call>{bad}</tool_call>{CALLED}")
    assert reply.text == "One moment."
    assert [call.error is None for call in reply.tool_calls] == [True, False, True]
    assert error in reply.tool_calls[1].error


def test_a_cut_call_keeps_what_was_written():
    reply = reply_to(Completion(CALLED[:45], "length"))
    [call] = reply.tool_calls
    assert (reply.finish_reason, call.name, call.error) == ("length", "weather", reading.CUT_CALL)
    assert call.written == CALLED[12:44]


PIECES = [*written.ALL_MARKS, OSLO, OSLO[:30], "Hi", " ", "\n", "<", "[", "{", '"', "weather(", ")"]


@given(st.lists(st.sampled_from(sorted(PIECES)), max_size=6).map("".join))
def test_whatever_is_written_a_stream_is_the_replys_text(text):
    model, shown = Scripted(text, cache=False), []
    with wb.job(on_text=shown.append):
        [reply] = model.generate("Go", tools=[weather])
    assert "".join(shown) == reply.text


def test_text_before_a_call_is_streamed_as_it_comes():
    assert list(Scripted(f"Wait {CALLED}").stream("Go", tools=[weather])) == list("Wait")


def test_a_whole_exchange_is_cached_and_free():
    model = Scripted(lambda text, _: "Mild." if "[tool]" in text else CALLED * 2)

    def exchange():
        [reply] = model.generate([ASKED], tools=[weather])
        results = [call.result({"degrees": 9}) for call in reply.tool_calls]
        return reply, model.generate([ASKED, reply.message, *results], tools=[weather])

    first = exchange()
    with wb.budget(calls=0):
        assert exchange() == first
    assert len({call.id for call in first[0].tool_calls}) == 2
    assert model.history()[0].prompt_text.endswith('[tool]\n{"degrees": 9}')


@pytest.mark.parametrize(
    "call",
    [
        ToolCall("weather", {"city": "Å"}, "a"),
        {"id": "a", "name": "weather", "arguments": {"city": "Å"}},
        {"id": "a", "type": "function", "function": {"name": "weather", "arguments": '{"city":"\\u00c5"}'}},
    ],
)
def test_tool_turns_may_be_written_by_hand(call):
    turns = [{"role": "assistant", "content": None, "tool_calls": [call]}, {"role": "tool", "content": "9"}]
    sent = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Å"}'}}
    assert Scripted().render([ASKED, *turns])[1:] == [
        {"role": "assistant", "content": "", "tool_calls": [sent]},
        {"role": "tool", "content": "9", "tool_call_id": "a"},
    ]


TURN = Completion("", tool_calls=(ToolCall("weather", id="a"),)).message


@pytest.mark.parametrize(
    ("turns", "said"),
    [
        ([TURN], "has no result"),
        ([TURN, ASKED], "has no result"),
        ([{"role": "tool", "content": "9"}], "answers no tool call"),
        ([TURN, ToolCall("weather", id="b").result(9)], "answers no tool call"),
        ([{"role": "assistant", "tool_calls": ["weather"]}], "is not a tool call"),
        ([TURN, {"role": "tool", "content": 9}], "is not a chat message"),
    ],
)
def test_a_broken_exchange_is_refused(turns, said):
    with pytest.raises(wb.SetupError, match=said):
        Scripted().generate([ASKED, *turns])


def solver_on(model):
    return lambda item: model.generate(item["input"], tools=[weather])[0].finish_reason


TABLE = pd.DataFrame({"input": ["Oslo?", "Rome?"], "target": "tool_calls"})


def test_a_saved_run_keeps_tools_calls_and_thoughts(tmp_path):
    run = wb.evaluate(solver_on(Scripted(f"<think>Hm</think>{CALLED}<tool_call>?")), TABLE, "exact")
    assert len(run.answers[0].calls[0].completion.tool_calls) == 2
    assert wb.load_run(run.save(tmp_path / "run.json")).answers[0].calls == run.answers[0].calls


def test_an_estimate_counts_the_tools_and_knows_what_is_cached():
    model = Scripted(CALLED)
    assert wb.estimate(solver_on(model), TABLE).tokens > 2 * (1 + 512 + 20)
    wb.evaluate(solver_on(model), TABLE, "exact")
    assert wb.estimate(solver_on(model), TABLE).calls == 0


def test_a_calls_view_shows_its_calls_and_folds_tools_and_thought():
    model = Scripted(f"<think><b>Hm</think>{CALLED}")
    model.generate("Go", tools=[weather])
    *folds, rest = model.history()[0]._repr_html_().split("</details>")
    assert "Its English name" in folds[0]
    assert "&lt;b&gt;Hm" in folds[1]
    assert "weather(city=&#x27;Oslo&#x27;, days=2)" in rest


@pytest.mark.parametrize("calls", [False, True])
def test_a_panel_shows_a_thought_once_and_folded(calls):
    view = AnswerView(calls=calls)
    view.show(wb.answer(Scripted("<think>Pondering</think>4"), "{input}")("Go"))
    assert view.value.count("Pondering") == 1
    assert "Pondering" in view.value.partition("<details>")[2].partition("</details>")[0]
