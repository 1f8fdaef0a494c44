"""An environment made of tools, so that an agent runs on the user's own functions."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from workbench.agents.encyclopaedia import finish
from workbench.agents.environment import Environment, Outcome, Task
from workbench.agents.episode import THINK
from workbench.agents.knowledge import QUESTION
from workbench.errors import SetupError
from workbench.items import Item, cell_text
from workbench.tools import Tool, tool


class Toolbox(Environment):
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools

    def reset(self, item: Item) -> str:
        return cell_text(item.get("input"))

    def step(self, verb: str, argument: str) -> Outcome:
        if verb == "finish":
            return finish(argument)
        used = self._tools[verb].run(argument)
        return Outcome(used.observation or "Done.", error=used.status != "ok")


def toolbox(tools: Iterable[Tool | Callable[..., Any]]) -> Task:
    """Answer questions with `tools`, which are `Tool`s or typed functions with docstrings.

    Nothing can reset what a function did, so resuming a trace calls none of its earlier tools again.
    """
    if isinstance(tools, str) or not isinstance(tools, Iterable) or not (given := list(tools)):
        raise SetupError(f"{tools!r:.60} holds no tools. Pass a list of functions.")
    named: dict[str, Tool] = {}
    for each in (one if isinstance(one, Tool) else tool(one) for one in given):
        verb = re.sub(r"\W+", "_", each.name.lower())
        if verb in (*named, "finish", THINK):
            raise SetupError(
                f'The name {verb} is taken. Give that tool another: tools.tool(function, name="…").'
            )
        named[verb] = each
    actions = {f"{verb}[{', '.join(one.parameters)}]": one.description for verb, one in named.items()}
    return Task(
        partial(Toolbox, named), actions | {"finish[answer]": "Give the answer."}, QUESTION, replay=False
    )
