"""Toolformer's decoding (Schick et al. 2023): write up to a call's arrow, run the tool, and go on."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench._arguments import check, check_count
from workbench.answers import extract_number
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.prompts import Prompt, Request, continued
from workbench.solvers.base import Answer, Prompted, Status, checked_prompt
from workbench.tools.base import Tool
from workbench.training.tool_use.inline import (
    ARROW,
    CLOSE,
    OPEN,
    Tools,
    as_tools,
    begun,
    closing,
    result_of,
    without_calls,
)

PROMPT = Prompt("{input} {target}", format="raw")
RIVALS, MOST_BANS = 5, 4
"""Tokens among which a forbidden call's replacement is sought, and how often in one stretch of text."""
TOO_MANY = "The model went on calling tools after its last allowed call."
_CLOSED_EARLY = re.compile(r"\[\w+\([^\n]*?\)(?=\])")  # with no arrow, and so no result
_SPECIAL = re.compile(r"<\|.*\|>|</s>|<eos>|<end_of_turn>")

Write = Callable[..., Completion]


def first_number(text: str) -> float | None:
    """The number that a continuation starts from, which is how the paper reads arithmetic.

    >>> first_number(" $1,250.50, or 3 times more")
    1250.5
    """
    match = re.search(r"(?<!\w)-?\d[\d,]*(?:\.\d+)?", text)
    return extract_number(match[0]) if match else None


@dataclass(frozen=True, eq=False)
class ToolUser(Prompted):
    tools: tuple[Tool, ...]
    max_calls: int
    top_k: int | None
    max_tokens: int
    stop: tuple[str, ...]
    parse: Callable[[str], Any] | None

    def __post_init__(self) -> None:
        check_count("max_calls", self.max_calls, 0)
        check_count("max_tokens", self.max_tokens)
        check("top_k", self.top_k, self.top_k in (None, *range(1, 21)), "from 1 to 20, or None")

    def _request(self, item: Item) -> Request:
        room = self.max_tokens * (self.max_calls + 1)
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model), room)

    def _solve(self, item: Item) -> Answer:
        start = self._request(item).text
        text, steps, likeliest = "", list[Step](), max(self.top_k, RIVALS) if self.top_k else 0

        def write(more: str, stop: Sequence[str] = self.stop) -> Completion:
            asked = continued(start, text + more)
            return self.model.generate(asked, self.max_tokens, stop=(ARROW, *stop), top_logprobs=likeliest)[0]

        while True:
            may_call = len(steps) < self.max_calls
            reply = write("") if self.top_k is None else self._opened(write) if may_call else _callless(write)
            said = reply.text
            if own := _CLOSED_EARLY.search(said):
                said = said[: own.end()]
            text += said
            if not (call := begun(said)) or (reply.finish_reason != "stop" and not own):
                return self._answer(text, steps, reply.finish_reason)
            if not may_call:
                return replace(self._answer(text, steps, "length"), notes=(TOO_MANY,))
            steps.append(self._run(*call))
            text = f"{text.rstrip()} {ARROW}{closing(steps[-1].observation)}"

    def _opened(self, write: Write) -> Completion:
        """The next stretch, with a call opened wherever its marker is among the `top_k` likeliest tokens."""
        reply, said = write(""), ""
        for token, likeliest in _choices(reply):
            if OPEN in _ranked(likeliest)[: self.top_k]:
                call = write(said + OPEN, (CLOSE, "\n"))
                return Completion(said + OPEN + call.text, call.finish_reason)
            said += token
        return reply

    def _run(self, name: str, argument: str) -> Step:
        tools = {one.name.casefold(): one for one in self.tools}
        if name.casefold() not in tools:
            problem = f"Error: There is no tool {name}. Use {' or '.join(tools)}."
            return Step(action=f"{name}({argument})", observation=problem, status="error")
        return result_of(tools[name.casefold()], argument)

    def _answer(self, text: str, steps: Sequence[Step], reason: str) -> Answer:
        """The calls are taken out first, so a result counts only if the model goes on to use it."""
        plain = without_calls(text).strip()
        whole = reason == "stop" and plain and not re.search(r"\[(\w+\(|[^\]]*\Z)", plain)
        value = (self.parse(plain) if self.parse else plain) if whole else None
        status: Status = "truncated" if reason == "length" else "unparsed" if value is None else "ok"
        return Answer(value, status, text.strip(), steps=tuple(steps))


def _ranked(likeliest: Mapping[str, float]) -> list[str]:
    return sorted(likeliest, key=lambda token: -likeliest[token])


def _choices(reply: Completion) -> list[tuple[str, dict[str, float]]]:
    """Each token of the reply's text, with its rivals. A character that spans two tokens is in the last."""
    if reply.text and not reply.top_logprobs:
        raise SetupError(
            "The model gave no probabilities for its tokens, which top_k needs. Pass top_k=None, "
            'or use wb.LocalModel("HuggingFaceTB/SmolLM2-360M-Instruct").'
        )
    choices, at = list[tuple[str, dict[str, float]]](), 0
    for token, likeliest in zip(reply.tokens, reply.top_logprobs, strict=True):
        found = -1 if "\ufffd" in token or not token else reply.text.find(token, at)
        if found > at:
            choices.append((reply.text[at:found], {}))
        if found >= 0:
            choices.append((token, likeliest))
            at = found + len(token)
    return choices


def _callless(write: Write) -> Completion:
    """The next stretch, as if the marker that opens a call had no probability."""
    said = ""
    for _ in range(MOST_BANS):
        choices = _choices(reply := write(said))
        at = next((at for at, (token, _) in enumerate(choices) if OPEN.strip() in token), None)
        if at is None:
            return Completion(said + reply.text, reply.finish_reason)
        said += "".join(token for token, _ in choices[:at])
        rival = next((token for token in _ranked(choices[at][1]) if OPEN.strip() not in token), "")
        if not rival or "\n" in rival or _SPECIAL.fullmatch(rival):
            return Completion(said)
        said += rival
    return Completion(said, "length")


def with_tools(
    model: Model,
    tools: Tools,
    prompt: Prompt | str = PROMPT,
    demos: Demos = None,
    *,
    max_calls: int = 1,
    top_k: int | None = 10,
    max_tokens: int = 48,
    stop: str | Sequence[str] = ("\n", ". "),
    parse: Callable[[str], Any] | None = None,
) -> ToolUser:
    """A solver that continues its input to the end of the sentence, and runs the calls that it writes.

    A call is opened wherever ` [` is among the `top_k` likeliest tokens, and ruled out after `max_calls`, so
    0 turns the tools off. With `top_k=None` the model is not steered, and need give no probabilities.
    The value is the text without its calls, or `parse` of that. `.rationale` has them, as do `.steps`.
    """
    prompt, stops = checked_prompt(model, prompt, demos), (stop,) if isinstance(stop, str) else tuple(stop)
    return ToolUser(model, prompt, demos, tuple(as_tools(tools)), max_calls, top_k, max_tokens, stops, parse)
