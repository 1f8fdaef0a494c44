"""Telling metrics apart by what they compute, since two lambdas or closures can share one name."""

import hashlib
import re
import sysconfig
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from sys import modules
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_tokens: dict[int, tuple[Callable[[], object], str]] = {}
_earlier: dict[str, str] = {}


@contextmanager
def stamped(metric: object) -> Iterator[str]:
    """A digest of the metric's code and of the values that it uses, for a block that scores with it.

    What a metric changes about itself in the block, such as a count of its calls, leaves it the same metric.
    """
    before = _digest(metric)
    stamp = _earlier.get(before, before)
    try:
        yield stamp
    finally:
        if (after := _digest(metric)) != before:
            _earlier[after] = stamp


def _digest(metric: object) -> str:
    """It is empty where the name says all, as for this package's own metrics."""
    code = getattr(metric, "__code__", None)
    if metric is None or (_is_ours(metric) and not (code and "<" in code.co_qualname)):
        return ""
    return hashlib.sha256(ascii(_content(metric, ())).encode()).hexdigest()[:16]


def _home(value: object) -> str:
    """The module that defines `value`. A decorator's wrapper claims that of the function inside it."""
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    return str(getattr(value, "__module__", ""))


def _is_ours(value: object) -> bool:
    named = hasattr(value, "__name__") and not isinstance(value, MethodType)
    return named and _home(value).startswith("workbench.")


def _is_installed(value: object) -> bool:
    name = _home(value)
    file = getattr(modules.get(name), "__file__", None)
    if name == "__main__" or name not in modules:
        return False
    return name.startswith("workbench.") or file is None or file.startswith(_INSTALLED)


def _content(value: Any, within: tuple[int, ...]) -> object:
    """`value` in plain types, without addresses, file names or line numbers."""
    if value is None or isinstance(value, str | bytes | Number | Enum | PurePath | date | range):
        return repr(value)
    if id(value) in within:
        return within.index(id(value))
    if len(within) > 30:
        return _token(value)
    inside = partial(_content, within=(*within, id(value)))
    if isinstance(value, set | frozenset):
        return sorted(ascii(inside(part)) for part in list(value))
    parts = _parts(value)
    return _token(value) if parts is None else [type(value).__name__, *map(inside, parts)]


def _parts(value: Any) -> list[Any] | None:
    """What `value` is made of, or None if there is no telling."""
    match value:
        case list() | tuple():
            return list(value)
        case dict():
            return list(value.items())
        case ModuleType():
            return [value.__name__]
        case re.Pattern():
            return [value.pattern, value.flags]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case BuiltinMethodType():
            return [value.__qualname__, value.__self__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case CellType():
            return [value.cell_contents] if value != CellType() else []
        case FunctionType():
            names = [] if _is_installed(value) else sorted(_names(value.__code__))
            used = {name: value.__globals__[name] for name in names if name in value.__globals__}
            return [value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, used]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case type() if _is_installed(value):
            return [value.__module__, value.__qualname__]
        case type():
            own = {name: part for name, part in vars(value).items() if name == "__call__" or name[:2] != "__"}
            return [value.__qualname__, value.__bases__, own]
    if _is_ours(value):
        return [value.__name__]
    if hasattr(value, "__wrapped__"):  # as functools.cache leaves a function
        return [value.__wrapped__]
    return (
        [type(value), vars(value)] if hasattr(value, "__dict__") and not _is_installed(type(value)) else None
    )


def _names(code: CodeType) -> set[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _token(value: object) -> str:
    """A name for an object that is known only as itself, such as a model. It lasts while Python runs."""
    if id(value) not in _tokens or _tokens[id(value)][0]() is not value:
        try:
            _tokens[id(value)] = weakref.ref(value), uuid.uuid4().hex
        except TypeError:
            _tokens[id(value)] = (lambda: value), uuid.uuid4().hex
    return _tokens[id(value)][1]
