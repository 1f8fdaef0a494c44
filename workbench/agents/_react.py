"""ReAct (Yao et al. 2023): thoughts, which only extend the context, between actions, which meet the world.

Departures from the paper: every task writes its actions as verb[argument], an episode that goes round in
circles is ended, and a model may choose among the valid actions by score. Unless its task is `strict`, an
agent is also told when it repeats itself, and one that is cut off answers from what it has read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import get_args

from workbench._arguments import check_choice, check_count
from workbench.agents.actions import parse_action
from workbench.agents.environments.base import Task, Thoughts, check_task
from workbench.agents.episode import THINK, Episode, OnStep, steps_of
from workbench.agents.policies import Choosing, Outgrown, Writing
from workbench.agents.transcript import Transcript
from workbench.demos import demonstrations, showing
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.fields import literal
from workbench.items import Item, as_item
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.prompts import Prompt, Request
from workbench.solvers.base import Answer, Prompted, checked_prompt, solve

HOW = {
    "dense": "At each step, write a short thought, and then one of these actions:",
    "sparse": f"At each step, write one of these actions:\n{THINK}[plan] notes what to do next.",
    "none": "At each step, write one of these actions:",
}


def reason_and_act(policy: Writing, episode: Episode, max_steps: int) -> Iterator[Step]:
    """Thought, action, observation, and again. The episode's steps are the context of the next."""
    while episode.goes_on(max_steps):
        thought, action = policy.think(episode)
        if action is None:  # the reply held a thought alone
            action = policy.act(episode, thought)
        yield episode.take(thought, action)  # the environment observes, and never the model
    if episode.owes_an_answer:
        yield episode.take(*policy.conclude(episode))


@dataclass(frozen=True, eq=False)
class Agent(Prompted):
    """A solver that plays an episode for each item. `react` and `act` make one."""

    task: Task
    thoughts: Thoughts
    choose: bool
    max_steps: int
    max_tokens: int

    def __post_init__(self) -> None:
        check_count("max_steps", self.max_steps)
        check_count("max_tokens", self.max_tokens)
        if self.prompt.reply_template.strip() != "{target}":
            raise SetupError(
                "An agent's template must end in {target}, which stands for the trace, "
                f"as in {self.task.prompt.template!r}."
            )

    def run(self, item: "str | Item", on_step: OnStep | None = None) -> Answer:
        """Like calling the agent, but `on_step` gets each step as it is taken."""
        with showing(self.prompt.fields):
            return solve(lambda fields: self._play(self._start(fields), on_step), item)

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
        """
        steps = steps_of(trace)
        check_count("step", step, most=len(steps) + 1)
        if thought is not None and self.thoughts == "none":
            raise SetupError("Act has no thoughts. Change the action, or use agents.react.")
        if action is not None:
            self.check_action(action)
        if thought is None and action is not None and self.thoughts == "dense":
            thought = steps[step - 1].thought if step <= len(steps) else ""

        def go_on(fields: Item) -> Answer:
            episode = self._start(fields)
            episode.restore(steps[: step - 1])
            return self._play(episode, on_step, thought and " ".join(thought.split()), action)

        with showing(self.prompt.fields):
            return solve(go_on, item)

    def check_action(self, action: str) -> None:
        """Refuse a text that holds no action."""
        check_action(self.task, action)

    def turns(self, item: "str | Item", trace: Answer | Sequence[Step]) -> list[tuple[Text, str]]:
        """For each step that held an action, this agent's prompt and the reply that gives the step.

        Replies are tidied, and never hold an observation. This makes no call.
        """
        steps = steps_of(trace)
        script, pairs = self._script(self._start(as_item(item))), []
        for at, step in enumerate(steps):
            if step.status != "unparsed":
                begun = script.begun(at + 1)
                pairs.append(
                    (script.render(steps[:at], begun), script.said(at + 1, step).removeprefix(begun))
                )
        return pairs

    def _solve(self, item: Item) -> Answer:
        return self._play(self._start(item), None)

    def _request(self, item: Item) -> Request:
        policy = self._policy(episode := self._start(item))
        return policy.request(episode, policy.script.begun(1))

    def _scoring(self) -> bool:
        return self.choose and self.thoughts != "dense"

    def _start(self, item: Item) -> Episode:
        return Episode(self.task, item, may_think=self.thoughts == "sparse")

    def _script(self, episode: Episode) -> Transcript:
        demos = demonstrations(self.demos, episode.item)
        return Transcript(self.prompt, self.prompt.form(self.model), self.thoughts, episode.item, demos)

    def _policy(self, episode: Episode) -> Writing:
        return (Choosing if self.choose else Writing)(self.model, self._script(episode), self.max_tokens)

    def _play(
        self, episode: Episode, on_step: OnStep | None, thought: str | None = None, action: str | None = None
    ) -> Answer:
        """Run the loop to its end, after a step with `thought` and `action` if either is given."""
        if self.choose:
            self.model.require("score")
        policy = self._policy(episode)
        edited = self._edited(policy, episode, thought, action)
        try:
            for step in chain(edited, reason_and_act(policy, episode, self.max_steps)):
                if on_step:
                    on_step(step)
        except Outgrown:
            episode.ending = episode.ending or "context"
        return episode.answer()

    def _edited(
        self, policy: Writing, episode: Episode, thought: str | None, action: str | None
    ) -> Iterator[Step]:
        """The user's own steps. A sparse thought is one by itself, and a dense one needs an action."""
        if thought is not None and self.thoughts == "sparse":
            yield episode.think(thought)
            thought = None
        if action:
            yield episode.take(thought or "", action)
        elif thought is not None:
            yield episode.take(thought, policy.act(episode, thought))


def check_action(task: Task, action: str) -> None:
    if not parse_action(action):
        raise SetupError(f"{action!r:.60} is no action. Write one of: {', '.join(task.actions)}.")


def default_prompt(task: Task, thoughts: Thoughts) -> Prompt:
    """The task's prompt, with its actions listed after the instruction."""
    listed = (literal(f"{form} {does}") for form, does in task.actions.items())
    return task.prompt.edit(
        instruction="\n".join([f"{task.prompt.instruction} {HOW[thoughts]}".strip(), *listed])
    )


def react(
    model: Model,
    task: Task,
    *,
    thoughts: Thoughts | None = None,
    choose: bool = False,
    max_steps: int | None = None,
    prompt: Prompt | str | None = None,
    max_tokens: int = 100,
) -> Agent:
    """A solver that thinks and acts in `task`'s environment. Its answers keep the trace in `.steps`.

    `thoughts` and `max_steps` are the task's unless given. With `choose`, the model takes the likeliest of
    the valid actions and writes only their free arguments. That needs a model that can score.
    """
    check_task(task)
    thoughts = task.thoughts if thoughts is None else thoughts
    check_choice("thoughts", thoughts, get_args(Thoughts))
    if isinstance(prompt, str):
        prompt = default_prompt(task, thoughts).edit(template=prompt)
    prompt = checked_prompt(model, default_prompt(task, thoughts) if prompt is None else prompt, task.demos)
    limit = task.max_steps if max_steps is None else max_steps
    return Agent(model, prompt, task.demos, task, thoughts, bool(choose), limit, max_tokens)


def act(
    model: Model,
    task: Task,
    *,
    choose: bool = False,
    max_steps: int | None = None,
    prompt: Prompt | str | None = None,
    max_tokens: int = 100,
) -> Agent:
    """`react` without thoughts, in its demonstrations too."""
    return react(
        model, task, thoughts="none", choose=choose, max_steps=max_steps, prompt=prompt, max_tokens=max_tokens
    )
