"""Chat templates on a tiny model: each has one family's habits with tools, thoughts, dates and turns."""

import shutil
from datetime import date

import pytest
from tiny import make_write, tiny

import workbench as wb
from workbench.models import ToolCall, cache

ASKED = {"role": "user", "content": "Go"}
SYSTEM = {"role": "system", "content": "Be brief."}
CALL = ToolCall("weather", {"city": "Oslo"}, "call_from_a_server")
EXCHANGE = [ASKED, {"role": "assistant", "tool_calls": [CALL]}, CALL.result("9 degrees")]
OSLO = '{"name": "weather", "arguments": {"city": "Oslo"}}'


def weather(city: str):
    """The forecast for a city."""


def template(head="", turn="", prompt="", otherwise=""):
    """`head` comes first, `turn` after each message's text, and `prompt` where the reply is to begin."""
    turns = (
        "{% for m in messages %}<|im_start|>{{ m.role }}: {{ m.content }}" + turn + "<|im_end|> {% endfor %}"
    )
    asks = "{% if add_generation_prompt %}<|im_start|>assistant: " + prompt
    return head + turns + asks + "{% else %}" + otherwise + "{% endif %}"


def each_call(text):
    return "{% for c in m.tool_calls %}" + text + "{% endfor %}"


LISTED = "{% if tools %}{{ tools | tojson }}{% endif %}"
NINE = "{% if c.id | length != 9 %}{{ raise_exception('An id has 9 characters') }}{% endif %}"
FAMILIES = {
    "Granite": (
        template(LISTED, each_call("<tool_call>{{ c.function | tojson }}</tool_call>")),
        f"<tool_call>{OSLO}",
    ),
    "SmolLM3": (template("{{ xml_tools }}"), f"<tool_call>\n{OSLO}\n</tool_call>"),
    "Llama": (template(LISTED, each_call("{{ c.function | tojson }}")), OSLO),
    "Mistral": (
        template(LISTED, each_call(NINE + "[TOOL_CALLS][{{ c.function | tojson }}]")),
        f"[TOOL_CALLS][{OSLO}]",
    ),
    "Phi": (template(turn="{{ m.tools }}"), f"<|tool_call|>[{OSLO}]<|/tool_call|>"),
    "LFM2": (template(LISTED), "<|tool_call_start|>[weather(city='Oslo')]<|tool_call_end|>"),
}
SPECIAL = {
    "Mistral": ["[TOOL_CALLS]"],
    "Phi": ["<|tool_call|>", "<|/tool_call|>"],
    "LFM2": ["<|tool_call_start|>", "<|tool_call_end|>"],
}
SWITCH = template(prompt="{% if enable_thinking is false %}<think></think>{% endif %}")
DATED = template("{% if strftime_now is defined %}{{ strftime_now('%-d %B %Y, ' ~ '%a') }}{% endif %}")
PHI = template(otherwise="<|endoftext|>")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def having(folder, tmp_path):
    """A model with this template, in which spare special tokens are renamed to `special`."""

    def make(source, special=(), **options):
        if not (own := tmp_path / "model").exists():
            shutil.copytree(folder, own)
            (own / "chat_template.jinja").write_text(source)
            for spare, name in zip(("<repo_name>", "<reponame>"), special, strict=False):
                for file in own.glob("tokenizer*.json"):
                    file.write_text(file.read_text().replace(spare, name))
        return wb.LocalModel(own, **options)

    return make


@pytest.mark.parametrize("family", FAMILIES)
def test_tools_calls_and_results_go_through_each_familys_template(having, monkeypatch, family):
    source, written = FAMILIES[family]
    model = make_write(monkeypatch, having(source, SPECIAL.get(family, ())), written)
    assert list(model.stream(EXCHANGE, tools=[weather])) == []
    call = model.history()[0]
    assert [(one.name, one.arguments, one.error) for one in call.completion.tool_calls] == [
        (CALL.name, CALL.arguments, None)
    ]
    assert call.prompt_text == model.render(EXCHANGE, [weather])
    assert call.prompt_tokens == model.count_tokens(EXCHANGE, [weather])
    assert "The forecast for a city." in call.prompt_text
    assert written in call.prompt_text.partition("tool: 9 degrees")[0]


@pytest.mark.parametrize(
    "source", [template(), template(LISTED, each_call("CALL {{ c.function.name }}"))], ids=["none", "unknown"]
)
@pytest.mark.parametrize("asking", [{"prompt": "Go", "tools": [weather]}, {"prompt": EXCHANGE}])
def test_a_model_with_no_tool_format_says_so(having, source, asking):
    with pytest.raises(wb.SetupError, match="has no format for tool calls"):
        having(source).generate(**asking)


def test_with_tools_raw_text_is_the_users_turn(having):
    model = having(FAMILIES["Granite"][0])
    assert model.render("Go", [weather]) == model.render([ASKED], [weather])


def test_a_special_tokens_name_in_a_tool_a_call_or_a_result_stays_text(having):
    def turn_ends(text):
        call = {"name": "f", "arguments": f'{{"a": "{text}"}}'.replace("<", "\\u003c")}
        turns = [ASKED, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": text}]
        tools = wb.models.tool_use.offers.checked([{"name": "f", "description": text}])
        return tokenizer.encode(wb.models.calls.checked(turns), tools)[1].count(tokenizer.end_token)

    tokenizer = having(FAMILIES["Granite"][0])._tokenizer
    assert turn_ends("<|im_end|>") == turn_ends("plain") == 3


def test_thinking_is_off_unless_it_is_asked_for(having):
    assert having(SWITCH).render([ASKED]).endswith("assistant: <think></think>")
    assert having(SWITCH, think=True).render([ASKED]).endswith("assistant: ")


def test_a_thought_that_is_asked_for_has_its_room_at_once(having, monkeypatch):
    model = make_write(monkeypatch, having(SWITCH, think=True), "<think>It may be three or five.</think>Four")
    with wb.budget(calls=1):
        assert model.generate([ASKED], 3) == [
            wb.models.Completion("Four", thought="It may be three or five.")
        ]


def test_a_score_or_a_prefill_follows_no_thought(having):
    model = having(SWITCH, think=True)
    model.score([ASKED], ["Yes"])
    assert model.history()[0].prompt_text.endswith("</think>")
    assert model.render([ASKED, {"role": "assistant", "content": "So"}]).endswith("</think>So")


def test_a_model_that_cannot_think_says_so(having):
    with pytest.raises(wb.SetupError, match="no switch for thinking"):
        having(template(), think=True).generate([ASKED])


def test_the_date_is_fixed(having):
    assert (
        having(DATED).render([ASKED])
        == "1 January 2026, Thu<|im_start|>user: Go<|im_end|> <|im_start|>assistant: "
    )


@pytest.mark.parametrize(
    "source",
    [
        template("{% if messages[0].role == 'system' %}{{ raise_exception('No such role') }}{% endif %}"),
        template().replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refused", "dropped"],
)
def test_a_system_message_joins_the_users_turn_where_there_is_none_for_it(having, source):
    assert having(source).render([SYSTEM, ASKED]).startswith("<|im_start|>user: Be brief.\n\nGo<|im_end|>")


def as_released(model, question, change):
    """Rewrite a stored entry as the released version would have left it."""
    key = cache.key_of(model._identity, question)
    cache.store(key, change((cache.lookup(key) or [None])[0]))


def old_facts(end_of_turn):
    return lambda _: {"chat": True, "context": 2048, "end_of_turn": end_of_turn}


def test_a_turn_ends_with_one_token_though_the_template_ends_the_text_too(having):
    as_released(having(PHI), "facts", old_facts("<|im_end|> <|endoftext|>"))
    assert having(PHI).end_of_turn == "<|im_end|>"


@pytest.mark.parametrize(
    ("source", "comes"), [(SWITCH, "live"), (DATED, "live"), (template(), "cache")], ids=range(3)
)
def test_a_released_reply_is_kept_unless_its_template_had_a_switch_or_a_date(having, source, comes):
    model, yesterday = having(source), f"Today is {date.today()}"
    model.score([ASKED], ["Yes"])
    as_released(model, [[ASKED], {"continuations": ["Yes"]}], lambda reply: reply | {"made": None})
    as_released(model, "facts", old_facts("<|im_end|>"))
    as_released(model, ["render", [ASKED]], lambda _: yesterday)
    (model := having(source)).score([ASKED], ["Yes"])
    assert model.history()[0].source == comes
    assert (model.render([ASKED]) == yesterday) is (comes == "cache")


def test_granite_calls_a_tool_and_answers_from_its_result():
    model, asked = (
        wb.LocalModel("ibm-granite/granite-4.0-350m"),
        {"role": "user", "content": "Weather in Oslo?"},
    )
    [reply] = model.generate([asked], 32, tools=[weather])
    assert [(call.name, call.arguments, call.error) for call in reply.tool_calls] == [
        ("weather", {"city": "Oslo"}, None)
    ]
    turns = [asked, reply.message, reply.tool_calls[0].result("Snow, 17 degrees below zero")]
    assert "17" in model.generate(turns, 24, tools=[weather])[0].text


@pytest.mark.full
def test_smollm3_calls_a_tool_and_thinks_only_when_asked():
    name, asked = "HuggingFaceTB/SmolLM3-3B", [{"role": "user", "content": "What is the weather in Oslo?"}]
    model, thinker = wb.LocalModel(name), wb.LocalModel(name, think=True, reasoning_tokens=4)
    [reply] = model.generate(asked, 32, tools=[weather])
    assert ([call.arguments for call in reply.tool_calls], reply.thought) == ([{"city": "Oslo"}], "")
    assert "01 January 2026" in model.history()[0].prompt_text
    assert thinker.generate([SYSTEM, *asked], 2)[0].ended_in_thought
