"""Telling Python that the sandbox lacks from Python that is wrong."""

import builtins
import importlib
import re
from types import FunctionType

NO_IMPORT = "Do without that import."
"""It lists no modules, because a small model would go on to import them all."""

# A program can raise any message, so only these are ever looked up on the host.
_KNOWN_MODULES = (
    *("base64", "bisect", "collections", "copy", "csv", "dataclasses", "datetime", "decimal", "functools"),
    *("hashlib", "itertools", "json", "math", "os", "random", "re", "statistics", "sys", "time", "typing"),
)
_KNOWN_TYPES = {
    kind.__name__: kind
    for kind in (str, bytes, int, float, complex, list, tuple, dict, set, frozenset, range, FunctionType)
}


def advice(error: str, code: str) -> str | None:
    """What to write instead, if `error` shows that `code` needs more than the sandbox has.

    >>> advice("NameError: name 'super' is not defined", ""), advice("NameError: name 'x' is not defined", "")
    ('Do without super.', None)
    """
    if error.startswith("ModuleNotFoundError"):
        return NO_IMPORT
    if re.match(r"\w+Error: (The monty|Monty|Internal error in monty)", error):
        return "Write it another way."
    if found := re.match(r"NameError: name '(\w+)'", error):
        standard = getattr(getattr(builtins, found[1], None), "__module__", None) == "builtins"
        return f"Do without {found[1]}." if standard else None
    if found := re.match(r"ImportError: cannot import name '(\w+)' from '(\w+)'", error):
        return _in_module(found[2], found[1])
    if found := re.match(r"AttributeError: module '(\w+)' has no attribute '(\w+)'", error):
        return _in_module(found[1], found[2])
    if found := re.match(
        r"AttributeError: (?:type object )?'(\w+)'(?: object)? has no attribute '(\w+)'", error
    ):
        standard = found[1] in _KNOWN_TYPES and hasattr(_KNOWN_TYPES[found[1]], found[2])
        return f"Do without {found[2]}, or call it in a lambda instead of passing it." if standard else None
    if "'list' object is not an iterator" in error and re.search(r"\([^\[]*?\bfor\b", code[:5_000]):
        return "A generator expression is a list here, so wrap it in iter()."
    if "not supported between instances" in error and re.search(r"def __[lg][te]__", code):
        return "Compare with a key function."
    return None


def _in_module(module: str, name: str) -> str | None:
    standard = module in _KNOWN_MODULES and hasattr(importlib.import_module(module), name)
    return f"Do without {module}.{name}." if standard else None
