"""A model's chat template. What it takes is found by trying it, never from the model's name."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import jinja2

from workbench import thoughts
from workbench.errors import Rejected, SetupError
from workbench.models import cache, calls
from workbench.models.calls import Messages
from workbench.models.tool_use import offers, turns, written
from workbench.models.tool_use.offers import Offer
from workbench.models.tool_use.turns import ToolCall

TODAY = datetime(2026, 1, 1)
"""The date in any prompt whose template writes one."""
SWITCHES = ("enable_thinking", "thinking")
ID_LENGTH = 9
"""Mistral's templates refuse a tool call's id of any other length."""

Route = Literal["tools", "xml_tools", "system"]
"""A template takes tools as one of these arguments, or as a field of the system message (Phi-4-mini)."""
ROUTES: tuple[Route, ...] = ("tools", "xml_tools", "system")

_HELLO = {"role": "user", "content": "Hello"}
_TOOLS = offers.checked([{"name": "probe_tool", "description": "A trial."}])
_CALL = ToolCall("probe_call", {"word": "Hello"}, "123456789")
_FAULTS = (jinja2.TemplateError, TypeError, LookupError)

# transformers passes a template no function of ours, so the clock is hidden by a macro of the same name.
_VALUES = {f"%{letter}": TODAY.strftime(f"%{letter}") for letter in "aAbBdeFHIjmMpSTyYzZ"}
_VALUES |= {"%-d": str(TODAY.day), "%-m": str(TODAY.month)}
_CLOCK = "".join(f'|replace("{code}", "{value}")' for code, value in _VALUES.items())
_STOPPED_CLOCK = "{% macro strftime_now(format) %}{{ format" + _CLOCK + " }}{% endmacro %}{{ '' }}"


class Template:
    def __init__(self, name: str, tokenizer: Any, specials: Sequence[str]) -> None:
        self._name, self._tokenizer, self._specials = name, tokenizer, specials
        self.source = str(tokenizer.chat_template or "")

    def render(self, messages: Messages, tools: Sequence[Offer] = (), think: bool = False) -> str:
        """A last message from the assistant is a prefill. The reply has then begun, with no thought."""
        prefill = messages[-1]["content"] if messages[-1]["role"] == "assistant" else None
        if not (messages := messages if prefill is None else messages[:-1]):
            raise SetupError(
                "The prompt is only a prefill. Put a user's message before it, or pass raw text."
            )
        messages = [turn | {"role": "system"} if turn["role"] == "developer" else turn for turn in messages]
        if any(turn["role"] == "system" for turn in messages) and not self._has_system_turn:
            messages = calls.without_system(messages)
        has_calls = turns.are_in(messages)
        try:
            text = self._apply(
                self._with_calls(messages) if has_calls else messages,
                tools,
                self._route if tools else None,
                think and not prefill,
            )
        except _FAULTS as error:
            kind = Rejected if has_calls else SetupError  # a model's own calls belong to one item
            raise kind(f"The chat template of {self._name} refuses these messages: {error}") from error
        return text + (prefill or "")

    def _apply(
        self,
        messages: Messages,
        tools: Sequence[Offer] = (),
        route: Route | None = None,
        think: bool = False,
        asks: bool = True,
    ) -> str:
        options: dict[str, Any] = dict.fromkeys(SWITCHES, think)
        if route == "system":
            if messages[0]["role"] != "system":
                messages = [{"role": "system", "content": ""}, *messages]
            listed = json.dumps([tool["function"] for tool in tools], ensure_ascii=False)
            messages = [messages[0] | {"tools": listed}, *messages[1:]]
        elif route:
            options[route] = list(tools)
        source = self._tokenizer.get_chat_template(tools=options.get("tools"))
        options["chat_template"] = _STOPPED_CLOCK + source if "strftime_now" in source else source
        return str(
            self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=asks, **options
            )
        )

    def _tried(self, messages: Messages, **options: Any) -> str:
        """Empty where the template refuses."""
        with suppress(*_FAULTS):
            return self._apply(messages, **options)
        return ""

    @cached_property
    def end_of_turn(self) -> str:
        """What follows a reply, up to the first special token. Phi's template adds an end of text."""
        if not self.source:
            return ""
        after = self._apply([_HELLO, {"role": "assistant", "content": "REPLY"}], asks=False).rpartition(
            "REPLY"
        )[2]
        ends = (after.index(token) + len(token) for token in self._specials if token in after)
        return after[: min(ends, default=len(after))].rstrip()

    @cached_property
    def _has_system_turn(self) -> bool:
        return "RULES" in self._tried([{"role": "system", "content": "RULES"}, _HELLO])

    @cached_property
    def thinks(self) -> bool:
        """Whether the template has a switch for thinking, or knows of thoughts without one."""
        if not self.source:
            return False
        has_marks = any(closing in self.source for _, closing in thoughts.MARKS)
        opens = bool(thoughts.opened_by(self._tried([_HELLO])))
        return has_marks or opens or self._tried([_HELLO], think=True) != self._tried([_HELLO])

    @cached_property
    def calls_tools(self) -> bool:
        """Whether tools, calls and results all reach the model, and its calls are of a form that we read."""
        if not self.source or self._route is None:
            return False
        text = self._tried(self._with_calls(_exchange()), tools=_TOOLS, route=self._route)
        turn = text.rpartition("QUESTION")[2]
        starts = [turn.find(mark) for mark in (*written.MARKS, '{"name"') if mark in turn]
        found = written.split(turn[min(starts, default=0) :].partition(self.end_of_turn or "RESULT")[0], {})[
            1
        ]
        return "RESULT" in turn and (_CALL.name, _CALL.arguments) in [(c.name, c.arguments) for c in found]

    @cached_property
    def _route(self) -> Route | None:
        return next(
            (way for way in ROUTES if "probe_tool" in self._tried([_HELLO], tools=_TOOLS, route=way)), None
        )

    @cached_property
    def _writes_calls(self) -> bool:
        return _CALL.name in self._tried(turns.with_objects(_exchange()), tools=_TOOLS, route=self._route)

    def _with_calls(self, messages: Messages) -> Messages:
        """Some templates expect a turn's calls in its text, as the model wrote them."""
        messages = [_with_short_ids(turn) for turn in turns.with_objects(messages)]
        return messages if self._writes_calls else [self._spelt_out(turn) for turn in messages]

    def _spelt_out(self, turn: dict[str, Any]) -> dict[str, Any]:
        if not (made := [call["function"] for call in turn.get("tool_calls", ())]):
            return turn
        known = [mark for mark in written.MARKS if mark in self.source]
        known += [mark for mark in written.MARKS if mark in self._tokenizer.get_added_vocab()]
        opening = known[0] if known else "<tool_call>"
        return {"role": "assistant", "content": turn["content"] + written.spelt(made, opening)}


def _exchange() -> Messages:
    called = {"role": "assistant", "content": "", "tool_calls": [_CALL.as_sent()]}
    return [{"role": "user", "content": "QUESTION"}, called, _CALL.result("RESULT")]


def _with_short_ids(turn: dict[str, Any]) -> dict[str, Any]:
    def short(given: str) -> str:
        return given if len(given) == ID_LENGTH else cache.key_of(given)[:ID_LENGTH]

    if "tool_calls" in turn:
        return turn | {"tool_calls": [call | {"id": short(call["id"])} for call in turn["tool_calls"]]}
    return turn | {"tool_call_id": short(turn["tool_call_id"])} if turn["role"] == "tool" else turn
