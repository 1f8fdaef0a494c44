"""The first stage with native calls: run what the model calls, and let it follow up on what that finds.

A small model seldom makes a second call in one conversation: it makes up the missing fact. So the
follow-up gets a fresh prompt, which holds the results so far and only the tools not yet used. That prompt
tempts it to call one whether it is needed or not, so only harmless tools are on offer.
"""

import re
from collections.abc import Sequence

from workbench.evidence import Step
from workbench.items import Item, cell_text
from workbench.models.tool_use.turns import ToolCall
from workbench.routing.menus import Menu
from workbench.routing.native import Caller, read_calls
from workbench.routing.picks import Route
from workbench.solvers.base import Answer
from workbench.tools import Tool

FOLLOW_UP = "Found so far:\n{context}\n\n{question}"
LONGEST_KEY = 40
"""Characters. A longer argument is a copy of a result, and not a number or a name that it gave."""


def gather(caller: Caller, tools: Sequence[Tool], item: Item) -> tuple[Route | Answer, tuple[Step, ...]]:
    """The route with its steps, or the answer that records why there is none."""
    menu = caller.offered(item)
    if isinstance(route := read_calls(caller.ask(caller.opening(item), menu), menu), Answer):
        return route, ()
    steps = run_calls(route.calls, tools)
    spare = {one.name for one in tools if one.harmless} - set(route.picks)
    unused = {name: function for name, function in menu.items() if name in spare}
    found = [step for step in steps if step.status == "ok"]
    more = follow_up(caller, unused, item, found) if found and unused else ()
    picks = tuple(dict.fromkeys([*route.picks, *(call.name for call in more)]))
    return Route(picks, calls=route.calls + more), steps + run_calls(more, tools)


def follow_up(caller: Caller, menu: Menu, item: Item, steps: Sequence[Step]) -> tuple[ToolCall, ...]:
    """The calls that build on `steps`. Any other is dropped: the model passed it over the first time."""
    question, context = cell_text(item.get("input")), context_of(steps)
    asked = caller.opening({**item, "input": FOLLOW_UP.format(context=context, question=question)})
    route = read_calls(caller.ask(asked, menu), menu)
    calls = route.calls if isinstance(route, Route) else ()
    return tuple(call for call in calls if not call.error and builds_on(call, context, question))


def builds_on(call: ToolCall, context: str, question: str) -> bool:
    """Whether an argument, or a number in one, comes from `context` and not from `question`.

    >>> [builds_on(ToolCall("read", {"id": x}), "#7 Dogs", "Any dogs?") for x in ("issue 7", "dogs", "cats")]
    [True, False, False]
    """

    def holds(text: str, part: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text, re.IGNORECASE))

    values = [text for value in call.arguments.values() if len(text := str(value).strip()) <= LONGEST_KEY]
    parts = filter(None, [*values, *re.findall(r"\w*\d\w*", " ".join(values))])
    return any(holds(context, part) and not holds(question, part) for part in parts)


def run_calls(calls: Sequence[ToolCall], tools: Sequence[Tool]) -> tuple[Step, ...]:
    """A call whose arguments do not fit is not run."""
    by_name = {one.name: one for one in tools}
    return tuple(
        Step("", str(call), f"Error: {call.error}", "error")
        if call.error
        else by_name[call.name].call(call.arguments)
        for call in calls
    )


def context_of(steps: Sequence[Step]) -> str:
    return "\n".join(step.observation for step in steps)
