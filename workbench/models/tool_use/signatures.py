"""What a Python function tells a model about itself: its name, its purpose and its typed parameters."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import Parameter
from typing import Annotated, Any

from workbench.errors import SetupError
from workbench.models import schemas

Parameters = Mapping[str, Parameter]


def described(
    function: Callable[..., Any], name: str | None = None, description: str | None = None
) -> tuple[str, str, dict[str, Parameter]]:
    """A function's name, the first paragraph of its docstring, and its named parameters."""
    if not callable(function):
        raise SetupError(f"{function!r:.60} is not a function. Pass one made with def.")
    name = name or getattr(unwrapped(function), "__name__", "")
    if not name or name == "<lambda>":
        raise SetupError(
            'This function has no name for a model to call it by. Make it with def, or pass name="…" to tool.'
        )
    description = description or " ".join(_docstring(function).split("\n\n")[0].split())
    if not description:
        raise SetupError(
            f'Nothing tells a model what {name} does. Add a docstring, or pass description="…" to tool.'
        )
    try:
        declared = inspect.signature(function, eval_str=True).parameters.values()
    except (NameError, ValueError) as error:
        raise SetupError(f"Cannot read the parameters of {name}: {error}. Wrap it in a typed def.") from None
    named = {one.name: one for one in declared if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}
    return name, description, named


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def _docstring(function: Callable[..., Any]) -> str:
    return inspect.getdoc(unwrapped(function)) or ""


def type_of(parameter: Parameter) -> Any:
    """A parameter without a type takes text."""
    return str if parameter.annotation is Parameter.empty else parameter.annotation


def has_field(parameter: Parameter) -> bool:
    """Whether its default is a pydantic `Field`, which only describes the real one."""
    return any(kind.__name__ == "FieldInfo" for kind in type(parameter.default).__mro__)


def schema_of(name: str, function: Callable[..., Any], parameters: Parameters) -> schemas.Schema:
    """The JSON Schema of the arguments. A docstring's line `city: …` or `:param city: …` describes one."""
    from pydantic import ConfigDict, Field, create_model

    fields: dict[str, Any] = {
        f"field_{number}": (  # a parameter may have a name that a pydantic model keeps for itself
            Annotated[type_of(one), Field(alias=one.name)],
            ... if one.default is one.empty else one.default,
        )
        for number, one in enumerate(parameters.values())
    }
    arguments = create_model(name, __config__=ConfigDict(defer_build=True), **fields)
    schema = schemas.of_type(arguments, f"The tool {name}")
    for part in schemas.parts(schema):
        part.pop("title", None)  # pydantic makes one of each name, which would only lengthen the prompt
    for parameter, part in schema["properties"].items():
        line = rf"^\s*(?::param (?:\S+ )?)?{re.escape(parameter)}(?: \(.*?\))?: +(\S.*)"
        if said := re.search(line, _docstring(function), re.MULTILINE):
            part.setdefault("description", said[1])
    return {"type": "object"} | schema


def in_words(schema: schemas.Schema) -> Iterator[str]:
    """A sentence for each argument that has a description or a list of allowed values."""
    for name, part in schema["properties"].items():
        facts = [part["description"].rstrip(". ")] if "description" in part else []
        if allowed := _allowed(part, schema):
            facts.append(f"{'any' if part.get('type') == 'array' else 'one'} of {', '.join(allowed)}")
        if facts and part.get("default") is not None:
            facts.append(f"the default is {part['default']}")
        if facts:
            yield f"{name}: {' '.join('; '.join(facts).split())}."


def _allowed(part: schemas.Schema, whole: schemas.Schema) -> list[str]:
    """The values of a `Literal` or an `Enum`, also where it is optional or the item of a list."""
    if "$ref" in part:
        part = whole.get("$defs", {}).get(part["$ref"].rpartition("/")[2], {})
    values = part.get("enum") or ([part["const"]] if "const" in part else [])
    inner = [*part.get("anyOf", ()), *([part["items"]] if isinstance(part.get("items"), dict) else ())]
    return [*map(str, values), *(value for one in inner for value in _allowed(one, whole))]
