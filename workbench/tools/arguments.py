"""What a model wrote for a tool, as the typed arguments of its function."""

import ast
import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from inspect import Parameter
from typing import TYPE_CHECKING, Any

from workbench.errors import SetupError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Parameters = Mapping[str, Parameter]
UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)

_SOURCE = "<written by a model>"
warnings.filterwarnings("ignore", module=_SOURCE)  # the parser's remarks, as on "\d", are not for the user


def syntax_tree(code: str) -> ast.Module:
    """A model's `code`, parsed and not run. It raises one of `UNREADABLE`."""
    return ast.parse(code, _SOURCE)


def expression_tree(code: str) -> ast.expr:
    return ast.parse(code, _SOURCE, "eval").body


def converter(parameter: Parameter) -> "TypeAdapter[Any]":
    """What turns a written value into the parameter's type. One without a type takes text."""
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    kind: Any = str if parameter.annotation is Parameter.empty else parameter.annotation
    try:
        return TypeAdapter(tuple[kind], config=ConfigDict(coerce_numbers_to_str=True))
    except PydanticUserError:
        raise SetupError(
            f"A model cannot write a value for `{parameter}`. "
            "Give it a type such as str, int, float, bool, date, Literal or list."
        ) from None


def read_arguments(text: str, parameters: Parameters) -> dict[str, Any]:
    """The arguments in `text`. A `ValueError` says what is wrong with them."""
    written = _written(text.strip(), parameters)
    if unknown := [name for name in written if name not in parameters]:
        raise ValueError(f"There is no parameter {unknown[0]!r}.")
    if missing := [name for name in _required(parameters) if name not in written]:
        raise ValueError(f"{missing[0]} is missing.")
    return {name: _typed(value, parameters[name]) for name, value in written.items()}


def _required(parameters: Parameters) -> list[str]:
    return [name for name, parameter in parameters.items() if parameter.default is Parameter.empty]


def _written(text: str, parameters: Parameters) -> dict[str, Any]:
    """Values by name: from a JSON object, from the inside of a Python call, or from between commas."""
    names = list(parameters)
    if not text or not names:
        return {}
    with suppress(*UNREADABLE):
        if isinstance(named := json.loads(text), dict) and named.keys() & names:
            return named
    # Where one text is all that is needed, its commas and equals signs belong to it.
    prose = _required(parameters) in ([], names[:1]) and (
        len(names) == 1 or parameters[names[0]].annotation in (str, Parameter.empty)
    )
    with suppress(*UNREADABLE):
        values, named = _call(text)
        quoted = len(values) == 1 and isinstance(values[0], str)
        fits = len(values) <= len(names) and not named.keys() & names[: len(values)]
        if fits and (not prose or (named.keys() <= set(names) and (named or quoted))):
            return dict(zip(names, values, strict=False)) | named
    parts = [text] if prose else text.split(",", len(names) - 1)
    return {name: part.strip() for name, part in zip(names, parts, strict=False)}


def _call(text: str) -> tuple[list[Any], dict[str, Any]]:
    """
    >>> _call("2, 'a, b', exact=True")
    ([2, 'a, b'], {'exact': True})
    """
    call = expression_tree(f"f({text}\n)")
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise ValueError(text)
    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return [ast.literal_eval(value) for value in call.args], named


def _typed(value: Any, parameter: Parameter) -> Any:
    """The first reading of `value` that has the parameter's type: as it is, as a literal or as a list."""
    from pydantic import ValidationError

    readings = [value]
    if isinstance(value, str):
        for read in (json.loads, lambda text: ast.literal_eval(expression_tree(text))):
            with suppress(*UNREADABLE):
                readings.append(read(value))
        readings.append([part.strip() for part in value.split(",")])
    convert, reasons = converter(parameter), []
    for reading in readings:
        try:
            return convert.validate_python((reading,))[0]
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"])
    raise ValueError(f"{parameter.name}={value!r:.60} is not valid. {reasons[0]}.")
