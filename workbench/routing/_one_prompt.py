"""The control for `two_stage`: one big prompt lists every tool, and both picks and answers.

It has the same tools, demonstrations and parser. Where it picks none, it may answer in the same call.
"""

from dataclasses import dataclass, replace

from workbench.agents import ToolCaller
from workbench.agents.episode import FINISH
from workbench.demos import Demos
from workbench.items import Item, cell_text
from workbench.models.base import Model
from workbench.prompts import Prompt, Request, continued
from workbench.routing import tags
from workbench.routing._select import HOW_TO_PICK, PICK_TOKENS, QUESTION, Picker, goes_native, route_in
from workbench.routing._shortlist import Shortlist
from workbench.routing._two_stage import BRIEFLY, CALL, MAX_TOKENS, STOPS, answered, follow, taking_text
from workbench.routing.gathering import context_of
from workbench.routing.menus import Tools, as_tools, menu_of
from workbench.routing.picks import TOOLS, Route
from workbench.solvers.base import Answer, checked_prompt
from workbench.tools import Tool

MOST_CALLS = 5
ANSWER = "Answer:"
ONE_PROMPT = Prompt(
    QUESTION,
    system=f"You answer questions, with the help of these tools.\n{{tools}}\n{HOW_TO_PICK} "
    f'What the tools give then appears as the context. Last, answer after "{ANSWER}". {BRIEFLY}',
)


@dataclass(frozen=True, eq=False)
class OnePrompt(Picker):
    tools: tuple[Tool, ...]

    def _request(self, item: Item) -> Request:
        if self.by_score:
            return super()._request(item)
        return self._fit(item, PICK_TOKENS + self.max_tokens).continued(TOOLS)

    def _solve(self, item: Item) -> Answer:
        if self.by_score:
            route = self.pick(item)
        else:
            room = PICK_TOKENS + self.max_tokens
            [reply] = self.model.generate(self._request(item).text, room, stop=STOPS)
            route = self._read(reply, item)
            _, went_on, said = reply.text.partition(f"\n{ANSWER}")
            if isinstance(route, Route) and not route.picks and went_on:
                return answered(replace(reply, text=said), route, ())
        if isinstance(route, Answer):
            return route
        steps = follow(route, self.tools, item)
        so_far = self._up_to_answer(route, context_of(steps))
        text = self._fit(item, self.model.count_tokens(so_far) + self.max_tokens).text
        [reply] = self.model.generate(continued(text, so_far), self.max_tokens, stop=STOPS)
        return answered(reply, route, steps)

    def _worked(self, demo: Item) -> str:
        if not (reply := cell_text(demo.get("gold_reply"))):
            return super()._worked(demo)
        start = self._up_to_answer(route_in(demo, self._all(demo)), cell_text(demo.get("gold_context")))
        return f"{start} {tags.escaped(reply, self.prompt)}"

    def _up_to_answer(self, route: Route, context: str) -> str:
        given = f"<context>{tags.escaped(context, self.prompt)}</context>\n" if route.picks else ""
        return f"{tags.escaped(route.written, self.prompt)}\n{given}{ANSWER}"


@dataclass(frozen=True, eq=False)
class OneConversation(ToolCaller):
    """With native calls, the control is the usual agent. Its steps are its calls, which make its route."""

    def _solve(self, item: Item) -> Answer:
        answer = super()._solve(item)
        calls = [step for step in answer.steps if step.action and not step.action.startswith(f"{FINISH}[")]
        if not calls and not any((step.action or step.thought).strip() for step in answer.steps):
            return answer
        route = Route(tuple(dict.fromkeys(step.action.partition("(")[0] for step in calls)))
        return replace(answer, rationale=route.written, steps=tuple(calls))


def one_prompt(
    model: Model,
    tools: Tools,
    demos: Demos = None,
    *,
    native: bool | None = None,
    by_score: bool = False,
    prompt: Prompt | str | None = None,
    max_tokens: int = MAX_TOKENS,
) -> OneConversation | OnePrompt:
    """A solver that does what `two_stage` does, with every tool and demonstration always in view.

    With native calls, it is `agents.call_tools`: one conversation holds the calls, results and answer.
    """
    listing = checked_prompt(model, prompt or ONE_PROMPT, demos)
    if goes_native(model, native, demos, by_score, prompt):
        made = as_tools(tools)
        return OneConversation(model, listing if prompt else CALL, None, made, MOST_CALLS, max_tokens)
    made = taking_text(tools)
    return OnePrompt(model, listing, demos, menu_of(made), Shortlist(), by_score, max_tokens, made)
