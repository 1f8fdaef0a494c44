"""ReAct (Yao et al. 2023): thoughts, which only extend the context, between actions, which meet the world.

Departures from the paper: every task writes its actions as verb[argument], an episode that goes round in
circles is ended, and a model may choose among the valid actions by score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

from workbench._arguments import check_count
from workbench.agents.actions import parse_action, parse_reply, without_open_input
from workbench.agents.environments.base import Task, Thoughts, check_task
from workbench.agents.episode import THINK, Episode, is_thought
from workbench.agents.transcript import Transcript
from workbench.demos import demonstrations
from workbench.errors import PromptTooLong, SetupError
from workbench.evidence import Step
from workbench.items import Item, as_item
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.prompts import Preview, Prompt, literal
from workbench.solvers.base import Answer, Prompted, checked_prompt, solve

HOW = {
    "dense": "At each step, write a short thought, and then one of these actions:",
    "sparse": f"At each step, write one of these actions:\n{THINK}[plan] notes what to do next.",
    "none": "At each step, write one of these actions:",
}
STOPS = ("\nObservation", "\nThought")
ACTION = "\nAction"

OnStep = Callable[[Step], None]


@dataclass(frozen=True, eq=False)
class Agent(Prompted):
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
        steps = tuple(trace.steps if isinstance(trace, Answer) else trace)
        if not isinstance(step, Integral) or not 1 <= step <= len(steps) + 1:
            raise SetupError(f"step={step!r} is not valid: it must be from 1 to {len(steps) + 1}.")
        if thought is not None and self.thoughts == "none":
            raise SetupError("Act has no thoughts. Change the action, or use agents.react.")
        if action is not None:
            check_action(self.task, action)
        if thought is None and action is not None and self.thoughts == "dense":
            thought = steps[step - 1].thought if step <= len(steps) else ""

        def go_on(fields: Item) -> Answer:
            episode = self._start(fields)
            episode.restore(steps[: step - 1])
            return self._play(episode, on_step, thought and " ".join(thought.split()), action)

        return solve(go_on, item)

    def preview(self, item: "str | Item") -> Preview:
        """Exactly what the first call would send for `item`. This makes no call."""
        with scope.trace() as log:
            script = self._script(self._start(as_item(item)))
            script = self._fitting(script, (), script.begun(1))
        text, model = script.render((), script.begun(1)), self.model
        sizes = len(script.demos), model.count_tokens(text), model.exact_counts
        return Preview(model.render(text), script.form, *sizes, tuple(log.notes))

    def turns(self, item: "str | Item", trace: Answer | Sequence[Step]) -> list[tuple[Text, str]]:
        """For each step that held an action, this agent's prompt and the reply that gives the step.

        Replies are tidied, and never hold an observation. This makes no call.
        """
        steps = trace.steps if isinstance(trace, Answer) else trace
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

    def _start(self, item: Item) -> Episode:
        return Episode(self.task, item, may_think=self.thoughts == "sparse")

    def _script(self, episode: Episode) -> Transcript:
        demos = demonstrations(self.demos, episode.item)
        return Transcript(self.prompt, self.prompt.form(self.model), self.thoughts, episode.item, demos)

    def _play(
        self, episode: Episode, on_step: OnStep | None, thought: str | None = None, action: str | None = None
    ) -> Answer:
        """Take steps until there is a reason to end. `thought` and `action` are given for the first."""
        if self.choose:
            self.model.require("score")
        script, reason = self._script(episode), None
        while reason is None:
            if thought is not None and self.thoughts == "sparse":
                step, thought = episode.think(thought), None
            else:
                try:
                    decided = (thought or "", action) if action else self._decide(script, episode, thought)
                except PromptTooLong:
                    if not episode.steps:
                        raise
                    return episode.answer("context")
                step, thought, action = episode.take(*decided), None, None
            if on_step:
                on_step(step)
            reason = None if action else episode.ending(self.max_steps)
        return episode.answer(reason)

    def _decide(self, script: Transcript, episode: Episode, thought: str | None) -> tuple[str, str]:
        """The next thought, and the words that should hold an action."""
        steps, number = episode.steps, len(episode.steps) + 1

        def prompt(begun: str) -> Text:
            return self._fitting(script, steps, begun).render(steps, begun)

        def write(begun: str, *stop: str) -> str:
            stop = (*STOPS, *stop, *self.prompt.stops("chat"))
            [reply] = self.model.generate(prompt(begun), self.max_tokens, stop=stop)
            if reply.finish_reason == "length":
                return without_open_input(reply.text)
            return "" if reply.finish_reason == "refusal" else reply.text

        if self.thoughts == "dense" and thought is None:
            thought, action = parse_reply(write(script.begun(number), *[ACTION] * self.choose))
            if action and not self.choose:
                return thought, str(action)
        begun = script.begun(number, thought)
        if not self.choose:
            said = write(begun, ACTION)
            # A verb alone was stopped at the "Action Input:" that holds its argument.
            return thought or "", write(begun) if said.strip("`* \n").lower() in self.task.verbs else said
        options = self._options(episode)
        scores = self.model.score(prompt(begun), [f" {option}" for option in options])
        best, _ = max(zip(options, scores, strict=True), key=lambda pair: pair[1].logprob)
        return thought or "", best + (write(f"{begun} {best}", ACTION) if best.endswith("[") else "")

    def _options(self, episode: Episode) -> list[str]:
        options = episode.world.options() or [f"{form.partition('[')[0]}[" for form in self.task.actions]
        # "think[" has the probability of all thoughts together, and would otherwise win for ever.
        just_thought = any(map(is_thought, episode.steps[-1:]))
        return options + [f"{THINK}["] * (self.thoughts == "sparse" and not just_thought)

    def _fitting(self, script: Transcript, steps: Sequence[Step], begun: str) -> Transcript:
        """`script` with as many of its last demonstrations as leave room for a reply."""
        for first in range(len(script.demos) + 1):
            shorter = replace(script, demos=script.demos[first:])
            if self.model.fits(shorter.render(steps, begun), self.max_tokens):
                if first:
                    scope.note("Dropped demonstrations to fit the context.")
                return shorter
        raise PromptTooLong(
            f"Even without demonstrations, the prompt and {self.max_tokens} tokens for the reply do not fit "
            f"{self.model.name}. Shorten the input or the instruction, or lower max_tokens."
        )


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
    if thoughts not in get_args(Thoughts):
        raise SetupError(f"thoughts={thoughts!r} is not valid. Choose 'dense', 'sparse' or 'none'.")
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
