"""A tool call, and the turns of a conversation that hold calls and their results."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.errors import SetupError
from workbench.models import schemas

Message = dict[str, Any]

_FORM = '{"id": "1", "function": {"name": "add", "arguments": {"a": 1}}}'


@dataclass(frozen=True, repr=False)
class ToolCall:
    """A model's wish to run a tool. With no `error`, the tool was offered and `arguments` fit its schema.

    `written` is the model's own text, where that could not be read. `extra` is what a server must be given
    back with the call, such as Gemini's signature.
    """

    name: str
    arguments: dict[str, Any] = field(default_factory=dict, hash=False)
    id: str = ""
    error: str | None = None
    written: str = ""
    extra: dict[str, Any] = field(default_factory=dict, hash=False)

    def result(self, value: object) -> Message:
        """The turn that answers this call. A value that is not text is given as JSON."""
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        return {"role": "tool", "content": text, "tool_call_id": self.id}

    def as_sent(self) -> dict[str, Any]:
        """In OpenAI's form. Arguments are text, so their order counts in a cache key, as in a prompt."""
        function = {
            "name": self.name or "unknown",
            "arguments": json.dumps(self.arguments, ensure_ascii=False),
        }
        extra = {"extra_content": self.extra} if self.extra else {}
        return {"id": self.id, "type": "function", "function": function} | extra

    def __str__(self) -> str:
        """
        >>> print(ToolCall("add", {"a": 1, "b": "two"}))
        add(a=1, b='two')
        """
        arguments = self.written or ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.name}({arguments})" if self.name else arguments

    def __repr__(self) -> str:
        return f"ToolCall({self}, error={self.error!r})" if self.error else f"ToolCall({self})"


def checked(messages: Sequence[Mapping[str, Any]]) -> list[Message]:
    """Messages in OpenAI's form, where each call has its result. One with no id answers the next call."""
    turns: list[Message] = []
    waiting: list[ToolCall] = []
    for number, message in enumerate(messages):
        turn = {"role": message["role"], "content": message.get("content") or ""}
        if turn["role"] == "tool":
            turn["tool_call_id"] = _answered(waiting, message).id
        elif waiting:
            break
        elif turn["role"] == "assistant" and (given := message.get("tool_calls")):
            listed = given if isinstance(given, list | tuple) else [given]
            waiting = [_call(one, f"call_{number}_{at}") for at, one in enumerate(listed)]
            turn["tool_calls"] = [call.as_sent() for call in waiting]
        turns.append(turn)
    if waiting:
        raise SetupError(
            f"The tool call {waiting[0]!s:.80} has no result. Follow its turn with call.result(value), "
            "or with {'role': 'tool', 'content': 'some text'}, for each of its calls."
        )
    return turns


def _answered(waiting: list[ToolCall], message: Mapping[str, Any]) -> ToolCall:
    for at, call in enumerate(waiting):
        if str(message.get("tool_call_id") or call.id) == call.id:
            return waiting.pop(at)
    raise SetupError(
        f"{message!r:.80} answers no tool call. Put the turn that made the call, reply.message, before it."
    )


def _call(given: Any, spare_id: str) -> ToolCall:
    given = given.as_sent() if isinstance(given, ToolCall) else given
    try:
        function = given.get("function", given)
        arguments = function.get("arguments") or {}
        arguments = schemas.loads(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if isinstance(function["name"], str) and isinstance(arguments, dict):
            extra = dict(json.loads(json.dumps(given.get("extra_content") or {})))
            return ToolCall(function["name"], arguments, str(given.get("id") or spare_id), extra=extra)
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise SetupError(f"{given!r:.80} is not a tool call. Use reply.message, or write {_FORM}.")


def are_in(messages: Sequence[Message]) -> bool:
    return any("tool_calls" in message for message in messages)


def with_objects(messages: Sequence[Message]) -> list[Message]:
    """`messages` with each call's arguments as an object, for chat templates and Ollama's own API."""

    def opened(call: dict[str, Any]) -> dict[str, Any]:
        function = call["function"]
        return call | {"function": function | {"arguments": json.loads(function["arguments"])}}

    return [
        turn | {"tool_calls": list(map(opened, turn["tool_calls"]))} if "tool_calls" in turn else turn
        for turn in messages
    ]
