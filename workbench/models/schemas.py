"""JSON Schemas: checked before any call, and then held against what a model wrote."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn, get_origin

from workbench.errors import SetupError

if TYPE_CHECKING:
    from jsonschema import FormatChecker
    from jsonschema.protocols import Validator

Schema = dict[str, Any]

EXAMPLE = '{"type": "object", "properties": {"name": {"type": "string"}}}'

_FENCED = re.compile(r"```\w*\n(.*?)```", re.DOTALL)


def checked(schema: object, what: str = "schema=") -> Schema:
    """A copy of a JSON Schema, or the schema of a type such as a pydantic model."""
    if isinstance(schema, type) or get_origin(schema):
        schema = of_type(schema, what)
    if not isinstance(schema, Mapping):
        raise SetupError(f"{what} takes a pydantic model or a JSON Schema as a dict, not {schema!r:.60}.")
    try:
        text = json.dumps(dict(schema), allow_nan=False)
        _validator(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise SetupError(f"{what} is not a valid JSON Schema: {error}. A small one is {EXAMPLE}.") from None
    return dict(json.loads(text))


def of_type(kind: Any, what: str) -> Schema:
    """pydantic's schema, in which a record has its own fields and no others, unless it allows them."""
    from pydantic import PydanticUserError, TypeAdapter

    try:
        schema = TypeAdapter(kind).json_schema()
    except PydanticUserError as error:
        cause = error.message.partition(". ")[0]
        raise SetupError(
            f"{what} has no JSON Schema ({cause}). "
            "Use types such as str, int, float, bool, date, Literal or list."
        ) from None
    for part in parts(schema):
        if "properties" in part:
            part.setdefault("additionalProperties", False)
    return schema


def parts(schema: Schema) -> Iterator[Schema]:
    """`schema` and every schema inside it."""
    from referencing.jsonschema import DRAFT202012

    yield schema
    for inner in DRAFT202012.subresources_of(schema):
        if isinstance(inner, dict):
            yield from parts(inner)


def forms(part: object, root: Schema, depth: int = 0) -> list[Schema]:
    """What `part` of the schema `root` may be, with each `$ref` looked up and each choice on its own."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(part, dict) or depth > 20:
        return []
    if "$ref" in part:
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
        with suppress(Unresolvable):
            return forms(resolver.lookup(part["$ref"]).contents, root, depth + 1)
    choices = [choice for keyword in ("anyOf", "oneOf", "allOf") for choice in part.get(keyword, ())]
    found = [form for choice in choices for form in forms(choice, root, depth + 1)]
    return [part, *found] if "properties" in part or not found else found


def conformed(value: Any, root: Schema, part: object = None) -> Any:
    """A person's record as a model that is held to `root` would write it.

    Fields come in the schema's order. Null and a missing field are the same, and so are 7 and "7".

    >>> fields = {"zip": {"type": "string"}, "floor": {"type": "number"}, "note": {"type": "string"}}
    >>> conformed({"note": None, "floor": "2", "zip": 90210}, {"properties": fields})
    {'zip': '90210', 'floor': 2}
    """
    choices = forms(root if part is None else part, root)
    kinds = _types(choices)
    if isinstance(value, list):
        return [conformed(each, root, _items(choices)) for each in value]
    if isinstance(value, dict):
        form = _record(choices, value)
        fields, record = form.get("properties", {}), {}
        for name, field in fields.items():
            if value.get(name) is not None:
                record[name] = conformed(value[name], root, field)
            elif name in form.get("required", ()) and "null" in _types(forms(field, root)):
                record[name] = None
        return record | {name: each for name, each in value.items() if name not in fields}
    if isinstance(value, str) and any(form.get("format") == "date" for form in choices):
        return re.sub(r"[T ]00:00:00$", "", value)  # as pandas and spreadsheets keep a day
    if isinstance(value, str) and kinds & {"number", "integer", "boolean"} and "string" not in kinds:
        with suppress(ValueError):
            return loads(value.lower())
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value) if is_number and kinds - {"null"} == {"string"} else value


def with_defaults(value: Any, root: Schema, part: object = None) -> Any:
    """`value`, with each missing field that has a default, as pydantic would make it.

    >>> with_defaults({"total": 3}, {"properties": {"currency": {"default": "EUR"}}})
    {'currency': 'EUR', 'total': 3}
    """
    choices = forms(root if part is None else part, root)
    if isinstance(value, list):
        return [with_defaults(each, root, _items(choices)) for each in value]
    if not isinstance(value, dict):
        return value
    fields = _record(choices, value).get("properties", {})
    usual = {name: f["default"] for name, f in fields.items() if isinstance(f, dict) and "default" in f}
    return usual | {name: with_defaults(each, root, fields.get(name, {})) for name, each in value.items()}


def _items(choices: list[Schema]) -> object:
    return next((form["items"] for form in choices if "items" in form), {})


def _record(choices: list[Schema], value: dict[str, Any]) -> Schema:
    """The choice that has the most of `value`'s fields."""
    return max(choices, key=lambda form: len(value.keys() & form.get("properties", {})), default={})


def _types(choices: list[Schema]) -> set[str]:
    named = (form.get("type", []) for form in choices)
    return {kind for each in named for kind in ([each] if isinstance(each, str) else each)}


@lru_cache(256)
def _validator(text: str) -> "Validator":
    """A ValueError says what is wrong with the schema. The registry is empty, so nothing is ever fetched."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    schema = json.loads(text)
    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"at {error.json_path}, {error.message:.200}") from None
    if schema and not schema.keys() & kind.VALIDATORS.keys():
        raise ValueError(f"none of its keys ({', '.join(schema):.80}) is a rule, so anything would fit")
    registry: Registry[Any] = Registry()
    root = registry.with_resource("", resource := DRAFT202012.detect(schema).create_resource(schema))
    _check_references(resource, root.resolver())
    validator = kind(schema, registry=registry, format_checker=_formats())
    try:
        list(validator.iter_errors({}))
    except RecursionError:
        raise ValueError("a $ref leads only to itself") from None
    return validator


def _formats() -> "FormatChecker":
    """The usual ones, but a time may lack its zone, as it may for pydantic and in most texts."""
    from jsonschema import FormatChecker

    formats = FormatChecker()
    formats.checks("date-time", ValueError)(
        lambda v: not isinstance(v, str) or bool(datetime.fromisoformat(v))
    )
    formats.checks("time", ValueError)(lambda v: not isinstance(v, str) or bool(time.fromisoformat(v)))
    return formats


def _check_references(resource: Any, resolver: Any) -> None:
    from referencing.exceptions import Unresolvable

    resolver = resolver.in_subresource(resource)
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(resource.contents, dict) and (target := resource.contents.get(keyword)):
            try:
                resolver.lookup(target)
            except Unresolvable:
                raise ValueError(
                    f"the {keyword} {target!r:.80} is not inside it. Put that under $defs"
                ) from None
    for inner in resource.subresources():
        _check_references(inner, resolver)


def misfit(value: object, schema: Schema) -> str | None:
    """Why `value` does not fit a checked schema, or None if it does.

    >>> misfit({"age": "old"}, {"properties": {"age": {"type": "integer"}}})
    "at $.age, 'old' is not of type 'integer'"
    """
    from jsonschema.exceptions import best_match

    try:
        error = best_match(_validator(json.dumps(schema)).iter_errors(value))
    except RecursionError:
        return "it is nested too deeply"
    if error is None:
        return None
    return f"at {error.json_path}, {error.message:.300}" if error.absolute_path else f"{error.message:.300}"


def loads(text: str) -> Any:
    """`json.loads`, without the NaN and Infinity that JSON lacks. It raises only ValueError."""

    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is no JSON value")

    def finite(digits: str) -> float:
        return value if math.isfinite(value := float(digits)) else refuse(digits)

    try:
        return json.loads(text, parse_constant=refuse, parse_float=finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def json_in(text: str) -> str | None:
    """The JSON that `text` is, or that it holds in a fence or between other words. Nothing is mended.

    >>> json_in('Here: {"a": [1]}. Done.'), json_in('{"a": [1]'), json_in("No.")
    ('{"a": [1]}', None, None)
    """
    start = min((text.index(mark) for mark in "{[" if mark in text), default=0)
    between = text[start : max(text.rfind("}"), text.rfind("]")) + 1]
    for candidate in (text, *map(str.strip, _FENCED.findall(text)[:1]), between):
        try:
            loads(candidate)
        except ValueError:
            continue
        return candidate
    return None
