"""A fixed prompt for use without workbench: chat messages, and code for the bare `openai` client."""

import inspect
import uuid
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench import _html
from workbench.conversations import HISTORY
from workbench.errors import SetupError
from workbench.fields import is_name
from workbench.models import OpenAIModel
from workbench.models.base import Model
from workbench.models.calls import Messages, Sampling
from workbench.models.hosted.dialect import CAPS, Dialect
from workbench.models.hosted.endpoint import OPENAI
from workbench.tuning import readers
from workbench.tuning.origins import Origin
from workbench.tuning.requests import AnyServer, first_request
from workbench.tuning.settings import Settings

LOCAL_SERVER = "http://localhost:8000/v1"
ARGUMENTS = ("model", "temperature", "stop", "logprobs", "top_logprobs", "response_format", *CAPS)
"""What the client takes by name. The rest of a request goes in `extra_body`."""


@dataclass(frozen=True, repr=False)
class Export:
    """`messages` have each field's name in braces. `code` defines `ask`, which gives the solver's value.

    Neither does what is `left_out`.
    """

    messages: Messages
    code: str
    left_out: tuple[str, ...]

    def __str__(self) -> str:
        return self.code

    def __repr__(self) -> str:
        return f"Export({len(self.messages)} messages. Left out: {' '.join(self.left_out)})"

    def _repr_html_(self) -> str:
        return _html.card(
            _html.block(self.code, "For the openai client. The messages alone are in .messages.")
        )


def _left_out(settings: Settings, origin: Origin) -> tuple[str, ...]:
    parts = {
        "Calibration, which needs every label's score.": settings.calibrate,
        "What `tune` fitted on top, so the search's score does not hold for this.": bool(settings.blend),
        "Choosing the likeliest label. If the reply names none, ask gives None.": settings.picks,
        "The threshold, which needs a probability.": bool(settings.threshold),
        f"The {settings.votes} votes. This asks once, at temperature 0.": settings.votes > 1,
        settings.method.left_out: bool(settings.method.left_out),
        f"The model. Serve it at {LOCAL_SERVER}, as vLLM does.": "base_url" not in origin,
        f"think={origin.get('think')}, which each server takes in its own way.": "think" in origin,
        f"What may hold a key: {origin.get('withheld')!r}.": "withheld" in origin,
        "Checking the record against its schema, which the server may not enforce.": bool(settings.schema),
        "Writing a list of messages as a transcript. Pass history as text.": HISTORY in settings.prompt.names,
        "The seed, which has no effect at temperature 0.": True,
    }
    return tuple(part for part, applies in parts.items() if applies)


def export(settings: Settings, pool: pd.DataFrame, origin: Origin, model: Model | None) -> Export:
    """A server's `model` that has been used knows which parameters it refuses, and those are left out."""
    if settings.blend and not settings.blend.model:
        raise SetupError(
            f"A {settings.name} has no prompt to export. Use the recipe, or tune again with fixed=True."
        )
    if settings.reading:
        raise SetupError(
            "Each item gets its own passages, so there is no one prompt to export. Use the recipe."
        )
    if settings.per_item:
        raise SetupError(
            f"With {settings.name}, each item gets its own examples, so there is no one prompt to export. "
            "Use the recipe, or tune again with fixed=True."
        )
    if settings.options:
        raise SetupError("Each row has its own options, so there is no one prompt to export. Use the recipe.")
    if settings.method.calls > 1 and not settings.method.left_out:
        raise SetupError(
            f"{settings.method.title} takes several calls, and an export makes one. Use the recipe."
        )
    prompt, mark = settings.prompt, uuid.uuid4().hex
    fields = list(dict.fromkeys([*prompt.fields, *filter(is_name, prompt.names)]))
    address = origin.get("base_url", LOCAL_SERVER)
    dialect = (
        model._dialect
        if isinstance(model, OpenAIModel)
        else Dialect(
            origin["name"], origin.get("extra", {}), origin.get("prefill", "instruction"), address == OPENAI
        )
    )
    solver = settings.edit(votes=1, calibrate=False).build(AnyServer(), pool)
    text, parameters = first_request(solver, {name: f"{mark}{at}{mark}" for at, name in enumerate(fields)})
    parameters["stop"] = tuple(parameters["stop"])
    sampling = Sampling(**parameters)
    sent = dialect.request(text, sampling, origin.get("reasoning_tokens", 0), stream=False).body
    body = {name: value for name, value in sent.items() if name not in ("seed", *origin.get("withheld", ()))}
    alone, messages, lines = fields == ["input"], [], []
    for message in body.pop("messages"):
        pieces = list(enumerate(message["content"].split(mark)))
        shown = "".join(f"{{{fields[int(piece)]}}}" if at % 2 else piece for at, piece in pieces)
        messages.append({"role": message["role"], "content": shown})
        terms = [
            ("text" if alone else f"str(item[{fields[int(piece)]!r}])") if at % 2 else repr(piece)
            for at, piece in pieces
            if piece
        ]
        lines.append(f"{{'role': {message['role']!r}, 'content': {' + '.join(terms) or repr('')}}},")
    left_out, parameter = _left_out(settings, origin), "text" if alone else "item"
    if HISTORY not in prompt.names:  # a conversation's earlier turns go just before its last
        lines.insert(max(at for at, each in enumerate(messages) if each["role"] == "user"), "*history,")
        parameter += ", history=()"
    code = _snippet(address, parameter, lines, body, left_out, *_reading(settings))
    return Export(messages, code, left_out)


def _reading(settings: Settings) -> tuple[list[str], str]:
    """The functions that turn `text`, the reply, into the solver's value, and the expression that does so."""
    if settings.method.working == "program":
        return [], "text"
    chained, reader = settings.method.working == "rationale", settings.kind.exported
    start = settings.prompt.json_start
    expression = "stated(text)" if chained else f"{start!r} + text" if start else "text"
    if reader:
        labels = dict(zip(settings.words or settings.labels, settings.labels, strict=True))
        expression = f"{reader.__name__}({expression}{f', {labels!r}' if settings.kind.labels else ''})"
    functions = [*[readers.stated] * chained, *filter(None, [reader])]
    return [inspect.getsource(function) + "\n" for function in functions], expression


def _snippet(
    address: str,
    parameter: str,
    messages: list[str],
    body: dict[str, Any],
    left_out: tuple[str, ...],
    functions: list[str],
    value: str,
) -> str:
    extra = {name: value for name, value in body.items() if name not in ARGUMENTS}
    options = {name: value for name, value in body.items() if name in ARGUMENTS}
    options |= {"extra_body": extra} if extra else {}
    # Left to itself, the client would hand OPENAI_API_KEY to any server.
    server = f"base_url={address!r}, api_key=os.environ.get('WORKBENCH_API_KEY', 'none')" * (
        address != OPENAI
    )
    lines = [
        "# Left out of this export:",
        *(f"# - {part}" for part in left_out),
        *["import json"] * any("json." in function for function in functions),
        *["import os"] * bool(server),
        *["import re"] * bool(functions),
        *["from typing import Any"] * any("Any" in function for function in functions),
        "from openai import OpenAI",
        "",
        f"client = OpenAI({server})",
        "",
        "",
        *functions,
        f"def ask({parameter}):",
        "    reply = client.chat.completions.create(",
        "        messages=[",
        *(f"            {message}" for message in messages),
        "        ],",
        *(f"        {name}={value!r}," for name, value in options.items()),
        "    )",
        "    if reply.choices[0].finish_reason == 'length':  # a reply that was cut short is no answer",
        "        return None",
        "    text = (reply.choices[0].message.content or '').rpartition('</think>')[2].strip()",
        f"    return {value}",
    ]
    return "\n".join(lines) + "\n"
