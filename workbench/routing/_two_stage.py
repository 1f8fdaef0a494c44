"""Select tools, then answer from a fresh, short prompt that holds only those.

No paper: this follows an experiment proposed for GitLab Duo Chat, whose one prompt listed every tool.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import Parameter

from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text
from workbench.models.base import Model
from workbench.models.calls import Completion, Text
from workbench.prompts import Prompt, Request
from workbench.routing import _select, tags
from workbench.routing._select import QUESTION, SELECT, Picker, Tools, as_tools, described, route_in
from workbench.routing.picks import Route, run_tools
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.tools import Tool

BRIEFLY = "Reply in one or two sentences, or with one short block of code and nothing else."
ANSWER = Prompt(
    "<context>{context}</context>\n" + QUESTION,
    system=f"Answer the question from the context, which comes from:\n{{tools}}\n{BRIEFLY}",
)
DIRECT = Prompt(QUESTION, system=f"Answer the question. {BRIEFLY}")
MAX_TOKENS = 160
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
                "Wrap it in a function of one text."
            )
    return made


def follow(route: Route, tools: Sequence[Tool], item: Item) -> tuple[Step, ...]:
    by_name = {one.name: one for one in tools}
    return run_tools([by_name[name] for name in route.picks], cell_text(item["input"]))


def context_of(steps: Sequence[Step]) -> str:
    return "\n".join(step.observation for step in steps)


def answered(reply: Completion, route: Route, steps: tuple[Step, ...]) -> Answer:
    said = Answer(status="unparsed", rationale=route.written, steps=steps)
    if reply.finish_reason == "length":
        return replace(said, status="truncated")
    if reply.finish_reason == "refusal":
        return replace(said, notes=("The model refused.",))
    return replace(said, value=reply.text.strip(), status="ok") if reply.text.strip() else said


@dataclass(frozen=True, eq=False)
class TwoStage(Prompted):
    """`prompt` picks. `answer_prompt` answers after tools, and `direct_prompt` after "No tool"."""

    tools: tuple[Tool, ...]
    answer_prompt: Prompt
    direct_prompt: Prompt
    by_score: bool
    max_tokens: int

    def __post_init__(self) -> None:
        _select.check_shown(self.answer_prompt, "context")
        self.picker  # noqa: B018, it checks its own settings

    @property
    def picker(self) -> Picker:
        """The first stage, as a solver."""
        return _select.select(self.model, self.tools, self.demos, by_score=self.by_score, prompt=self.prompt)

    def _request(self, item: Item) -> Request:
        return self.picker._request(item)

    def _scoring(self) -> bool:
        return self.by_score

    def _solve(self, item: Item) -> Answer:
        route = self.picker.pick(item)
        if isinstance(route, Answer):
            return route
        steps = follow(route, self.tools, item)
        [reply] = self.model.generate(self._second(item, route, steps), self.max_tokens, stop=STOPS)
        return answered(reply, route, steps)

    def _second(self, item: Item, route: Route, steps: Sequence[Step]) -> Text:
        """Only the picked tools, and only the demonstrations that took the same route."""
        prompt, uses = self.answer_prompt if route.picks else self.direct_prompt, described(self.tools)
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
    by_score: bool = False,
    prompt: Prompt | str = SELECT,
    answer_prompt: Prompt | str = ANSWER,
    direct_prompt: Prompt | str = DIRECT,
    max_tokens: int = MAX_TOKENS,
) -> TwoStage:
    """A solver that selects tools, runs them in order, and answers. Each run is one of the answer's `steps`.

    `demos` are as for `select`. Those with a `gold_reply`, and the `gold_context` that their tools gave,
    also show how to answer. `max_tokens` limits the answer.
    """
    first, second, direct = (
        checked_prompt(model, one, demos) for one in (prompt, answer_prompt, direct_prompt)
    )
    return TwoStage(model, first, demos, taking_text(tools), second, direct, by_score, max_tokens)
