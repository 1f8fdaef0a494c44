"""The tools that a model is offered, in the one form that servers and chat templates share."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

from workbench.errors import SetupError
from workbench.models import schemas
from workbench.models.tool_use import signatures

Offer = dict[str, Any]
"""`{"type": "function", "function": {"name": …, "description": …, "parameters": a JSON Schema}}`"""
ToolLike = Callable[..., Any] | Mapping[str, Any]

_NAME = re.compile(r"[\w.-]+")


@runtime_checkable
class _Described(Protocol):
    """What `workbench.tools.tool` makes."""

    name: str
    description: str
    parameters: signatures.Parameters
    function: Callable[..., Any]


def checked(tools: Sequence[ToolLike] | None) -> tuple[Offer, ...]:
    if tools is None:
        return ()
    if not isinstance(tools, list | tuple):
        raise SetupError(f"tools= takes a list of functions, tools or dicts, not {tools!r:.60}.")
    functions = [_from_dict(one) if isinstance(one, Mapping) else _from_function(one) for one in tools]
    for name, count in Counter(function["name"] for function in functions).items():
        if not _NAME.fullmatch(name):
            raise SetupError(
                f"A model cannot call {name!r}. Name a tool with letters, digits, _, - and dots."
            )
        if count > 1:
            raise SetupError(f"{count} tools are named {name!r}. Give each its own name.")
    return tuple({"type": "function", "function": function} for function in functions)


def arguments_of(tool: Callable[..., Any]) -> schemas.Schema:
    """The JSON Schema of a function's or a tool's arguments."""
    return dict(_from_function(tool)["parameters"])


def _from_function(tool: Callable[..., Any]) -> dict[str, Any]:
    if isinstance(tool, _Described):
        name, description, parameters = tool.name, tool.description, dict(tool.parameters)
        tool = tool.function
        with suppress(SetupError):  # a tool keeps a Field's default, and its function the rest
            declared = signatures.described(tool, name, description)[2].items()
            parameters |= {
                key: one for key, one in declared if key in parameters and signatures.has_field(one)
            }
    else:
        name, description, parameters = signatures.described(tool)
    schema = signatures.schema_of(name, tool, parameters)
    return _from_dict({"name": name, "description": description, "parameters": schema})


def _from_dict(tool: Mapping[str, Any]) -> dict[str, Any]:
    """OpenAI's form, with or without its outer `function`."""
    function = tool.get("function", tool)
    if not (
        isinstance(function, Mapping)
        and isinstance(function.get("name"), str)
        and isinstance(function.get("description") or "", str)
        and function.keys() <= {"type", "name", "description", "parameters", "strict"}
    ):
        raise SetupError(
            f"{tool!r:.80} is not a tool. Pass a function, or "
            f'{{"name": "…", "description": "…", "parameters": {schemas.EXAMPLE}}}.'
        )
    name, given = function["name"], function.get("parameters") or {"type": "object", "properties": {}}
    return {
        "name": name,
        "description": function.get("description") or "",
        "parameters": schemas.checked(given, f'"parameters" of the tool {name}'),
    } | ({"strict": True} if function.get("strict") else {})


def parameters_by_name(tools: Sequence[Offer]) -> dict[str, schemas.Schema]:
    return {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
