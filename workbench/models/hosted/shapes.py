"""Asking a server for a reply that fits a schema: by `response_format`, or else in words."""

import json
import re
from typing import Any

from workbench.models import schemas
from workbench.models.calls import Completion, Messages
from workbench.models.schemas import Schema

INSTRUCTION = "Reply with one JSON value that fits this JSON Schema, and with nothing else:\n"
COMPLAINT = "That reply cannot be used: {}."
REPAIRED = "A reply did not fit the schema, so the model was asked once more."
OBJECTION = re.compile(r"schema|response.?format|grammar|guided|structured.?output|json.?mode", re.IGNORECASE)
"""Words by which a refusal is known to be for the schema."""


def response_format(schema: Schema) -> dict[str, Any]:
    """OpenAI enforces only a `strict` schema, which has no optional field and allows no other."""
    records = [part for part in schemas.parts(schema) if "properties" in part or part.get("type") == "object"]
    strict = schema.get("type") == "object" and all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in records
    )
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": strict}}


def instructed(messages: Messages, schema: Schema) -> Messages:
    """`messages`, ending with a user's turn that states the schema once."""
    instruction, last = INSTRUCTION + json.dumps(schema, ensure_ascii=False), messages[-1]
    if last["role"] != "user":
        return [*messages, {"role": "user", "content": instruction}]
    if last["content"].endswith(instruction):
        return messages
    return [*messages[:-1], last | {"content": f"{last['content']}\n\n{instruction}"}]


def repair(messages: Messages, made: Completion, schema: Schema) -> Messages:
    """The conversation that shows a model its mistake."""
    mistake = {"role": "assistant", "content": made.text.strip() or "(nothing)"}
    return instructed(
        [*messages, mistake, {"role": "user", "content": COMPLAINT.format(made.misfit)}], schema
    )


def is_unheld(made: Completion) -> bool:
    """Whether this reply shows that the server did not hold the model to JSON at all."""
    if not (text := made.text.strip()):
        return False
    if made.finish_reason == "length":
        return not text.startswith((*'{["-0123456789', "true", "false", "null"))
    return made.finish_reason == "invalid" and schemas.json_in(text) != text
