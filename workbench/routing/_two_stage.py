"""Select tools, then answer from a fresh, short prompt that holds only those.

No paper: this follows an experiment proposed for GitLab Duo Chat, whose one prompt listed every tool.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import Parameter

from workbench.datasets.benchmarks.tool_use import NO_TOOL
from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text
from workbench.models.base import Model
from workbench.models.calls import Completion, Text
from workbench.models.embeddings import Embed
from workbench.prompts import Preview, Prompt, Request
from workbench.routing import _select, tags
from workbench.routing._select import QUESTION, SELECT, Picker, route_in
from workbench.routing._shortlist import SHORTLIST, Shortlist
from workbench.routing.gathering import context_of, gather
from workbench.routing.menus import Tools, as_tools, menu_of
from workbench.routing.native import Caller
from workbench.routing.picks import Route, key, run_tools
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.tools import Tool

BRIEFLY = "Reply in one or two sentences, or with one short block of code and nothing else."
CALL = Prompt(
    system="You are a helpful assistant and an able programmer, who writes code without any tool. "
    f"Look up facts with the tools. {BRIEFLY}"
)
ANSWER = Prompt(
    "<context>{context}</context>\n" + QUESTION,
    system=f"Answer the question from the context, which comes from:\n{{tools}}\n{BRIEFLY}",
)
DIRECT = Prompt(QUESTION, system=f"Answer the question. {BRIEFLY}")
MAX_TOKENS = 160
ECHO = 'The model wrote "No tool" in place of an answer.'
STOPS = ("<question>", "<context>")


def taking_text(tools: Tools) -> tuple[Tool, ...]:
    """`tools`, if each can be given a question as it stands."""
    for one in (made := as_tools(tools)):
        first, others = list(one.parameters.values())[:1], list(one.parameters.values())[1:]
        if any(each.annotation not in (str, Parameter.empty) for each in first) or any(
            each.default is Parameter.empty for each in others
        ):
            raise SetupError(
                f"A picked tool is given the question, which {one.usage} cannot take. "
                "Wrap it in a function of one text, or use a model with tool calls and pass no demos."
            )
    return made


def follow(route: Route, tools: Sequence[Tool], item: Item) -> tuple[Step, ...]:
    by_name = {one.name: one for one in tools}
    return run_tools([by_name[name] for name in route.picks], cell_text(item["input"]))


def answered(reply: Completion, route: Route, steps: tuple[Step, ...]) -> Answer:
    said = Answer(status="unparsed", rationale=route.written, steps=steps)
    if reply.finish_reason == "length":
        return replace(said, status="truncated")
    if reply.finish_reason == "refusal":
        return replace(said, notes=("The model refused.",))
    if key(reply.text.strip()) == key(NO_TOOL):
        return replace(said, notes=(ECHO,))
    return replace(said, value=reply.text.strip(), status="ok") if reply.text.strip() else said


@dataclass(frozen=True, eq=False)
class TwoStage(Prompted):
    """`prompt` picks. `answer_prompt` answers after tools, and `direct_prompt` after "No tool"."""

    tools: tuple[Tool, ...]
    answer_prompt: Prompt
    direct_prompt: Prompt
    native: bool
    shortlist: Shortlist
    by_score: bool
    max_tokens: int

    def __post_init__(self) -> None:
        _select.check_shown(self.answer_prompt, "context")
        self.picker  # noqa: B018, it checks its own settings

    @cached_property
    def picker(self) -> Caller | Picker:
        """The first stage, as a solver."""
        menu, room = menu_of(self.tools), self.max_tokens if self.native else None
        return _select.picker(
            self.model, menu, self.demos, self.native, self.by_score, self.prompt, self.shortlist, room
        )

    def preview(self, item: "str | Item") -> Preview:
        return self.picker.preview(item)

    def _request(self, item: Item) -> Request:
        return self.picker._request(item)

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        return self.picker._shown(item)

    def _solve(self, item: Item) -> Answer:
        if isinstance(self.picker, Caller):
            route, steps = gather(self.picker, self.tools, item)
        else:
            route = self.picker.pick(item)
            steps = follow(route, self.tools, item) if isinstance(route, Route) else ()
        if isinstance(route, Answer):
            return route
        [reply] = self.model.generate(self._second(item, route, steps), self.max_tokens, stop=STOPS)
        return answered(reply, route, steps)

    def _second(self, item: Item, route: Route, steps: Sequence[Step]) -> Text:
        """Only the picked tools, and only the demonstrations that took the same route."""
        prompt = self.answer_prompt if route.picks else self.direct_prompt
        uses = {one.name: one.description for one in self.tools}
        picked = tags.blocks({name: uses[name] for name in route.picks}, prompt)

        def fields(row: Item, context: str, reply: str = "") -> Row:
            return tags.fields_of({**row, "context": context, "target": reply}, prompt) | {"tools": picked}

        demos = [
            fields(demo, cell_text(demo.get("gold_context")), reply)
            for demo in demonstrations(self.demos, item)
            if (reply := cell_text(demo.get("gold_reply"))) and route_in(demo, uses).picks == route.picks
        ]
        own = fields(item, context_of(steps))
        return prompt.fit(self.model, own, demos, prompt.form(self.model), self.max_tokens).text


def two_stage(
    model: Model,
    tools: Tools,
    demos: Demos = None,
    *,
    native: bool | None = None,
    shortlist: int | None = SHORTLIST,
    embedder: Embed | None = None,
    by_score: bool = False,
    prompt: Prompt | str | None = None,
    answer_prompt: Prompt | str = ANSWER,
    direct_prompt: Prompt | str = DIRECT,
    max_tokens: int = MAX_TOKENS,
) -> TwoStage:
    """A solver that selects tools, runs them in order, and answers. Each run is one of the answer's `steps`.

    It picks as `select` does. With native calls the model writes the arguments, and may follow one tool
    with a `harmless` one that uses its result. Otherwise each tool gets the question, and what came before.

    Demonstrations with a `gold_reply`, and the `gold_context` that their tools gave, also show how to
    answer. `max_tokens` limits the answer, and a reply with native calls.
    """
    second, direct = (checked_prompt(model, one, demos) for one in (answer_prompt, direct_prompt))
    native = _select.goes_native(model, native, demos, by_score, prompt)
    first = checked_prompt(model, prompt or (CALL if native else SELECT), demos)
    made, closest = as_tools(tools) if native else taking_text(tools), Shortlist(shortlist, embedder)
    return TwoStage(model, first, demos, made, second, direct, native, closest, by_score, max_tokens)
