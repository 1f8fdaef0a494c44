"""What a model wrote for a tool, as the typed arguments of its function."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from workbench.errors import SetupError
from workbench.models.tool_use.signatures import Parameters, type_of

if TYPE_CHECKING:
    from pydantic import TypeAdapter

UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)

_FENCE = re.compile(r"\s*```\w*\n(.*?)\n?```", re.DOTALL)
_QUOTED = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)')\s*""")
_FIRST_PART = re.compile(rf"({_QUOTED.pattern}|[^,]*),")
# As in "1,000" and "March 3, 2020".
_ENDS_IN_NUMBERS = re.compile(r"\b\d+, ?\d+\Z")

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

    kind: Any = type_of(parameter)
    try:
        return TypeAdapter(tuple[kind], config=ConfigDict(coerce_numbers_to_str=True))
    except PydanticUserError:
        raise SetupError(
            f"A model cannot write a value for `{parameter}`. "
            "Give it a type such as str, int, float, bool, date, Literal or list."
        ) from None


def read_arguments(given: str | Mapping[str, Any], parameters: Parameters) -> dict[str, Any]:
    """The arguments in a text, or in a native call. A `ValueError` says what is wrong with them."""
    written = given if isinstance(given, Mapping) else _written(str(given).strip(), parameters)
    if unknown := [name for name in written if name not in parameters]:
        raise ValueError(f"There is no parameter {unknown[0]!r}.")
    if missing := [name for name in _required(parameters) if name not in written]:
        raise ValueError(f"{missing[0]} is missing.")
    return {name: _typed(value, parameters[name]) for name, value in written.items()}


def _required(parameters: Parameters) -> list[str]:
    return [name for name, parameter in parameters.items() if parameter.default is Parameter.empty]


def unfenced(text: str) -> str:
    """What is in the code fence that `text` opens with, or else all of it."""
    return fenced[1] if (fenced := _FENCE.match(text)) else text.strip()


def sole_value(text: str) -> str:
    """
    >>> [sole_value(text) for text in ('"3"', "answer='3'", '{"answer": 3}', "x = 3")]
    ['3', '3', '3', 'x = 3']
    """
    if (named := _object(text)) and named.keys() == {"answer"}:
        return str(named["answer"])
    return _unquoted(text.removeprefix("answer="))


def _written(text: str, parameters: Parameters) -> dict[str, Any]:
    """Values by name: from an object, from the inside of a Python call, or from between commas."""
    names, required = list(parameters), _required(parameters)
    if not text or not names or (text == "{}" and not required):
        return {}
    if (named := _object(text)).keys() & names:
        return named
    # Where one text is all that is needed, its commas and equals signs mostly belong to it.
    prose = required in ([], names[:1]) and (len(names) == 1 or _is_text(parameters[names[0]]))
    with suppress(*UNREADABLE):
        values, named = _call(text)
        quoted = bool(values) and isinstance(values[0], str)
        fits = len(values) <= len(names) and not named.keys() & names[: len(values)]
        if fits and (not prose or (named.keys() <= set(names) and (named or quoted))):
            return dict(zip(names, values, strict=False)) | named
    unnamed, named = _keywords(text, names)
    free = [parameter for name, parameter in parameters.items() if name not in named]
    if not unnamed:
        return named
    if not free:
        return {names[0]: text}
    parts = _text_and_options(unnamed, free) if prose else _parts(unnamed, len(free))
    return {parameter.name: part for parameter, part in zip(free, parts, strict=False)} | named


def _is_text(parameter: Parameter) -> bool:
    kind = parameter.annotation
    return (get_args(kind)[0] if get_origin(kind) is Annotated else kind) in (
        str,
        str | None,
        Parameter.empty,
    )


def _object(text: str) -> dict[str, Any]:
    """The fields of a text that is one object, in Python, JSON or nearly JSON."""
    text = unfenced(text)
    if text.startswith("{") and text.endswith("}"):
        import json_repair

        for read in (json.loads, _literal, json_repair.loads):
            with suppress(*UNREADABLE):
                if isinstance(found := read(text), dict):
                    return found
    return {}


def _literal(text: str) -> Any:
    return ast.literal_eval(expression_tree(text))


def _unquoted(text: str) -> str:
    return (quoted[1] or quoted[2] or "") if (quoted := _QUOTED.fullmatch(text)) else text.strip()


def _keywords(text: str, names: list[str]) -> tuple[str, dict[str, Any]]:
    """
    >>> _keywords("green tea, count=2", ["item", "count"])
    ('green tea', {'count': '2'})
    """
    if "\n" in text:  # code, whose variables may have any name
        return text, {}
    unnamed, *rest = re.split(rf"(?:\A|,) *({'|'.join(names)})=(?!=)", text)
    return unnamed, dict(zip(rest[::2], map(_unquoted, rest[1::2]), strict=True))


def _parts(text: str, most: int) -> list[str]:
    """
    >>> _parts('"Paris, Texas", yes, a, b', 3)
    ['Paris, Texas', 'yes', 'a, b']
    """
    if most > 1 and (first := _FIRST_PART.match(text)):
        return [_unquoted(first[1]), *_parts(text[first.end() :], most - 1)]
    return [_unquoted(text)]


def _text_and_options(text: str, parameters: list[Parameter]) -> list[str]:
    """The last parts are options only if each has its parameter's type, and that is not just text."""
    for count in range(min(len(parameters) - 1, text.count(",")), 0, -1):
        first, *options = text.rsplit(",", count)
        pairs = list(zip(map(_unquoted, options), parameters[1:], strict=False))
        if all(_is_text(one) for _, one in pairs) or _ENDS_IN_NUMBERS.search(f"{first},{options[0]}"):
            continue
        with suppress(ValueError):
            for option, parameter in pairs:
                converter(parameter).validate_python((option,))
            return [_unquoted(first), *(option for option, _ in pairs)]
    return [text]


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
        for read in (json.loads, _literal):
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
