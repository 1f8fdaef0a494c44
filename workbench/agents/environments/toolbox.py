"""An environment made of tools, so that an agent runs on the user's own functions.

A small model needs demonstrations to keep the format, and we have none of the user's tools. So each question
is followed by the names of its tools, and the demonstrations come with tools of their own.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from workbench.agents.environments.base import Environment, Outcome, Task
from workbench.agents.environments.encyclopaedia import finish
from workbench.agents.environments.knowledge import QUESTION
from workbench.agents.episode import FINISH, THINK, demonstrate
from workbench.errors import SetupError
from workbench.items import Item, cell_text
from workbench.tools import Tool, tool


class Toolbox(Environment):
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools

    def reset(self, item: Item) -> str:
        return f"{cell_text(item.get('input'))}\nTools: {', '.join(_forms(self._tools))}"

    def step(self, verb: str, argument: str) -> Outcome:
        if verb == FINISH:
            return finish(argument)
        used = self._tools[verb].run(argument)
        return Outcome(used.observation or "Done.", error=used.status != "ok")


def _forms(tools: Mapping[str, Tool]) -> dict[str, str]:
    return {f"{verb}[{', '.join(one.parameters)}]": one.manual for verb, one in tools.items()}


def parameters_in(prompt: str, verb: str) -> list[str]:
    """The names of a tool's parameters, from the last line of `prompt` that `Toolbox.reset` wrote for it.

    >>> parameters_in("Go.\\nTools: wait[], move[source, dest]", "move")
    ['source', 'dest']
    """
    found = re.findall(rf"(?m)^Tools: (?:.*, )?{re.escape(verb)}\[([\w, ]+)\]", prompt)
    return found[-1].split(", ") if found else []


def _verb(named: Tool) -> str:
    return re.sub(r"\W+", "_", named.name.lower())


def checked_tools(tools: Iterable[Tool | Callable[..., Any]]) -> tuple[Tool, ...]:
    if isinstance(tools, str) or not isinstance(tools, Iterable) or not (given := list(tools)):
        raise SetupError(f"{tools!r:.60} is no list of tools. Pass one function or more, in a list.")
    made = tuple(one if isinstance(one, Tool) else tool(one) for one in given)
    verbs = list(map(_verb, made))
    for at, verb in enumerate(verbs):
        if verb in (*verbs[:at], FINISH, THINK):
            raise SetupError(f'The name {verb} is taken. Pass that tool as tools.tool(function, name="…").')
    return made


def task_of(tools: Iterable[Tool | Callable[..., Any]]) -> Task:
    """The task of these tools, with no demonstrations."""
    named = {_verb(one): one for one in checked_tools(tools)}
    actions = _forms(named) | {"finish[answer]": "Give the answer."}
    return Task(partial(Toolbox, named), actions, QUESTION, replay=False)


def _demos() -> pd.DataFrame:
    def owner(boat: str) -> str:
        """Who owns a boat."""
        return {"Puffin": "Ada Reed"}[boat]

    def address(person: str) -> str:
        """Where a person lives."""
        return {"Ada Reed": "4 Mill Lane"}[person]

    def distance(start: str, end: str) -> str:
        """How far one village is from another."""
        return {("Elm", "Ashby"): "17 km"}[start, end]

    home = [
        ("I need the owner of the Puffin.", "owner[Puffin]"),
        ("The owner is Ada Reed. I need her address.", "address[Ada Reed]"),
        ("She lives at 4 Mill Lane.", "finish[4 Mill Lane]"),
    ]
    trip = [
        ("I need the distance from Elm to Ashby.", "distance[Elm, Ashby]"),
        ("It is 17 km.", "finish[17 km]"),
    ]
    tables = [
        demonstrate(task_of([address, owner]), {"Where does the owner of the Puffin live?": home}),
        demonstrate(task_of([distance]), {"How far is Ashby from Elm?": trip}),
    ]
    return pd.concat(tables, ignore_index=True)


def toolbox(tools: Iterable[Tool | Callable[..., Any]]) -> Task:
    """Answer questions with `tools`, which are `Tool`s or typed functions with docstrings.

    Nothing can reset what a function did, so resuming a trace calls none of its earlier tools again.
    """
    return task_of(tools).edit(demos=_demos())
