"""Replies held to a schema, and guessed tokens. A model with random weights knows nothing of JSON."""

import json

import pytest
import torch
from test_engine import watch
from tiny import SMOL, tiny

import workbench as wb
from workbench.models import scope
from workbench.models.calls import Sampling
from workbench.models.local.requests import Generation

ORDER = {
    "type": "object",
    "properties": {"size of the cup": {"enum": ["small", "große"]}, "paid": {"type": "boolean"}},
    "required": ["size of the cup", "paid"],
    "additionalProperties": False,
}
ORDERS = [{"size of the cup": size, "paid": paid} for size in ("small", "große") for paid in (True, False)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return wb.LocalModel(tiny(tmp_path_factory.mktemp("model")), dtype="float32", cache=False)


@pytest.fixture(scope="module")
def real():
    return wb.LocalModel(SMOL, dtype="float32", memory_gb=0.1, cache=False)


def held(model, schema, prompt="An order:", **options):
    return model._generate(prompt, Sampling(**{"max_tokens": 60} | options, schema=schema)).completion


@pytest.mark.parametrize("kind", ["llama", "mamba"])
def test_every_sample_fits_on_either_path(tmp_path, kind):
    model = wb.LocalModel(tiny(tmp_path, kind), dtype="float32", cache=False)
    replies = scope.together(lambda index: held(model, ORDER, temperature=2.0, index=index), range(8))
    assert all(json.loads(reply.text) in ORDERS for reply in replies)
    assert {reply.finish_reason for reply in replies} == {"stop"}


def test_a_reply_that_runs_out_of_tokens_says_so(model):
    assert held(model, ORDER, max_tokens=3).finish_reason == "length"


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "array", "uniqueItems": True},
        {"type": "integer", "minimum": 3, "maximum": 2},
        {"$ref": "#/$defs/absent"},
    ],
)
def test_a_schema_that_cannot_be_followed_fails_alone(model, schema):
    def ask(given):
        try:
            return json.loads(held(model, given).text)
        except wb.SetupError as error:
            return str(error)

    before, bad, after = scope.together(ask, [ORDER, schema, ORDER])
    assert "cannot be held to this schema" in bad
    assert before == after
    assert after in ORDERS


def written(model, liked, opening=""):
    """The reply of a model that would write the tokens `liked`, and then white space for ever."""
    tokenizer = model._tokenizer
    request = Generation([300], Sampling(40, schema=ORDER), tokenizer, (), 50, opening)
    while not request.over:
        logits = torch.zeros(len(tokenizer._inner))
        logits[tokenizer._ids(" ") + tokenizer._ids("\n")] = 5
        logits[liked[len(request.tokens) :][:1]] = 10
        request.take(logits)
    return request.wait()


def test_white_space_cannot_go_on_for_ever(model):
    assert json.loads(written(model, []).text) in ORDERS


@pytest.mark.parametrize("after", ["", "\n\nSure", '"No'])
def test_the_schema_holds_only_after_a_thought(model, after):
    reply = written(model, model._tokenizer._ids("A small one.</think>" + after), "<think>")
    if after.startswith('"'):  # one token would close the thought and begin a reply that does not fit
        assert (reply.text, reply.finish_reason) == ("", "length")
    else:
        assert reply.thought == "A small one."
        assert json.loads(reply.text) in ORDERS


def test_a_model_may_open_a_thought_itself(tmp_path):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tiny(tmp_path))
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(tmp_path)
    model = wb.LocalModel(tmp_path, cache=False)
    reply = written(model, model._tokenizer._ids("<think>Small.</think>"))
    assert reply.thought == "Small."
    assert json.loads(reply.text) in ORDERS


TEXT = "The ferry to Harwich leaves the north quay at ten past six, and takes no cars on Sundays."
COPY = f"{TEXT}\n{TEXT}\n{TEXT}\nThe ferry"


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 0.7, "seed": 3}, {"stop": ("Sundays",)}, {"schema": ORDER}]
)
def test_guesses_save_steps_and_change_nothing(real, options):
    def reply(guessing):
        engine = real._engine
        engine.forget()
        engine.weights.rows_are_cheap = guessing
        passes = watch(real)
        try:
            made = real._generate(COPY, Sampling(24, **options))
        finally:
            del engine.weights.compute
        return (made.completion, made.completion_tokens), len(passes)

    (slow, steps), (quick, fewer) = reply(False), reply(True)
    assert quick == slow
    assert fewer <= 0.75 * steps
