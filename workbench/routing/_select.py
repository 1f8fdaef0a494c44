"""Selecting tools: one, several in order, or "No tool". Each tool is listed in a tagged block.

Examples are chat turns after the list, and not part of a tool's block: small models copy turns.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench._arguments import invalid
from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.prompts import Prompt, Request
from workbench.routing import tags
from workbench.routing.picks import TOOLS, Route, check_names, likeliest_route, read_route
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.tools import Tool, tool

Tools = Iterable[Tool | Callable[..., Any]]

QUESTION = "<question>{input}</question>\n{target}"
HOW_TO_PICK = (
    f'After "{TOOLS}", name the tool that the question needs, or several in order with commas between them. '
    f'If none fits, write "{NO_TOOL}". Give your reason on the next line.'
)
SELECT = Prompt(QUESTION, system=f"You pick tools for a question.\n{{tools}}\n{HOW_TO_PICK}")
SELECT_PER_ROW = Prompt("{tools}\n" + QUESTION, system=f"You pick tools for a question. {HOW_TO_PICK}")
DEMOS = pd.DataFrame(
    [
        (
            {"find_train": "Find trains between two towns.", "get_tides": "Get a harbour's tide times."},
            "When is high water at Dover tomorrow?",
            "get_tides",
            "It gives tide times.",
        ),
        (
            {"count_words": "Count the words in a text."},
            "Translate this text into Spanish: good morning.",
            NO_TOOL,
            "Counting words is not translating.",
        ),
        (
            {"set_alarm": "Set an alarm for a given time."},
            "Wake me at six.",
            "set_alarm",
            "It sets alarms.",
        ),
        (
            {"paint_needed": "Work out the paint for a wall.", "tile_price": "Look up the price of a tile."},
            "Who can mend my roof?",
            NO_TOOL,
            "Neither tool finds builders.",
        ),
    ],
    columns=["tools", "input", "target", "rationale"],
)

PICK_TOKENS = 48
UNKNOWN = "Routing failure: the model named a tool that does not exist."
NO_PICK = "Routing failure: the reply named no tool, and did not say that none fits."


def as_tools(tools: Tools) -> tuple[Tool, ...]:
    if isinstance(tools, str | Mapping) or not isinstance(tools, Iterable):
        raise invalid("tools", tools, "Pass a list of tools or of typed functions.")
    made = tuple(one if isinstance(one, Tool) else tool(one) for one in tools)
    check_names([one.name for one in made])
    return made


def described(tools: Iterable[Tool]) -> dict[str, str]:
    return {one.name: one.description for one in tools}


def listed_tools(cell: Any) -> dict[str, str]:
    """A mapping of names to descriptions, or its JSON."""
    with suppress(ValueError):
        cell = json.loads(cell) if isinstance(cell, str) else cell
    if not isinstance(cell, Mapping):
        raise SetupError(
            f"The tools are {cell!r:.60}. Give each row and demonstration a column tools, such as "
            '{"clock": "Tell the time."}.'
        )
    check_names([str(name) for name in cell])
    return {str(name): cell_text(use) for name, use in cell.items()}


def route_in(demo: Item, names: Iterable[str]) -> Route:
    """A demonstration's route, with its `rationale` as the reason."""
    route = read_route(cell_text(demo.get("target")), names)
    if route is None or route.unknown:
        raise SetupError(
            f"A demonstration's target is {demo.get('target')!r:.60}. "
            f'Write "{NO_TOOL}", or names from: {", ".join(names)}.'
        )
    return replace(route, reason=" ".join(cell_text(demo.get("rationale")).split()))


def check_shown(prompt: Prompt, *fields: str) -> None:
    for name in fields:
        if f"{{{name}}}" not in prompt.system + prompt.instruction + prompt.template:
            raise SetupError(f"The prompt never shows the {name}. Add {{{name}}} to it.")


@dataclass(frozen=True, eq=False)
class Picker(Prompted):
    """Without `descriptions`, each row lists its own tools."""

    descriptions: Mapping[str, str] | None
    by_score: bool
    max_tokens: int

    def __post_init__(self) -> None:
        check_shown(self.prompt, "tools")
        if self.by_score:
            self.model.require("score")

    def pick(self, item: Item) -> Route | Answer:
        """The route, or the answer that records why there is none."""
        if self.by_score:
            text = self._fit(item, self.max_tokens, scoring=True).text
            return likeliest_route(self.model, text, list(self._offered(item)))
        text = self._request(item).text
        [reply] = self.model.generate(text, self.max_tokens, stop=("\n\n", "<question>", "<tool>"))
        return self._read(reply, item)

    def _request(self, item: Item) -> Request:
        return self._fit(item, self.max_tokens, self.by_score).continued(TOOLS)

    def _scoring(self) -> bool:
        return self.by_score

    def _solve(self, item: Item) -> Answer:
        route = self.pick(item)
        return route if isinstance(route, Answer) else Answer(str(route), rationale=route.written)

    def _offered(self, row: Item) -> Mapping[str, str]:
        return self.descriptions or listed_tools(row.get("tools"))

    def _worked(self, demo: Item) -> str:
        """What the model is shown to have replied to a demonstration."""
        return tags.escaped(route_in(demo, self._offered(demo)).written, self.prompt)

    def _shown(self, item: Item) -> tuple[Row, list[Row]]:
        def fields(row: Item) -> Row:
            return tags.fields_of(row, self.prompt) | {"tools": tags.blocks(self._offered(row), self.prompt)}

        demos = demonstrations(self.demos, item)
        return fields(item), [fields(demo) | {"target": self._worked(demo)} for demo in demos]

    def _fit(self, item: Item, room: int, scoring: bool = False) -> Request:
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model, scoring), room)

    def _read(self, reply: Completion, item: Item) -> Route | Answer:
        if reply.finish_reason == "length" and "\n" not in reply.text.lstrip():
            return Answer(status="truncated", notes=(NO_PICK,), steps=(_failure(reply.text, "Cut short."),))
        names = self._offered(item)
        route = None if reply.finish_reason == "refusal" else read_route(reply.text, names)
        if route is None:
            return Answer(status="unparsed", notes=(NO_PICK,), steps=(_failure(reply.text, "No pick."),))
        if route.unknown:
            steps = tuple(_failure(name, f"The tools are: {', '.join(names)}.") for name in route.unknown)
            return Answer(status="unparsed", notes=(UNKNOWN,), steps=steps)
        return route


def _failure(said: str, why: str) -> Step:
    return Step(action=said.strip(), observation=why, status="unparsed")


def select(
    model: Model,
    tools: Tools | Mapping[str, str],
    demos: Demos = None,
    *,
    by_score: bool = False,
    prompt: Prompt | str = SELECT,
    max_tokens: int = PICK_TOKENS,
) -> Picker:
    """A solver whose value is a route, such as `issue_finder, resource_reader` or `No tool`. It runs nothing.

    `tools` may be a mapping of names to descriptions. A demonstration's `target` is its route, and its
    `rationale` the reason. `by_score` picks the likeliest names, so that no reply can be unreadable.
    """
    descriptions = listed_tools(tools) if isinstance(tools, Mapping) else described(as_tools(tools))
    return Picker(model, checked_prompt(model, prompt, demos), demos, descriptions, by_score, max_tokens)


def select_per_row(
    model: Model,
    demos: Demos = DEMOS,
    *,
    by_score: bool = False,
    prompt: Prompt | str = SELECT_PER_ROW,
    max_tokens: int = PICK_TOKENS,
) -> Picker:
    """`select`, where each row and demonstration lists its own in a column `tools`, as those of `bfcl` do."""
    return Picker(model, checked_prompt(model, prompt, demos), demos, None, by_score, max_tokens)
