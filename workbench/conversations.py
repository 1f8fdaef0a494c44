"""A row that is a conversation: `input` is its last user turn, and `history` has the turns before that."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from workbench.errors import SetupError

Turn = tuple[str, str]
"""A role, and what it said."""

HISTORY = "history"
ROLES = ("system", "developer", "user", "assistant")

_MESSAGES = re.compile(
    rf"""\s*(?:\[\s*[{{\]]|[\[({{\s]+["'](?:role|messages|content|{"|".join(ROLES)})["'])"""
)
_SHAPE = 'Write each as {"role": "user", "content": "some text"}.'


def is_conversation(cell: Any) -> bool:
    """Whether a cell is meant as a list of messages. A `history` in prose is a column like any other."""
    if isinstance(cell, str):
        return bool(_MESSAGES.match(cell))
    if not pd.api.types.is_list_like(cell):
        return False
    return all(isinstance(part, Mapping) for part in list(cell)[:1]) or bool(_MESSAGES.match(repr(cell)))


def has_history(table: pd.DataFrame) -> bool:
    return any(map(is_conversation, table.get(HISTORY, ())))


def earlier(row: Mapping[str, Any]) -> list[Turn]:
    """The turns before a row's input.

    >>> earlier({"history": '[{"role": "user", "content": "Hi"}]'}), earlier({"history": "Asthma"})
    ([('user', 'Hi')], [])
    """
    return turns_of(row[HISTORY], "the history") if is_conversation(row.get(HISTORY)) else []


def turns_of(messages: Any, what: str) -> list[Turn]:
    """Chat messages, as a list or as its text. A whole request that has `messages` will do."""
    if isinstance(messages, str):
        messages = _parsed(messages.strip(), what)
    if isinstance(messages, Mapping):
        messages = messages.get("messages")
    if not pd.api.types.is_list_like(messages):
        raise SetupError(f"Found no list of messages in {what}. {_SHAPE}")
    return [_turn(message, f"Message {at} of {what}") for at, message in enumerate(messages, 1)]


def _parsed(text: str, what: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(text)  # as pandas writes a list, and as it is copied from a program
        raise SetupError(f"Cannot read {what} as a JSON list of messages: {error}. {_SHAPE}") from None


def _turn(message: Any, place: str) -> Turn:
    if not isinstance(message, Mapping):
        raise SetupError(f"{place} is {message!r:.60}. {_SHAPE}")
    role, content = message.get("role"), message.get("content")
    if not isinstance(role, str) or role.lower() not in ROLES:
        raise SetupError(f"{place} has the role {role!r:.40}. Choose from {', '.join(ROLES)}.")
    if not isinstance(content, str):
        raise SetupError(f"{place} has no text as its content. {_SHAPE}")
    return role.lower(), content


def transcript(turns: list[Turn] | tuple[Turn, ...]) -> str:
    """Turns as raw text.

    >>> print(transcript([("user", "Hi"), ("assistant", "Hello")]))
    User: Hi
    Assistant: Hello
    """
    return "\n".join(f"{role.capitalize()}: {content}" for role, content in turns)


def as_messages(turns: list[Turn] | tuple[Turn, ...]) -> list[dict[str, Any]]:
    return [{"role": role, "content": content} for role, content in turns]
