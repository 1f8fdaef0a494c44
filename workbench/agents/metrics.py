"""Did an agent call the right tools, with the right arguments? Both read a row's `gold_calls`."""

import json
import re
from contextlib import suppress
from inspect import Parameter
from typing import Any

from workbench.agents.actions import parse_action
from workbench.agents.environments.toolbox import parameters_in
from workbench.agents.episode import FINISH
from workbench.errors import SetupError
from workbench.evaluation.metrics import Reasoned, label_key
from workbench.items import Item, cell_text
from workbench.models.tool_use import written
from workbench.models.tool_use.turns import ToolCall
from workbench.solvers.base import Answer
from workbench.tools.arguments import read_arguments

GOLD_CALLS = "gold_calls"
_FORM = 'price(item="tea"), stock(item="tea")'
_BETWEEN_CALLS = re.compile(r"(?<=\))\s*[;\n]\s*(?=[\w.]+\()")


def right_tools(answer: Answer, row: Item) -> float:
    """1 if the agent called each tool of the row's `gold_calls` and no other, in any order.

    >>> from workbench.evidence import Step
    >>> answer = Answer("3", steps=(Step(action="price(item='tea')"),))
    >>> right_tools(answer, {"gold_calls": "price(item='cake')"}), right_tools(answer, {"gold_calls": ""})
    (1.0, 0.0)
    """
    wanted = dict.fromkeys(call.name.lower() for call in _wanted(row))
    called = dict.fromkeys(map(_name, _calls_made(answer)))
    return _scored([one for one in wanted if one not in called], [one for one in called if one not in wanted])


def right_arguments(answer: Answer, row: Item) -> float:
    """1 if the agent made each of the row's `gold_calls` once and no other call, in any order.

    Letter case does not count, and an argument that the row leaves out may have any value.

    >>> from workbench.evidence import Step
    >>> answer = Answer("3", steps=(Step(action="price(item='Tea', size=2)"),))
    >>> [right_arguments(answer, {"gold_calls": f"price(item={item!r})"}) for item in ("tea", "cake")]
    [1.0, 0.0]
    """
    extra, missing = _calls_made(answer), []
    prompt = answer.calls[0].prompt_text if answer.calls else ""
    for call in sorted(_wanted(row), key=lambda call: -len(call.arguments)):  # the choosiest first
        names = parameters_in(prompt, call.name.lower()) or list(call.arguments)
        if match := next((action for action in extra if _is(action, call, names)), None):
            extra.remove(match)
        else:
            missing.append(str(call))
    return _scored(missing, extra)


def _scored(missing: list[str], extra: list[str]) -> float:
    slips = [*(f"{one} is missing" for one in missing), *(f"{one} is extra" for one in extra)]
    return Reasoned(not slips, "; ".join(slips))


def _wanted(row: Item) -> list[ToolCall]:
    if GOLD_CALLS not in row:
        raise SetupError(
            f"This metric needs a column {GOLD_CALLS}, as in {_FORM}. Leave it blank for no call."
        )
    cell = row[GOLD_CALLS]
    if isinstance(cell, list | tuple) and all(isinstance(one, str) for one in cell):
        cell = ", ".join(cell)
    text = json.dumps(cell) if isinstance(cell, list | tuple | dict) else cell_text(cell).strip()
    if text.lower() in ("", "[]", "none", "no tool"):
        return []
    for reading in (text, _BETWEEN_CALLS.sub(", ", text)):
        calls = written.calls_in(reading if reading[0] in "[{" else f"[{reading}]", {})
        if not any(call.error for call in calls):
            return calls
    raise SetupError(
        f"Cannot read the {GOLD_CALLS} {text!r:.60}. Name each argument, and put text in straight quotes, "
        f"as in {_FORM}."
    )


def _calls_made(answer: Answer) -> list[str]:
    actions = (step.action for step in answer.steps if step.action and step.status != "unparsed")
    return [action for action in actions if _name(action) != FINISH]


def _name(action: str) -> str:
    return action.partition("(")[0].partition("[")[0].lower()


def _is(action: str, call: ToolCall, names: list[str]) -> bool:
    if _name(action) != call.name.lower():
        return False
    given = _arguments(action, call, names)
    return all(name in given and _same(given[name], value) for name, value in call.arguments.items())


def _arguments(action: str, like: ToolCall, names: list[str]) -> dict[str, Any]:
    """Those of a native call, or of ReAct's `verb[a, b]`, which get `names` and the types of `like`."""
    if action[len(like.name) :].startswith("("):
        return written.calls_in(action, {})[0].arguments
    kinds = {name: type(like.arguments.get(name, "")) for name in names}
    parameters = [Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind) for name, kind in kinds.items()]
    for required in range(len(names), 0, -1):  # the last ones may have been left to their defaults
        optional = (one.replace(default=None) for one in parameters[required:])
        signature = {one.name: one for one in (*parameters[:required], *optional)}
        with suppress(ValueError):
            return read_arguments(read.argument, signature) if (read := parse_action(action)) else {}
    return {}


def _same(given: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        same_keys = isinstance(given, dict) and given.keys() == wanted.keys()
        return same_keys and all(_same(given[key], value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(given, list) and len(given) == len(wanted) and all(map(_same, given, wanted))
    return label_key(given) == label_key(wanted)
