"""A call as data, which can be made or written out. So the code that we show is the code that we run."""

import sys
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.errors import SetupError

WIDTH = 90
"""Arguments that take more characters than this get a line each."""


@dataclass(frozen=True)
class Name:
    """A variable. Written code leaves out a keyword argument whose variable is not `shown`."""

    text: str
    shown: bool = True


class Code:
    """`function(*arguments, **options)`, not yet called. An argument may be a `Name` or more code.

    >>> code = Code(sorted, Code(str.split, Name("text")), key=len)
    >>> source(code), value(code, {"text": "three two"})
    ('sorted(text.split(), key=len)', ['two', 'three'])
    """

    def __init__(self, function: Callable[..., Any], /, *arguments: object, **options: object) -> None:
        self.function, self.arguments, self.options = function, arguments, options


@dataclass(frozen=True)
class Given:
    """What a row of `TASKS` or `TECHNIQUES` writes its code from.

    `demos` are the selector's, or None without shots. They are `fixed` if they were picked already, as in a
    recipe. `read` turns a stated answer into a value, and `solver` is the task's own, with no reasoning.
    """

    shots: int
    seed: int
    max_tokens: int
    votes: int
    calibrate: bool
    fixed: bool
    fields: tuple[str, ...]
    demos: Name | None
    read: object
    solver: Code | None = None
    threshold: float = 0.0
    options: str = ""

    model = Name("model")
    prompt = Name("prompt")
    labels = Name("labels")
    schema = Name("schema")
    pool = Name("pool")
    embedder = Name("embedder", shown=False)
    progress = Name("progress", shown=False)


def value(code: object, names: Mapping[str, Any]) -> Any:
    """What `code` comes to, where its variables are `names`."""
    if isinstance(code, Name):
        return names[code.text]
    if not isinstance(code, Code):
        return code
    arguments = [value(argument, names) for argument in code.arguments]
    return code.function(*arguments, **{key: value(option, names) for key, option in code.options.items()})


def source(code: object, imports: set[str] | None = None) -> str:
    """`code` as Python. The lines that it needs besides `import workbench as wb` are added to `imports`."""
    imports = set() if imports is None else imports
    if isinstance(code, Name):
        return code.text
    if not isinstance(code, Code):
        return _public_name(code, imports) if hasattr(code, "__qualname__") else repr(code)
    parts = [source(argument, imports) for argument in code.arguments]
    for key, option in code.options.items():
        if not isinstance(option, Name) or option.shown:
            parts.append(f"{key}={source(option, imports)}")
    if code.function is getattr:
        return f"{parts[0]}.{code.arguments[1]}"
    if "." in code.function.__qualname__.rpartition("<locals>.")[2]:  # a method
        called = f"{parts.pop(0)}.{code.function.__name__}"
    else:
        called = _public_name(code.function, imports)
    if len(listed := ", ".join(parts)) > WIDTH:
        listed = textwrap.indent("".join(f"\n{part}," for part in parts), "    ") + "\n"
    return f"{called}({listed})"


def _public_name(function: Any, imports: set[str]) -> str:
    name, home = str(function.__name__), str(function.__module__)
    if not name.isidentifier():
        raise SetupError(f"A {name} from {home} cannot be written as code. Give it a name with def.")
    for package in ("workbench", *(f"workbench.{part}" for part in sys.modules["workbench"].__all__)):
        if getattr(sys.modules.get(package), name, None) is function:
            return f"wb{package.removeprefix('workbench')}.{name}"
    if home not in ("builtins", "__main__"):
        imports.add(f"from {home} import {name}")
    return name
