"""Records: read from a cell, put in the form of a schema, and a schema drafted from some."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pandas import isna
from pandas.api.types import is_list_like, is_scalar

from workbench.answers.objects import extract_json

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}


def parsed(cell: Any) -> Any:
    """A list or an object that was read from a file is JSON text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell if isinstance(cell, dict) or not is_list_like(cell) else list(cell)


def record_in(value: Any) -> Any:
    """The object or list that `value` is or holds, in JSON's own types, or None.

    >>> record_in("{'to': 'Ann', 'sent': None}"), record_in("Ann")
    ({'to': 'Ann', 'sent': None}, None)
    """
    if hasattr(value, "model_dump"):  # a pydantic model
        return _plain(value)
    if not isinstance(found := parsed(value), dict | list):
        return extract_json(str(value))
    return found if isinstance(value, str) else json.loads(json.dumps(found, default=_plain))


def _plain(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    if is_scalar(value) and isna(value):
        return None
    return (
        value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value, by_alias=True, fallback=str)
    )


def drafted_schema(values: Sequence[Any]) -> dict[str, Any]:
    """A JSON Schema that all of `values` fit. A field is required if every record has it.

    >>> drafted_schema([["a"], []])
    {'type': 'array', 'items': {'type': 'string'}}
    >>> drafted_schema([{"size": 1, "note": None}, {"size": 2.5}])["required"]
    ['size']
    """
    forms: list[dict[str, Any]] = []
    if records := [value for value in values if isinstance(value, dict)]:
        names = dict.fromkeys(name for record in records for name in record)
        fields = {name: drafted_schema([each[name] for each in records if name in each]) for name in names}
        required = [name for name in names if all(name in record for record in records)]
        forms.append(
            {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
        )
    if lists := [value for value in values if isinstance(value, list)]:
        forms.append({"type": "array", "items": drafted_schema([part for each in lists for part in each])})
    kinds = {_TYPES[type(value)] for value in values if type(value) in _TYPES}
    if not forms and kinds <= {"null"}:  # nothing shows what it would hold
        kinds.add("string")
    if kinds:
        forms.append({"type": min(kinds) if len(kinds) == 1 else sorted(kinds, reverse=True)})
    return forms[0] if len(forms) == 1 else {"anyOf": forms}
