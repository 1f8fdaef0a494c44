"""Prompts that a server cut without a word. Ollama is asked; of others, only the count of tokens tells."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.errors import PromptTooLong
from workbench.models import calls
from workbench.models.calls import Messages, Reply
from workbench.models.hosted.connection import Connection, Json
from workbench.models.hosted.faults import Fault
from workbench.models.hosted.prices import Usage
from workbench.models.hosted.replies import MALFORMED
from workbench.models.tool_use import turns

OLLAMA = "fp_ollama"
"""The fingerprint on each of its replies."""
DROPPED = "The server may have dropped part of the prompt. Pass a context= a little below its own."
SLACK = 16
"""A cut prompt ends up within this many tokens of the limit."""


@dataclass(frozen=True)
class Loaded:
    """A model as Ollama holds it. `digest` names its weights and template."""

    name: str
    digest: str
    context: int | None


def loaded(connection: Connection, name: str) -> Loaded | None:
    """None if the server is no Ollama, or does not hold the model."""
    try:
        for model in connection.get("/api/ps")["models"]:
            if str(model.get("name") or model["model"]).lower() in (name.lower(), f"{name.lower()}:latest"):
                return Loaded(name, str(model.get("digest", "")), int(model.get("context_length", 0)) or None)
    except (Fault, *MALFORMED):
        pass
    return None


def at_a_usual_limit(counted: int) -> bool:
    """
    >>> at_a_usual_limit(4090), at_a_usual_limit(2050), at_a_usual_limit(3000)
    (True, True, False)
    """
    return any(abs(counted - 2**power) <= SLACK for power in range(9, 21))


def filled_ollama(reply: Reply) -> bool:
    """Whether a stored reply's prompt came to a context that Ollama often has."""
    is_ollama = reply.details.get("system_fingerprint") == OLLAMA
    return is_ollama and at_a_usual_limit(reply.prompt_tokens)


def check_count(messages: Messages, counted: int, lenient: bool, address: str) -> tuple[str, ...]:
    """Raise where the count proves a cut, and give a note where it suggests one.

    `lenient` makes both a note, for the sake of servers that leave tokens out of their count.
    """
    text = " ".join(message["content"] or "" for message in messages)
    fewest = max(len(text.split()), sum(map(str.isalnum, text)) // 8)
    suspect = at_a_usual_limit(counted) and counted <= _estimate(messages)
    surely = fewest > 200 and counted < (fewest if suspect else 0.9 * fewest)
    if surely and not lenient:
        raise _too_long(f"{address} read only {counted:,} tokens of a prompt that has at least {fewest:,}")
    return (DROPPED,) if surely or suspect else ()


def check_ollama(connection: Connection, context: int, sent: Json, used: Usage) -> None:
    """Ollama drops the first turns that do not fit, and cuts the last to its context or to half of that."""
    model, messages = sent["model"], sent["messages"]
    turn = max((calls.most_tokens([message]) for message in messages[:-1]), default=0)
    in_doubt = used.prompt + turn > context or abs(used.prompt - context // 2) <= SLACK
    is_full = used.prompt + max(used.completion, SLACK // 2) > context
    if is_full or (in_doubt and not _fits(connection, context, sent)):
        raise _too_long(f"Ollama cut the prompt, since {model} has {context:,} tokens for it and its reply")


def _fits(connection: Connection, context: int, sent: Json) -> bool:
    """Ollama's own API can be told to refuse what it would cut."""
    messages, tools = sent["messages"], sent.get("tools", ())
    if (most := calls.most_tokens(messages, tools)) < context:
        return True
    body = {
        "model": sent["model"],
        "messages": turns.with_objects(messages),
        "stream": False,
        "truncate": False,
    }
    body |= {"tools": tools} if tools else {}
    try:
        connection.send("/api/chat", body | {"options": {"num_predict": 1}}, Usage(most, 1), _Unread())
    except Fault as fault:
        if fault.kind not in ("context", "path", "rejected"):
            raise
        return fault.kind != "context" and _estimate(messages) < context
    return True


class _Unread:
    usage: Usage | None = None

    def read(self, parts: Iterator[Json]) -> None:
        list(parts)


def _estimate(messages: Messages) -> int:
    return len(calls.as_text(messages).encode(errors="replace")) // 4 + 1


def _too_long(cause: str) -> PromptTooLong:
    return PromptTooLong(
        f"{cause}. Shorten the prompt, give the server a longer context (for Ollama: OLLAMA_CONTEXT_LENGTH), "
        "or pass a context= a little below the server's, so that prompts are fitted to it."
    )
