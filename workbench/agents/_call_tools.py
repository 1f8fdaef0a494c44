"""An agent on a model's native tool calls: it calls, it reads the results, and at last it replies in words.

It is ReAct's loop in the form that the model was trained on, so it needs no demonstrations. Each call is one
step, and the reply is the last.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from workbench._arguments import check_count
from workbench.agents.actions import parse_action
from workbench.agents.environments.toolbox import checked_tools, task_of
from workbench.agents.episode import FINISH, Episode, OnStep, is_thought, steps_of
from workbench.demos import showing
from workbench.errors import PromptTooLong, SetupError
from workbench.evidence import Step
from workbench.items import Item
from workbench.models import reading, scope
from workbench.models.base import JSON_TOKENS, Model
from workbench.models.calls import Completion
from workbench.models.rehearsing import guessing, not_run
from workbench.models.tool_use import offers, written
from workbench.models.tool_use.turns import ToolCall
from workbench.prompts import Prompt
from workbench.solvers.base import Answer, checked_prompt, solve
from workbench.solvers.offering import Offering
from workbench.tools import Tool

GO_ON = "Go on."
ANSWER_NOW = "Use the results above to answer now: {question}"


def call_and_read(chat: "Chat", max_steps: int) -> Iterator[Step]:
    """Run the calls of each reply and hand back their results, until a reply makes none."""
    while chat.episode.goes_on(max_steps):
        reply = chat.reply()
        if not reply.tool_calls:
            yield chat.finish(reply)
            return
        room = max(1, max_steps - len(chat.episode.steps))
        yield from chat.run(reply.text, reply.tool_calls[:room])
    if chat.episode.owes_an_answer:
        yield chat.finish(chat.last_reply())


class Chat:
    """An episode, with the messages that tell the model of it."""

    def __init__(self, agent: "ToolCaller", item: Item) -> None:
        self._agent, self._tools = agent, {one.name: one for one in agent.tools}
        self.episode = Episode(task_of(agent.tools), item)
        self._messages = agent.opening(item)

    def reply(self) -> Completion:
        agent = self._agent
        [reply] = agent.model.generate(self._messages, agent.max_tokens, tools=agent.offered)
        if guessing():  # in an estimate, where real replies could call tools up to the limit
            return Completion("", tool_calls=(ToolCall(agent.tools[0].name, id=_id(0), error=not_run()),))
        return reply

    def last_reply(self) -> Completion:
        """With no tool on offer. A call that the model writes all the same is no part of its answer."""
        request = ANSWER_NOW.format(question=self.episode.question)
        asked = [*self._messages, {"role": "user", "content": request}]
        [reply] = self._agent.model.generate(asked, self._agent.max_tokens)
        return replace(reply, text=written.split(reply.text, {})[0])

    def run(self, thought: str, calls: Sequence[ToolCall]) -> Iterator[Step]:
        """The calls of one turn, in order. One with an error is not run, but gets that as its result."""
        self._messages.append(Completion(thought, tool_calls=tuple(calls)).message)
        for at, call in enumerate(calls):
            scope.current().check()
            used = (
                Step(observation=f"Error: {call.error}", status="error")
                if call.error
                else self._tools[call.name].call(call.arguments)
            )
            said = "" if at else thought.strip()
            step = self.episode.add(Step(said, str(call), used.observation or "Done.", used.status))
            self._messages.append(call.result(step.observation))
            yield step

    def finish(self, reply: Completion) -> Step:
        text = reply.text.strip()
        if text and reply.finish_reason == "stop":
            return self._answer("", text)
        cut = reply.finish_reason == "length"
        self.episode.ending = self.episode.ending or ("token limit" if cut else "no reply")
        return self.episode.add(Step(text, observation="That is no whole answer.", status="unparsed"))

    def _answer(self, thought: str, text: str) -> Step:
        self.episode.value, self.episode.ending = text, self.episode.ending or "finished"
        return self.episode.add(Step(thought, f"{FINISH}[{text}]", "Finished."))

    def restore(self, steps: Sequence[Step]) -> None:
        """Tell the model of `steps`, a turn for each. No tool runs again."""
        for at, step in enumerate(steps):
            if step.status == "ok" and _answer_in(step.action):
                raise SetupError(f"The episode ends with {step.action:.60}. Resume from an earlier step.")
            if is_thought(step):
                self._think(step.thought)
            elif step.status != "unparsed":
                call = replace((self._agent.calls_in(step.action) or [ToolCall("")])[0], id=_id(at))
                turn = Completion(step.thought, tool_calls=(call,)).message
                self._messages += [turn, call.result(step.observation)]
        self.episode.restore(steps)

    def edited(self, thought: str | None, action: str | None) -> Iterator[Step]:
        """The user's own step. A reply with tools cannot be begun, so a thought alone is a step by itself."""
        if action and (text := _answer_in(action)):
            yield self._answer(thought or "", text)
        elif action:
            calls = enumerate(self._agent.calls_in(action), len(self.episode.steps))
            yield from self.run(thought or "", [replace(call, id=_id(at)) for at, call in calls])
        elif thought:
            self._think(thought)
            yield self.episode.think(thought)

    def _think(self, thought: str) -> None:
        self._messages += [{"role": "assistant", "content": thought}, {"role": "user", "content": GO_ON}]


def _id(number: int) -> str:
    return f"step{number:05}"  # Mistral takes only nine letters and digits


def _answer_in(action: str) -> str:
    """The answer in `finish[…]`, whatever brackets it holds itself."""
    whole = action.strip()
    if whole.startswith(f"{FINISH}[") and whole.endswith("]"):
        return whole[len(FINISH) + 1 : -1].strip()
    return read.argument if (read := parse_action(action)) and read.verb == FINISH else ""


@dataclass(frozen=True, eq=False)
class ToolCaller(Offering):
    """A solver that lets a model call `tools` until it has an answer. `call_tools` makes one."""

    tools: tuple[Tool, ...]
    max_steps: int
    max_tokens: int

    def __post_init__(self) -> None:
        check_count("max_steps", self.max_steps)
        check_count("max_tokens", self.max_tokens)
        offers.checked(self.offered)
        if self.prompt.format == "raw" or self.prompt.prefill:
            raise SetupError(
                'Native tool calls need chat turns, with no prefill. Leave out format="raw" and prefill=, '
                "or use agents.react(model, agents.toolbox(tools))."
            )

    @cached_property
    def offered(self) -> tuple[offers.Offer, ...]:
        """The tools as the model is told of them."""
        return offers.checked(self.tools)

    def run(self, item: "str | Item", on_step: OnStep | None = None) -> Answer:
        """Like calling the agent, but `on_step` gets each step as it is taken."""
        return self.resume(item, (), 1, on_step=on_step)

    def resume(
        self,
        item: "str | Item",
        trace: Answer | Sequence[Step],
        step: int,
        *,
        thought: str | None = None,
        action: str | None = None,
        on_step: OnStep | None = None,
    ) -> Answer:
        """A new answer that keeps `trace` up to `step`, counted from 1, and goes on from there.

        That step has the given `thought`, `action` or both. With neither, the model is asked for it again.
        An action is a call, as in `price(item="tea")`, or `finish[an answer]`. No kept call runs again.
        """
        steps = steps_of(trace)
        check_count("step", step, most=len(steps) + 1)
        if action is not None:
            self.check_action(action)
        if thought is None and action is not None and step <= len(steps):
            thought = steps[step - 1].thought

        def go_on(fields: Item) -> Answer:
            chat = Chat(self, fields)
            chat.restore(steps[: step - 1])
            return self._play(chat, chat.edited(thought, action), on_step)

        with showing(self.prompt.fields):
            return solve(go_on, item)

    def check_action(self, action: str) -> None:
        """Refuse an action that is neither a valid call nor `finish[an answer]`."""
        if _answer_in(action):
            return
        calls = self.calls_in(action)
        if faults := [call.error for call in calls if call.error] or ([] if calls else [written.UNREADABLE]):
            why = "" if faults[0] == written.UNREADABLE else f"{faults[0]} "
            forms = ", ".join(one.usage for one in self.tools)
            raise SetupError(
                f"{action!r:.60} is no valid action. {why}Write {FINISH}[answer], or a call such as "
                f'name(text="in quotes", number=2). The tools are: {forms}.'
            )

    def calls_in(self, action: str) -> list[ToolCall]:
        """The calls that `action` spells, each with an `error` if it does not fit its tool."""
        offered = offers.parameters_by_name(self.offered)
        calls = written.calls_in(action.strip(), offered)
        return [replace(call, error=call.error or reading.fault(call, offered)) for call in calls]

    def _tools_for(self, item: Item) -> tuple[Tool, ...]:
        return self.tools

    def _solve(self, item: Item) -> Answer:
        return self._play(Chat(self, item), (), None)

    def _play(self, chat: Chat, edited: Iterable[Step], on_step: OnStep | None) -> Answer:
        episode = chat.episode
        try:
            for step in chain(edited, call_and_read(chat, self.max_steps)):
                if on_step:
                    on_step(step)
        except PromptTooLong:
            if not episode.steps:
                raise
            episode.ending = episode.ending or "context"
        return episode.answer()


def call_tools(
    model: Model,
    tools: Iterable[Tool | Callable[..., Any]],
    *,
    prompt: Prompt | str = "{input}",
    max_steps: int = 10,
    max_tokens: int = JSON_TOKENS,
) -> ToolCaller:
    """A solver that runs the model's own calls of `tools`, which are `Tool`s or typed functions.

    An answer keeps each call in `.steps`. After `max_steps` calls, or in a loop, the model must answer.
    For a system message, pass `prompt=wb.Prompt(system="…")` or `wb.Prompt.from_messages(messages)`.
    """
    prompt = checked_prompt(model, prompt, None)
    return ToolCaller(model, prompt, None, checked_tools(tools), max_steps, max_tokens)
