"""`generate(schema=…)` for any model: what is taken for a schema, and how a reply is judged."""

import json
from dataclasses import dataclass
from datetime import date

import pytest
from loopback import Loopback
from pydantic import BaseModel
from scripted import Scripted

import workbench as wb
from workbench.models import Completion, cache


class Line(BaseModel):
    item: str
    count: int


class Invoice(BaseModel):
    due: date
    lines: list[Line]


@dataclass
class Point:
    x: int


INVOICE = '{"due": "2026-03-01", "lines": [{"item": "tea", "count": 2}]}'


def reply_to(schema, written):
    return Scripted(written).generate("Go", schema=schema)[0]


@pytest.mark.parametrize("written", [INVOICE, f"```json\n{INVOICE}\n```", f"Here it is: {INVOICE} Done."])
def test_a_reply_that_fits_is_its_json_alone(written):
    reply = reply_to(Invoice, written)
    assert reply == Completion(INVOICE, "stop")
    assert Invoice(**reply.json()).lines == [Line(item="tea", count=2)]


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        (Point, '{"x": 1}'),
        (list[int], "[1, 2]"),
        ({"enum": ["a"]}, '"a"'),
        ({"type": "null"}, "null"),
        ({}, "7"),
    ],
)
def test_any_type_or_json_schema_serves(schema, written):
    assert reply_to(schema, written).json() == json.loads(written)


@pytest.mark.parametrize(
    ("written", "misfit"),
    [
        (INVOICE.replace("2}", '"two"}'), "at $.lines[0].count, 'two' is not of type 'integer'"),
        (INVOICE.replace("2026-03-01", "March"), "at $.due, 'March' is not a 'date'"),
        ('{"lines": []}', "'due' is a required property"),
        (INVOICE.replace('"due"', '"to": 1, "due"'), "('to' was unexpected)"),
        (INVOICE.replace("2}", "NaN}"), "it is not JSON"),
        (INVOICE[:-1], "it is not JSON"),
        ("[" * 100_000, "it is not JSON"),
        ("", "it is not JSON"),
    ],
    ids=range(8),
)
def test_a_reply_that_does_not_fit_says_where_and_keeps_its_text(written, misfit):
    reply = reply_to(Invoice, written)
    assert (reply.text, reply.finish_reason) == (written, "invalid")
    assert misfit in reply.misfit
    with pytest.raises(wb.Rejected, match="does not fit the schema"):
        reply.json()


def test_a_cut_reply_has_no_value_even_where_it_looks_whole():
    reply = reply_to({"type": "integer"}, Completion("12", "length"))
    with pytest.raises(wb.Rejected, match="Raise max_tokens"):
        reply.json()


def test_the_schema_is_for_what_follows_the_thought():
    assert reply_to(Point, '<think>Say {"y": 2}?</think>{"x": 1}').json() == {"x": 1}


def test_a_thought_that_never_ends_says_so_and_spares_the_other_samples():
    model = Scripted(lambda _, sampling: "<think>Hm" if sampling.index == 1 else '{"x": 1}')
    replies = model.generate("Go", schema=Point, n=3)
    assert [reply.finish_reason for reply in replies] == ["stop", "length", "stop"]
    assert ["inside its thought" in note for call in model.history(3) for note in call.notes] == [True]
    with pytest.raises(wb.Rejected, match="Raise reasoning_tokens"):
        replies[1].json()


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "text"}, r"at \$.type"),
        ({"properties": {"a": "string"}}, r"at \$.properties.a"),
        ({"name": "string", "age": "integer"}, "anything would fit"),
        ({"name": str}, "not a valid JSON Schema"),
        ({"type": "string", "pattern": "("}, "regex"),
        ({"items": {"$ref": "#/$defs/Gone"}}, "Gone' is not inside it"),
        ({"$ref": "#"}, "only to itself"),
        ('{"type": "object"}', "as a dict"),
        (Point(1), "as a dict"),
        (Loopback, "has no JSON Schema"),
    ],
)
def test_an_invalid_schema_is_refused_before_any_call(schema, said):
    model = Scripted()
    with pytest.raises(wb.SetupError, match=said):
        model.generate("Go", schema=schema)
    assert model.asked == []


def test_a_remote_reference_is_refused_though_it_could_be_fetched():
    with Loopback() as server:
        server.pages["/v1/point"] = {"type": "object"}
        with pytest.raises(wb.SetupError, match="not inside it"):
            Scripted("{}").generate("Go", schema={"$ref": f"{server.url}/point"})


def test_a_schema_may_refer_to_itself_and_be_of_an_older_draft():
    tree = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "array", "items": [{"$ref": "#"}]}
    assert [reply_to(tree, text).finish_reason for text in ("[[[]]]", "[[1]]")] == ["stop", "invalid"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"stop": "\n"}, "leave out stop="),
        ({"tools": [{"name": "add"}]}, "cannot call a tool"),
        ({"prompt": [{"role": "user", "content": "Go"}, {"role": "assistant", "content": "{"}]}, "prefill"),
    ],
)
def test_what_would_break_the_json_is_refused(options, said):
    with pytest.raises(wb.SetupError, match=said):
        Scripted().generate(**{"prompt": "Go", "schema": Point} | options)


def test_a_misfit_is_cached_as_one():
    model = Scripted("No.")
    assert model.generate("Go", schema=Point) == model.generate("Go", schema=Point)
    assert len(model.asked) == 1


def test_the_order_of_fields_is_part_of_the_key():
    model = Scripted("{}")
    for names in ("ab", "ba", "ab"):
        model.generate("Go", schema={"properties": {name: {} for name in names}})
    assert [call.source for call in model.history(3)] == ["live", "live", "cache"]


def test_a_call_with_no_schema_or_tools_has_the_released_key():
    model = Scripted("ok")
    model.generate("Go", tools=[])
    released = {"max_tokens": 64, "temperature": 0.0, "stop": [], "seed": 0, "index": 0}
    released |= {"top_p": None, "top_k": None, "top_logprobs": 0}
    assert cache.lookup(cache.key_of(model._identity, ["Go", released]))
