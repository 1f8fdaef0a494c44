"""A panel's messages name the fields on screen, and its fields keep a key out of the notebook."""

import json

import pytest
from ipywidgets.embed import dependency_state
from loopback import Loopback, error
from panels import TICKETS, on_server, router, run, try_it
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.widgets.core.wording import on_screen

FIELDS = {"api_key": "[Key]", "timeout": "[Wait]", "max_tokens": "[Room]", "target": "[Target]"}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass a valid one as api_key=.", "Pass a valid one under [Key]."),
        ("It failed (late; timeout= sets the limit).", "It failed (late; [Wait] sets the limit)."),
        ("It was cut at max_tokens=1,024, so raise it.", "It was cut at [Room] set to 1,024, so raise it."),
        (
            'Name it with target="...", or pass target=False.',
            "Name it with [Target], or set [Target] to False.",
        ),
        ("Lower max_tokens or reasoning_tokens.", "Lower [Room] or reasoning_tokens."),
    ],
)
def test_an_argument_becomes_its_field(message, shown):
    assert on_screen(message, FIELDS) == shown


@pytest.mark.parametrize(
    "message",
    [
        "The target is missing, after a timeout.",
        "Use wb.OpenAIModel(name, api_key=read('x')).",
        "It was refused (HTTP 400: max_tokens is too large).",
        "No column 'max_tokens', and no field {api_key}.",
    ],
)
def test_plain_words_code_and_a_servers_words_stay(message):
    assert on_screen(message, FIELDS) == message


def test_a_refused_key_names_its_field(errors):
    with Loopback(error(401, "Who are you?")) as server:
        playground = wb.Playground(TICKETS, router(), items=2)
        on_server(playground, server.url)
        run(playground)
    assert "“API key”" in playground.runner.notice.text
    assert "api_key=" not in playground.runner.notice.text
    errors.take()


def test_a_hidden_field_is_named_with_its_place(errors):
    def late(*_):
        raise wb.SetupError("No reply in time. Raise timeout=.")

    playground = wb.Playground(TICKETS, Scripted(late))
    try_it(playground)
    assert playground.trial.runner.notice.text.endswith("Raise “Seconds to wait” (under Model ▸ A server).")
    errors.take()


def test_a_servers_limits_are_set_on_screen(errors):
    playground = wb.Playground(TICKETS, router())
    picker = playground.model_picker
    picker.limits["concurrency"].value, picker.limits["context"].value = "2", " 4096"
    with Loopback() as server:
        on_server(playground, server.url)
    assert (picker.model.concurrency, picker.model.context) == (2, 4096)
    picker.limits["timeout"].value = "soon"
    picker.use_button.click()
    assert "“Seconds to wait” is 'soon'" in errors.take()


def test_a_typed_address_is_not_widget_state():
    playground = wb.Playground(TICKETS, router())
    playground.model_picker.base_url._handle_custom_msg({"typed": "http://127.0.0.1/hunter2/v1"}, [])
    assert "hunter2" not in json.dumps(dependency_state(playground))
