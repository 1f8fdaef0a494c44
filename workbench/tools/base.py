"""A tool: a typed Python function that a model calls with text, and that always answers in text."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from workbench import _html
from workbench._arguments import check_positive
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.models import scope
from workbench.models.rehearsing import not_run, rehearsing
from workbench.models.tool_use import offers
from workbench.models.tool_use.signatures import Parameters, described, has_field, in_words, unwrapped
from workbench.models.tool_use.turns import ToolCall
from workbench.tools.arguments import converter, read_arguments

TIMEOUT = 30.0
LONGEST_OBSERVATION = 10_000
"""Characters. An observation goes into the next prompt."""


class ToolError(Exception):
    """A failure that is already worded for a model. `unsupported` is Python that the sandbox lacks."""

    def __init__(self, message: str, unsupported: bool = False) -> None:
        super().__init__(message)
        self.unsupported = unsupported


@dataclass(frozen=True, eq=False, repr=False)
class Tool:
    """`tool(text)` is the observation. `parameters` maps each name to its `inspect.Parameter`.

    A `harmless` tool, such as a built-in one, changes nothing. No other runs in an estimate, or as a
    follow-up in `routing.two_stage`.
    """

    name: str
    description: str
    parameters: Parameters
    function: Callable[..., Any]
    timeout: float | None = TIMEOUT
    harmless: bool = False

    def __call__(self, text: str = "") -> str:
        return self.run(text).observation

    def run(self, text: str = "") -> Step:
        """One call, with its status. `Stopped` and `SetupError` pass through, as no model can mend those."""
        return self._run(f"{self.name}({text})", text)

    def call(self, arguments: Mapping[str, Any]) -> Step:
        """Like `run`, for the arguments of a native call."""
        return self._run(str(ToolCall(self.name, dict(arguments))), arguments)

    def _run(self, action: str, given: str | Mapping[str, Any]) -> Step:
        scope.current().check()
        step = Step(action=action)
        if rehearsing() and not self.harmless:
            return replace(step, observation=not_run())
        try:
            late = ToolError(f"No result came within the time limit of {self.timeout or 0:g} s.")
            result = scope.within(self._bound(given), self.timeout, late)
            return replace(step, observation=shortened(_as_text(result)))
        except SetupError:
            raise
        except SystemExit as error:
            return replace(step, observation=f"Error: It tried to exit, with {error.code!r}.", status="error")
        except Exception as error:
            cause = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            lacking = isinstance(error, ToolError) and error.unsupported
            return replace(
                step, observation=shortened(f"Error: {cause}"), status="unsupported" if lacking else "error"
            )

    def _bound(self, given: str | Mapping[str, Any]) -> Callable[[], Any]:
        try:
            named = read_arguments(given, self.parameters)
        except ValueError as error:
            raise ToolError(f"{error} The form is {self.usage}.") from None
        unnamed = [one for one in self.parameters.values() if one.kind is one.POSITIONAL_ONLY]
        call = partial(self.function, *[named.pop(one.name, one.default) for one in unnamed], **named)
        return lambda: _finished(call())

    @property
    def usage(self) -> str:
        """The name with its parameters, as in `add(a: int, b: int = 1)`."""
        return f"{self.name}({', '.join(map(str, self.parameters.values()))})"

    @cached_property
    def manual(self) -> str:
        """The description with each argument's own, and its allowed values, for a prompt in plain text.

        >>> from typing import Literal
        >>> def brew(tea: str, size: Literal["cup", "pot"] = "cup") -> None:
        ...     "Make tea.\\n\\ntea: its name on the menu"
        >>> print(tool(brew).manual)
        Make tea. tea: its name on the menu. size: one of cup, pot; the default is cup.
        """
        try:
            return " ".join([self.description, *in_words(offers.arguments_of(self))])
        except SetupError:  # text can be read as some types that have no JSON Schema
            return self.description

    def __repr__(self) -> str:
        return f"Tool({self.usage})"

    def _repr_html_(self) -> str:
        return _html.card(_html.headline(self.usage), _html.line(self.manual))


def _as_text(result: Any) -> str:
    """A table or an array is written whole, where `str` would leave out its middle."""
    if isinstance(result, pd.DataFrame | pd.Series):
        return str(result.to_csv(index=not isinstance(result.index, pd.RangeIndex), lineterminator="\n"))
    return "" if result is None else str(result.tolist() if isinstance(result, np.ndarray) else result)


def _finished(result: Any) -> Any:
    """What a coroutine or a generator comes to. A tool has its own thread, where no event loop runs yet."""

    async def awaited(pending: Awaitable[Any]) -> Any:
        return await pending

    if inspect.isawaitable(result):
        result = asyncio.run(awaited(result))
    return list(islice(result, LONGEST_OBSERVATION)) if isinstance(result, Iterator) else result


def tool(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    description: str | None = None,
    timeout: float | None = TIMEOUT,
    harmless: bool = False,
) -> Tool:
    """A tool made of a typed function. The first paragraph of its docstring describes it to a model.

    Say `harmless=True` of one that only looks things up.

    >>> def repeat(word: str, times: int = 2) -> str:
    ...     "Say a word several times."
    ...     return word * times
    >>> tool(repeat)("ha"), tool(repeat)('"ha", times=3')
    ('haha', 'hahaha')
    """
    if timeout is not None:
        check_positive("timeout", timeout)
    if isinstance(function, Tool):
        name, description = name or function.name, description or function.description
        harmless = harmless or function.harmless
        return replace(function, name=name, description=description, timeout=timeout, harmless=harmless)
    name, description, parameters = described(function, name, description)
    if any(map(has_field, parameters.values())):
        from pydantic import ConfigDict, validate_call

        routine = function if inspect.isroutine(unwrapped(function)) else function.__call__  # type: ignore[operator]
        function = validate_call(config=ConfigDict(validate_by_name=True))(routine)
        parameters = {name: _without_field(one) for name, one in parameters.items()}
    for parameter in parameters.values():
        if parameter.annotation is not str:  # which spares the built-in tools the import of pydantic
            converter(parameter)
    return Tool(name, description, parameters, function, timeout, harmless)


def _without_field(parameter: inspect.Parameter) -> inspect.Parameter:
    if not has_field(parameter):
        return parameter
    field = parameter.default
    default = parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
    return parameter.replace(default=default)


def shortened(text: str, limit: int = LONGEST_OBSERVATION) -> str:
    """
    >>> shortened("abcdef", 2)
    'ab… (4 more characters)'
    """
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"
