"""Schemas, tool calls and thoughts on loopback servers in the shapes of OpenAI, vLLM, Gemini and others."""

import json

import pandas as pd
import pytest
from loopback import Loopback, Response, chat, error
from pydantic import BaseModel

import workbench as wb
from workbench.models import cache
from workbench.models.hosted import shapes
from workbench.tuning.origins import revive

ASKED = {"role": "user", "content": "Go"}
ANN = '{"name": "Ann", "age": 31}'
SIGNATURE = {"google": {"thought_signature": "c2ln"}}


class Person(BaseModel):
    name: str
    age: int


def weather(city: str):
    """The forecast for a city."""


def says(*texts, **more):
    return lambda request: chat(request, *texts, **more)


def gemini_error(message):
    return Response([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}], 400)


def owned_by(server, owner):
    server.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": owner}]}


def last_turn(body):
    return body["messages"][-1]["content"]


def test_a_schema_goes_as_response_format_and_leaves_the_prompt_alone():
    with Loopback(ANN) as server:
        model = wb.OpenAIModel("m", server.url)
        assert model.generate([ASKED], schema=Person)[0].json() == {"name": "Ann", "age": 31}
    [body] = server.bodies
    assert list(body["response_format"]["json_schema"]["schema"]["properties"]) == ["name", "age"]
    assert (body["messages"], model.history()[0].notes) == ([ASKED], ())


@pytest.mark.parametrize(
    ("schema", "strict"), [(Person, True), (list[Person], False), (Person.model_json_schema(), False)]
)
def test_strict_is_asked_only_where_openai_allows_it(schema, strict):
    assert shapes.response_format(wb.models.schemas.checked(schema))["json_schema"]["strict"] is strict


@pytest.mark.parametrize(
    "first",
    [
        error(400, "Invalid parameter: 'json_schema' is not supported.", param="response_format"),
        error(400, "The JSON schema has features that are not supported: {'temperature': {'not': {}}}"),
        gemini_error("Unknown name \"$defs\" at 'generation_config.response_schema': Cannot find field."),
        error(500, "invalid JSON schema in format"),
        "Ann is thirty-one.",
        says("Sure! Ann is a person who", "length"),
    ],
    ids=["OpenAI", "vLLM", "Gemini", "Ollama", "ignored", "ignored at length"],
)
def test_a_schema_that_is_refused_or_ignored_becomes_an_instruction(first):
    with Loopback([first, f"```json\n{ANN}\n```"]) as server:
        model = wb.OpenAIModel("m", server.url)
        replies = [model.generate(text, schema=Person)[0].text for text in ("Go", "Again")]
    assert replies == [ANN, ANN]
    assert ["response_format" in body for body in server.bodies] == [True, False, False]
    assert all("temperature" in body for body in server.bodies)
    call = model.history()[0]
    assert call.prompt_text.startswith(f"[user]\nAgain\n\n{shapes.INSTRUCTION}")
    assert "so the prompt states it" in call.notes[0]


def test_one_refused_schema_does_not_speak_for_another():
    with Loopback([error(400, "Invalid schema"), ANN, "[1]"]) as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go", schema=Person)
        model.generate("Go", schema=list[int])
    assert "response_format" in server.bodies[-1]


@pytest.mark.parametrize(("second", "reason"), [(ANN, "stop"), ('{"name": 1}', "invalid")])
def test_a_misfit_gets_one_repair_which_is_billed_noted_and_cached(second, reason):
    with Loopback([error(400, "No response_format is supported"), '{"name": "Ann"}', second]) as server:
        model = wb.OpenAIModel("m", server.url)
        with wb.budget() as budget:
            reasons = [model.generate("Go", schema=Person)[0].finish_reason for _ in range(2)]
    assert (reasons, len(server.bodies)) == ([reason] * 2, 3)
    assert "'age' is a required property" in last_turn(server.bodies[-1])
    assert json.dumps(server.bodies[-1]).count("Reply with one JSON") == 1
    assert shapes.REPAIRED in model.history()[0].notes
    assert model.history()[0].tokens == budget.spent.tokens


def test_a_repair_that_is_rejected_keeps_the_first_reply():
    with Loopback(['{"name": "Ann"}', error(400, "That passes the context length")]) as server:
        [reply] = wb.OpenAIModel("m", server.url).generate("Go", schema=Person)
    assert (reply.text, reply.finish_reason) == ('{"name": "Ann"}', "invalid")


def test_a_repair_keeps_to_the_budget():
    with Loopback("{}") as server, pytest.raises(wb.BudgetSpent), wb.budget(calls=1):
        wb.OpenAIModel("m", server.url).generate("Go", schema=Person)
    assert len(server.bodies) == 1


def test_a_stream_never_shows_a_reply_that_is_then_repaired():
    with Loopback(['{"name": "Bob"}', ANN]) as server:
        assert "".join(wb.OpenAIModel("m", server.url).stream("Go", schema=Person)) == ANN


@pytest.mark.parametrize(("text", "finish"), [('{"name": "A', "length"), ("I cannot.", "content_filter")])
def test_a_cut_or_refused_reply_is_not_repaired(text, finish):
    with Loopback(says(text, finish)) as server:
        wb.OpenAIModel("m", server.url).generate("Go", schema=Person)
    assert len(server.bodies) == 1


def call(city, **more):
    return {"type": "function", "function": {"name": "weather", "arguments": f'{{"city": "{city}"}}'}, **more}


def fragments(index, city):
    opening = {"index": index, "id": city, "function": {"name": "weather", "arguments": ""}}
    return [
        opening,
        *({"index": index, "function": {"arguments": text}} for text in ('{"city"', f': "{city}"}}')),
    ]


def streams(parts, finish="tool_calls"):
    deltas = [{"content": "One moment."}, *({"tool_calls": [part]} for part in parts)]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return lambda _: Response(iter([{"choices": [choice]} for choice in choices]))


@pytest.mark.parametrize(
    "reply",
    [
        says("One moment.", "tool_calls", tool_calls=[call("Oslo", id="a"), call("Rome", id="b")]),
        streams(fragments(0, "Oslo") + fragments(1, "Rome")),
        streams(
            [part for pair in zip(fragments(0, "Oslo"), fragments(1, "Rome"), strict=True) for part in pair]
        ),
        streams([call("Oslo", id=""), call("Rome", id="")], "stop"),
        streams([call("Oslo", id="a", index=0), call("Rome", id="b", index=0)], "stop"),
        "One moment.\n"
        + "".join(f"<tool_call>{json.dumps(call(c)['function'])}</tool_call>" for c in ("Oslo", "Rome")),
    ],
    ids=["whole", "OpenAI and vLLM", "interleaved", "Gemini", "one index", "left in the text"],
)
def test_each_servers_calls_are_read(reply):
    with Loopback(reply) as server:
        model = wb.OpenAIModel("m", server.url)
        shown = "".join(model.stream("Go", tools=[weather]))
        [made] = model.generate("Go", tools=[weather])
    assert (shown, made.text, made.finish_reason) == ("One moment.", "One moment.", "tool_calls")
    assert [(one.arguments, one.error) for one in made.tool_calls] == [
        ({"city": "Oslo"}, None),
        ({"city": "Rome"}, None),
    ]
    assert len({one.id for one in made.tool_calls} - {""}) == 2
    assert [body["tools"][0]["function"]["name"] for body in server.bodies] == ["weather"]


def test_a_call_goes_back_as_it_came_with_geminis_signature_and_from_the_cache():
    sent = call("Oslo", id="a", extra_content=SIGNATURE)
    with Loopback([says(None, "stop", tool_calls=[sent]), "Mild."]) as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate([ASKED], tools=[weather])
        [reply] = model.generate([ASKED], tools=[weather])
        model.generate([ASKED, reply.message, reply.tool_calls[0].result("9")], tools=[weather])
    assert server.bodies[1]["messages"][1:] == [
        {"role": "assistant", "content": "", "tool_calls": [sent]},
        {"role": "tool", "content": "9", "tool_call_id": "a"},
    ]


@pytest.mark.parametrize(
    "bad",
    [
        says(None, "tool_calls", tool_calls=[{"function": {"name": "weather", "arguments": '{"city": '}}]),
        says(None, "tool_calls", tool_calls=[{"id": "a"}]),
        says(None, "tool_calls"),
        says(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_malformed_call_is_a_clear_result_and_spares_the_batch(bad):
    good = says(None, "tool_calls", tool_calls=[call("Oslo", id="a")])
    with Loopback(lambda request: (bad if last_turn(request.body) == "bad" else good)(request)) as server:
        model = wb.OpenAIModel("m", server.url)
        run = wb.evaluate(
            lambda item: model.generate(item["input"], tools=[weather])[0].tool_calls[0].error or "fine",
            pd.DataFrame({"input": ["one", "bad", "two"], "target": "fine"}),
            "exact",
        )
    assert [answer.value[:23] for answer in run.answers] == ["fine", "The call cannot be read", "fine"]


@pytest.mark.parametrize(
    "field", [{"tool_calls": [call("Oslo")]}, {"function_call": call("Oslo")["function"]}]
)
def test_a_call_that_nobody_asked_for_is_no_answer_and_is_noted(field):
    with Loopback(says("Let me look.", "tool_calls", **field)) as server:
        answer = wb.answer(wb.OpenAIModel("m", server.url), "{input}")("Weather?")
    assert answer.status == "unparsed"
    assert "The model called weather, though tools= offered none. Nothing was run." in answer.notes


def test_a_key_in_a_call_is_hidden():
    key = "sk-0123456789abcdef"
    with Loopback(says(None, tool_calls=[call(key)])) as server:
        [reply] = wb.OpenAIModel("m", server.url, api_key=key).generate("Go", tools=[weather])
    assert reply.tool_calls[0].arguments == {"city": "[hidden]"}


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unsupported parameter.", param="tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        gemini_error("Function calling is not enabled for models/gemma"),
        error(400, "registry.ollama.ai/library/m:latest does not support tools"),
        error(500, "tools param requires --jinja flag"),
        says("It is mild.", about={"system_fingerprint": "b1-3c585b3"}),
    ],
)
def test_a_server_with_no_tools_says_so(refusal):
    with Loopback(refusal) as server, pytest.raises(wb.SetupError, match="m does not take these tools"):
        server.pages["/props"] = {"chat_template_caps": {"supports_tools": False}}
        wb.OpenAIModel("m", server.url).generate("Go", tools=[weather])


def test_a_budget_reserves_the_tools():
    long = {"name": "f", "description": "word " * 500}
    with Loopback() as server, pytest.raises(wb.BudgetSpent), wb.budget(tokens=1000):
        wb.OpenAIModel("m", server.url).generate("Go", 8, tools=[long])


def test_extra_cannot_silently_replace_a_schema_or_the_switch():
    with Loopback() as server:
        with pytest.raises(wb.SetupError, match="extra= has response_format"):
            wb.OpenAIModel("m", server.url, extra={"response_format": {}}).generate("Go", schema=Person)
        with pytest.raises(wb.SetupError, match="extra= has reasoning_effort"):
            wb.OpenAIModel("m", server.url, extra={"reasoning_effort": "low"}, think=False)


def switches(body):
    return {name: body[name] for name in ("reasoning_effort", "chat_template_kwargs") if name in body}


def template_switch(on):
    return {"chat_template_kwargs": {"enable_thinking": on, "thinking": on}}


def hybrid(**about):
    """A model that thinks unless it is told not to."""

    def reply(request):
        off = switches(request.body) in (template_switch(False), {"reasoning_effort": "none"})
        return chat(request, "4", about=about, **({} if off else {"reasoning": "Hm."}))

    return reply


@pytest.mark.parametrize(
    ("owner", "think", "sent"),
    [
        ("vllm", True, template_switch(True)),
        ("llamacpp", False, template_switch(False)),
        ("google", True, {"reasoning_effort": "medium"}),
        ("library", False, {"reasoning_effort": "none"}),
    ],
)
def test_each_kind_of_server_gets_its_own_switch(owner, think, sent):
    with Loopback(hybrid()) as server:
        owned_by(server, owner)
        model = wb.OpenAIModel("m", server.url, think=think)
        [reply] = model.generate("Go", 10)
    [body] = server.bodies
    assert (switches(body), body["max_tokens"]) == (sent, 10 + 8192 * think)
    assert (reply.text, reply.thought, model.history()[0].notes) == ("4", "Hm." * think, ())


@pytest.mark.parametrize(
    ("owner", "fingerprint", "sent"),
    [
        ("vllm", None, [{}, template_switch(False), template_switch(False)]),
        ("library", "fp_ollama", [{}, {"reasoning_effort": "none"}, {"reasoning_effort": "none"}]),
        ("google", None, [{}, {}]),
    ],
)
def test_thinking_is_off_by_default_where_a_template_has_the_switch(owner, fingerprint, sent):
    with Loopback(hybrid(system_fingerprint=fingerprint)) as server:
        owned_by(server, owner)
        model = wb.OpenAIModel("m", server.url)
        thoughts = {model.generate(text)[0].thought for text in ("Go", "Again")}
    assert list(map(switches, server.bodies)) == sent
    assert thoughts == {"Hm." if owner == "google" else ""}


def test_a_blank_reply_is_asked_for_again_with_thinking_off():
    def reply(request):
        return chat(request, "4" if switches(request.body) else "", about={"system_fingerprint": "fp_ollama"})

    with Loopback(reply) as server:
        assert wb.OpenAIModel("m", server.url).generate("Go")[0].text == "4"


def test_a_model_that_thinks_whatever_the_switch_says_gets_room():
    def reply(request):
        done = request.body["max_tokens"] > 100
        return chat(request, "4" if done else "", "stop" if done else "length", reasoning="Hm.")

    with Loopback(reply) as server:
        owned_by(server, "vllm")
        model = wb.OpenAIModel("m", server.url, think=False)
        assert model.generate("Go")[0].text == "4"
    assert model.history()[0].notes == ("The model thought, in spite of think=False.",)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unsupported value: 'medium'.", param="reasoning_effort"),
        error(400, '"m" does not support thinking'),
        gemini_error("Thinking is not enabled for models/m"),
    ],
)
def test_a_refused_switch_is_left_out_with_its_room(refusal):
    with Loopback([refusal, "4"]) as server, pytest.warns(match="the server decides whether"):
        model = wb.OpenAIModel("m", server.url, think=True)
        assert model.generate("Go", 10)[0].text == "4"
    assert (switches(server.bodies[1]), server.bodies[1]["max_tokens"]) == ({}, 10)


def test_think_has_its_own_cache():
    with Loopback(hybrid()) as server:
        replies = [wb.OpenAIModel("m", server.url, think=on).generate("Go")[0] for on in (True, False, True)]
    assert ([reply.thought for reply in replies], len(server.bodies)) == (["Hm.", "", "Hm."], 2)


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_a_thought_that_never_ends_says_so(finish):
    with Loopback(says("", finish, reasoning_content="Hm")) as server:
        answer = wb.answer(wb.OpenAIModel("m", server.url, think=True), "{input}")("Go")
    assert answer.status != "ok"
    assert wb.models.reading.ENDLESS in answer.notes


@pytest.mark.parametrize(("tokens", "source"), [(2, "cache"), (300, "live")])
def test_a_format_1_reply_that_came_after_an_unseen_thought_is_made_again(tokens, source):
    with Loopback("Four.") as server:
        model = wb.OpenAIModel("m", server.url)
        model.generate("Go")
        key = cache.key_of(model._identity, ["Go", model.history()[0].parameters])
        cache.store(key, cache.lookup(key)[0] | {"made": None, "completion_tokens": tokens})
        model.generate("Go")
    assert model.history()[0].source == source


@pytest.mark.parametrize(
    "refusal", [error(400, "System role not supported"), gemini_error("Developer instruction is not enabled")]
)
def test_a_refused_system_message_joins_the_users_turn(refusal):
    with Loopback([refusal, "ok"]) as server:
        wb.OpenAIModel("m", server.url).generate([{"role": "system", "content": "Be brief."}, ASKED])
    assert server.bodies[1]["messages"] == [{"role": "user", "content": "Be brief.\n\nGo"}]


def test_a_recipe_keeps_think():
    model = wb.OpenAIModel("m", "http://localhost:8000/v1", think=True)
    assert revive(model.origin(), "model")._identity == model._identity
