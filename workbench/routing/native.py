"""Picking tools by a model's own tool calls, in which it also writes their arguments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item
from workbench.models.calls import Completion, Messages
from workbench.routing._shortlist import Shortlist
from workbench.routing.menus import Menu, listed_tools
from workbench.routing.picks import NO_PICK, UNKNOWN, Route, failure
from workbench.solvers.base import Answer
from workbench.solvers.offering import Offering

CALL_TOKENS = 160
LONG_REPLY = "A reply was cut at max_tokens before it called any tool. It counts as picking none."


@dataclass(frozen=True, eq=False)
class Caller(Offering):
    """Without a `menu`, each row lists its own tools."""

    menu: Menu | None
    shortlist: Shortlist
    max_tokens: int

    def offered(self, item: Item) -> Menu:
        return self.shortlist(self.menu or listed_tools(item.get("tools")), item)

    def ask(self, messages: Messages, menu: Menu) -> Completion:
        [reply] = self.model.generate(messages, self.max_tokens, tools=as_offers(menu))
        return reply

    def _tools_for(self, item: Item) -> list[Mapping[str, Any]]:
        return as_offers(self.offered(item))

    def _solve(self, item: Item) -> Answer:
        menu = self.offered(item)
        reply = self.ask(self.opening(item), menu)
        if isinstance(route := read_calls(reply, menu), Answer):
            return route
        steps = (Step("", str(one), one.error or "", "error" if one.error else "ok") for one in route.calls)
        notes = (LONG_REPLY,) if reply.finish_reason == "length" and not route.picks else ()
        return Answer(str(route), rationale=route.written, steps=tuple(steps), notes=notes)


def callable_name(name: str) -> str:
    """
    >>> callable_name("PDF&URL reader")
    'PDF_URL_reader'
    """
    return re.sub(r"[^\w.-]", "_", name)


def as_offers(menu: Menu) -> list[Mapping[str, Any]]:
    offers: list[Mapping[str, Any]] = [{**one, "name": callable_name(name)} for name, one in menu.items()]
    if len({offer["name"] for offer in offers}) < len(offers):
        raise SetupError("Two tools' names differ only in signs that a call cannot hold. Rename one.")
    return offers


def read_calls(reply: Completion, menu: Menu) -> Route | Answer:
    """The route that `reply` takes, or the answer that records why there is none.

    A reply in words picks no tool. A call whose arguments do not fit still picks its tool.
    """
    if not reply.tool_calls:
        if reply.text.strip() and reply.finish_reason != "refusal":
            return Route()
        cut = reply.finish_reason == "length"
        step = failure(reply.text, "Cut short." if cut else "No pick.")
        return Answer(status="truncated" if cut else "unparsed", notes=(NO_PICK,), steps=(step,))
    names = {callable_name(name): name for name in menu}
    if unknown := [call for call in reply.tool_calls if call.name not in names]:
        steps = tuple(failure(str(call), call.error or "") for call in unknown)
        return Answer(status="unparsed", notes=(UNKNOWN if unknown[0].name else NO_PICK,), steps=steps)
    calls = tuple(replace(call, name=names[call.name]) for call in reply.tool_calls)
    return Route(tuple(dict.fromkeys(call.name for call in calls)), calls=calls)
