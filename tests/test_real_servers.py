"""Schemas, tool calls and thoughts on a real Ollama and a real llama-server, which hold Granite 4.0 350M.

Granite was not trained to think. Its templates here have a switch that opens a thought, and examples show
it the rest.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from ollama_server import fetch, gguf_in, granite_as_llama, llama_server, ollama_in
from pydantic import BaseModel

import workbench as wb

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not shutil.which("ollama"), reason="ollama is not on PATH; conda-forge has it"),
]

GRANITE = "ibm-granite/granite-4.0-350m"
GO_TEMPLATE = """<|start_of_role|>system<|end_of_role|>You are a helpful assistant.
{{- if .Tools }} You may call these tools:
<tools>
{{- range .Tools }}
{{ . }}
{{- end }}
</tools>
Write each call as JSON between tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|end_of_text|>
{{ range .Messages }}
{{- if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response>
{{- else }}<|start_of_role|>{{ .Role }}<|end_of_role|>
{{- if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}
{{- end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>{{ if .Think }}<think>{{ end }}"""
JINJA_TURNS = (
    "{% for m in messages %}<|start_of_role|>{{ m.role }}<|end_of_role|>"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ m.content }}<|end_of_text|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start_of_role|>assistant<|end_of_role|>{% endif %}"
)
JINJA_SWITCH = "{% if add_generation_prompt and enable_thinking is not false %}<think>{% endif %}"


class Person(BaseModel):
    name: str
    age: int


def weather(city: str):
    """The forecast for a city."""


def user(text):
    return {"role": "user", "content": text}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    fetch(GRANITE, folder := tmp_path_factory.mktemp("granite"))
    granite_as_llama(folder / "weights")
    with ollama_in(folder) as (url, create):
        create("granite", f'FROM ./weights\nTEMPLATE """{GO_TEMPLATE}"""\nPARAMETER num_thread 1\n', "q8_0")
        create("bare", 'FROM granite\nTEMPLATE """{{ .Prompt }}"""\n')
        yield url, gguf_in(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=["Ollama", "llama-server"])
def served(request, ollama):
    """Makes a model: `granite` has tools, `thinker` the switch, and `bare` neither."""
    url, gguf = ollama
    if request.param == "Ollama":
        yield lambda name, **options: wb.OpenAIModel(name.replace("thinker", "granite"), url, **options)
        return
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on PATH; conda-forge's llama.cpp has it")
    own = Path(hf_hub_download(GRANITE, "chat_template.jinja")).read_text()
    with llama_server(gguf, own) as calls, llama_server(gguf, JINJA_TURNS + JINJA_SWITCH) as thinks:
        yield lambda name, **options: wb.OpenAIModel(name, calls if name == "granite" else thinks, **options)


def test_a_reply_is_held_to_its_schema(served):
    model = served("granite", think=False)
    assert model.generate("Ann is 31. Give her name and age.", 40, schema=Person)[0].json() == {
        "name": "Ann",
        "age": 31,
    }
    assert model.history()[0].notes == ()


def test_a_schema_that_the_server_cannot_take_ends_in_a_fit_or_a_clear_misfit(served):
    model = served("granite", think=False)
    schema = {
        "type": "object",
        "properties": {"name": {"type": "string", "pattern": "A(?=n)"}},
        "required": ["name"],
    }
    [reply] = model.generate("Ann is 31. Give her name.", 60, schema=schema)
    assert reply.misfit or "An" in reply.json()["name"]
    assert "so the prompt states it" in model.history()[0].notes[0]


def test_a_tool_is_called_whole_or_streamed_and_its_result_is_read(served):
    model, asked = served("granite", think=False, cache=False), user("What is the weather in Oslo?")
    [reply] = model.generate([asked], 40, tools=[weather])
    assert "".join(model.stream([asked], max_tokens=40, tools=[weather])) == reply.text
    for call in model.history(2):
        assert [(one.arguments, one.error) for one in call.completion.tool_calls] == [
            ({"city": "Oslo"}, None)
        ]
    turns = [asked, reply.message, reply.tool_calls[0].result("Snow, 17 degrees below zero")]
    assert "17" in model.generate(turns, 30, tools=[weather])[0].text


def test_an_agent_calls_a_tool_answers_and_goes_on_from_an_edited_call(served):
    def weather(city: str):
        """The forecast for a city."""
        return {"Oslo": "Snow, 17 degrees below zero", "Rome": "Sun, 31 degrees"}[city]

    agent = wb.agents.call_tools(served("granite", think=False), [weather], max_tokens=60)
    answer = agent("What is the weather in Oslo?")
    assert answer.steps[0].action == "weather(city='Oslo')"
    assert "17" in answer.value
    edited = agent.resume("What is the weather in Rome?", answer, 1, action='weather(city="Rome")')
    assert edited.steps[0].observation == "Sun, 31 degrees"
    assert "Rome" in edited.value
    cut_off = replace(agent, max_steps=1)("What is the weather in Oslo?")
    assert (cut_off.status, wb.agents.ending(cut_off)) == ("ok", "step limit")


def test_a_call_that_is_cut_short_is_not_one_to_run(served):
    [reply] = served("granite", think=False).generate("What is the weather in Oslo?", 14, tools=[weather])
    assert reply.finish_reason == "length"
    assert all(call.error for call in reply.tool_calls)


def test_a_model_with_no_tools_says_so(served):
    with pytest.raises(wb.SetupError, match="does not take these tools"):
        served("bare", think=False).generate("What is the weather in Oslo?", 2, tools=[weather])


def sums():
    words = {1: "One and one make two", 3: "Three and one make four", 6: "Six and one make seven"}
    for number, thought in words.items():
        yield user(f"What is {number} + 1?")
        yield {"role": "assistant", "content": f"<think>{thought}.</think>The answer is {number + 1}."}
    yield user("What is 4 + 1?")


def test_a_thought_is_kept_apart_when_it_is_asked_for(served):
    [reply] = served("thinker", think=True, reasoning_tokens=40).generate(list(sums()), 8)
    assert "five" in reply.thought
    assert "five" not in reply.text


def test_thinking_is_off_by_default(served):
    [reply] = served("thinker").generate("What is the capital of France?", 12)
    assert (reply.thought, "Paris" in reply.text) == ("", True)


def test_a_thought_that_never_ends_says_so(served):
    model = served("thinker", think=True, reasoning_tokens=2)
    assert model.generate(list(sums()), 2)[0].ended_in_thought
    assert wb.models.reading.ENDLESS in model.history()[0].notes


@pytest.mark.parametrize("served", ["Ollama"], indirect=True)
def test_a_refusal_of_the_switch_is_survived(served):
    with pytest.warns(match="refuses reasoning_effort"):
        assert served("bare", think=True).generate("One, two, three,", 3)[0].text
