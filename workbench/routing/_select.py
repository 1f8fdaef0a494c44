"""Selecting tools: one, several in order, or "No tool".

A model with tool calls makes them (`native.py`). For any other, each tool is listed in a tagged block.
Examples are then chat turns after the list, and not part of a tool's block: small models copy turns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.items import Item, Row, cell_text
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.models.embeddings import Embed
from workbench.prompts import Prompt, Request
from workbench.routing import tags
from workbench.routing._shortlist import SHORTLIST, Shortlist
from workbench.routing.menus import Menu, Tools, listed_tools, menu_of, uses
from workbench.routing.native import CALL_TOKENS, Caller
from workbench.routing.picks import NO_PICK, TOOLS, UNKNOWN, Route, failure, likeliest_route, read_route
from workbench.solvers.base import Answer, Prompted, checked_prompt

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


def goes_native(model: Model, native: bool | None, demos: Demos, by_score: bool, prompt: object) -> bool:
    """Whether to use the model's own tool calls. Demonstrations, scores and `{tools}` are for the list."""
    listed = demos is not None or by_score or "{tools}" in str(getattr(prompt, "text", prompt))
    if native and listed:
        raise SetupError(
            "Native calls take no demos, by_score or {tools} in the prompt. Leave those out, or native=True."
        )
    if native:
        model.require("tools")
    return not listed and model.can("tools") if native is None else bool(native)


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
    """It lists the tools in its prompt. Without a `menu`, each row has its own."""

    menu: Menu | None
    shortlist: Shortlist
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

    def _all(self, row: Item) -> Menu:
        return self.menu or listed_tools(row.get("tools"))

    def _offered(self, item: Item) -> Menu:
        return self.shortlist(self._all(item), item)

    def _worked(self, demo: Item) -> str:
        """What the model is shown to have replied to a demonstration."""
        return tags.escaped(route_in(demo, self._all(demo)).written, self.prompt)

    def _shown(self, item: Item) -> tuple[Row, list[Row]]:
        def fields(row: Item, menu: Menu) -> Row:
            return tags.fields_of(row, self.prompt) | {"tools": tags.blocks(uses(menu), self.prompt)}

        offered, demos = self._offered(item), []
        for demo in demonstrations(self.demos, item):
            shown = offered if self.menu else self._all(demo)
            if set(route_in(demo, self._all(demo)).picks) <= shown.keys():  # or it would teach a failure
                demos.append(fields(demo, shown) | {"target": self._worked(demo)})
        return fields(item, offered), demos

    def _fit(self, item: Item, room: int, scoring: bool = False) -> Request:
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model, scoring), room)

    def _read(self, reply: Completion, item: Item) -> Route | Answer:
        if reply.finish_reason == "length" and "\n" not in reply.text.lstrip():
            return Answer(status="truncated", notes=(NO_PICK,), steps=(failure(reply.text, "Cut short."),))
        names = self._offered(item)
        route = None if reply.finish_reason == "refusal" else read_route(reply.text, names)
        if route is None:
            return Answer(status="unparsed", notes=(NO_PICK,), steps=(failure(reply.text, "No pick."),))
        if route.unknown:
            steps = tuple(failure(name, f"The tools are: {', '.join(names)}.") for name in route.unknown)
            return Answer(status="unparsed", notes=(UNKNOWN,), steps=steps)
        return route


def picker(
    model: Model,
    menu: Menu | None,
    demos: Demos,
    native: bool | None,
    by_score: bool,
    prompt: Prompt | str | None,
    shortlist: Shortlist,
    max_tokens: int | None,
) -> Caller | Picker:
    per_row = menu is None
    usual = checked_prompt(model, prompt or (SELECT_PER_ROW if per_row else SELECT), demos)
    if goes_native(model, native, None if demos is DEMOS else demos, by_score, prompt):
        room = CALL_TOKENS if max_tokens is None else max_tokens
        return Caller(model, usual if prompt else Prompt(), None, menu, shortlist, room)
    room = PICK_TOKENS if max_tokens is None else max_tokens
    return Picker(model, usual, demos, menu, shortlist, by_score, room)


def select(
    model: Model,
    tools: Tools | Iterable[Mapping[str, Any]] | Mapping[str, str],
    demos: Demos = None,
    *,
    native: bool | None = None,
    shortlist: int | None = SHORTLIST,
    embedder: Embed | None = None,
    by_score: bool = False,
    prompt: Prompt | str | None = None,
    max_tokens: int | None = None,
) -> Caller | Picker:
    """A solver whose value is a route, such as `issue_finder, resource_reader` or `No tool`. It runs nothing.

    `tools` are functions, tools, OpenAI's dicts, or a mapping of names to descriptions. Of more than
    `shortlist`, the model sees only that many: the closest to the question under `embedder`. None shows all.

    A model with tool calls makes them, and each is one of the answer's `steps`. The tools are instead
    listed in the prompt for any other model, with `native=False`, or with any of these:

    - `demos`, whose `target` is a route and whose `rationale` is the reason
    - `by_score`, which picks the likeliest names, so that no reply can be unreadable
    - a `prompt` that has `{tools}`
    """
    closest = Shortlist(shortlist, embedder)
    return picker(model, menu_of(tools), demos, native, by_score, prompt, closest, max_tokens)


def select_per_row(
    model: Model,
    demos: Demos = DEMOS,
    *,
    native: bool | None = None,
    shortlist: int | None = SHORTLIST,
    embedder: Embed | None = None,
    by_score: bool = False,
    prompt: Prompt | str | None = None,
    max_tokens: int | None = None,
) -> Caller | Picker:
    """`select`, where each row and demonstration lists its own in a column `tools`, as those of `bfcl` do.

    The built-in `demos` are shown only where the tools are listed in the prompt.
    """
    return picker(model, None, demos, native, by_score, prompt, Shortlist(shortlist, embedder), max_tokens)
