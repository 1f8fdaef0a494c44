"""The tools on offer, in whichever form they were given, as one mapping from names to OpenAI's form."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from workbench._arguments import invalid
from workbench.errors import SetupError
from workbench.items import cell_text
from workbench.models.tool_use import offers
from workbench.routing.picks import check_names
from workbench.tools import Tool, tool

Tools = Iterable[Tool | Callable[..., Any]]
Menu = Mapping[str, Mapping[str, Any]]
"""For each name, a `description` and perhaps the JSON Schema of the `parameters`."""


def as_tools(tools: Tools) -> tuple[Tool, ...]:
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise invalid("tools", tools, "Pass a list of tools or of typed functions.")
    made = tuple(one if isinstance(one, Tool) else tool(one) for one in tools)
    check_names([one.name for one in made])
    return made


def menu_of(tools: Tools | Iterable[Mapping[str, Any]] | Mapping[str, str]) -> Menu:
    """
    >>> menu_of({"clock": "Tell the time."})
    {'clock': {'description': 'Tell the time.'}}
    """
    if isinstance(tools, Mapping):
        check_names([str(name) for name in tools])
        return {str(name): {"description": cell_text(use)} for name, use in tools.items()}
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise invalid("tools", tools, "Pass a list of tools or of typed functions.")
    functions = [offer["function"] for offer in offers.checked(list(tools))]
    check_names([function["name"] for function in functions])
    return {function["name"]: function for function in functions}


def listed_tools(cell: Any) -> Menu:
    """A row's own tools: a mapping of names to descriptions, a list in OpenAI's form, or the JSON of one."""
    with suppress(ValueError):
        cell = json.loads(cell) if isinstance(cell, str) else cell
    if not isinstance(cell, Mapping | list | tuple):
        raise SetupError(
            f"The tools are {cell!r:.60}. Give each row and demonstration a column tools, such as "
            '{"clock": "Tell the time."}.'
        )
    return menu_of(cell)


def uses(menu: Menu) -> dict[str, str]:
    return {name: function["description"] for name, function in menu.items()}
