"""One item in one environment: the steps so far, and whether and why they have ended."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.agents.actions import first_line, parse_action
from workbench.agents.environments.base import Task, check_task
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, as_item, cell_text
from workbench.models import scope
from workbench.models.rehearsing import guessing
from workbench.solvers.base import Answer

THINK, OK, FINISH = "think", "OK.", "finish"
TRACE = "gold_trace"
"""The column of a demonstration that holds its steps."""
REPEATS = 3

ENDINGS = {
    "unparsed": "Two replies in a row held no action.",
    "loop": f"The agent went round the same steps {REPEATS} times.",
    "step limit": "The agent reached its step limit.",
    "context": "The trace outgrew the model's context.",
    "token limit": "The reply was cut short. Raise max_tokens.",
    "no reply": "The reply was empty, or a refusal.",
}
AGAIN = "You have done this before, with the same result. Do something else."
MADE_TO_ANSWER = "It was then made to answer from what it had read."
NO_ACTION = "A reply held no action."
CHANGED = "On replay, an earlier action led to another observation. The trace keeps the old one."

Play = Iterable[tuple[str, str]]
"""Pairs of a thought and an action."""
OnStep = Callable[[Step], None]


def steps_of(trace: Answer | Sequence[Step]) -> tuple[Step, ...]:
    return tuple(trace.steps if isinstance(trace, Answer) else trace)


def is_thought(step: Step) -> bool:
    """Whether `step` is a sparse thought, which leaves the world as it is."""
    return step.status == "ok" and not step.action


def goes_round(history: Sequence[object], times: int = REPEATS) -> bool:
    """Whether `history` ends in one stretch, so many `times` over.

    >>> goes_round("xababab"), goes_round("abacad")
    (True, False)
    """
    sizes = range(1, len(history) // times + 1)
    return any(list(history[-size * times :]) == list(history[-size:]) * times for size in sizes)


class Episode:
    """`ending` says why the agent stopped, and stays so if it is made to answer after that."""

    def __init__(self, task: Task, item: Item, may_think: bool = False) -> None:
        self.task, self.world, self._may_think = task, task.new_world(), may_think
        self.item = {**item, "input": self.world.reset(item)}
        self.question = " ".join(cell_text(item.get("input", self.item["input"])).split())
        self.steps: list[Step] = []
        self.value: Any = None
        self.ending: str | None = None
        self._history: list[tuple[str, str]] = []  # each step with the world's own observation
        self._restored = 0

    def take(self, thought: str, said: str) -> Step:
        """Run the first action in `said`, and add the step with its real observation."""
        scope.current().check()
        action, advice = parse_action(said), f"Write one of: {', '.join(self.task.actions)}."
        if action is None:
            step = Step(thought, first_line(said), f"That is no action. {advice}", "unparsed")
        elif action.verb == THINK and self._may_think:
            return self.think(action.argument)
        elif action.verb not in self.task.verbs:
            step = Step(thought, str(action), f"There is no action {action.verb}. {advice}", "error")
        else:
            outcome = self.world.step(*action)
            self.value = outcome.value
            step = Step(thought, str(action), outcome.observation, "error" if outcome.error else "ok")
        return self.add(step)

    def think(self, thought: str) -> Step:
        return self.add(Step(" ".join(thought.split()), observation=OK))

    def add(self, step: Step) -> Step:
        """Keep a step that was taken. One that only goes round again is told so."""
        self._history.append((step.action or step.thought, step.observation))
        if (
            step.action
            and step.status != "unparsed"
            and goes_round(self._history, 2)
            and not self.task.strict
        ):
            # An error stays in view, as it says how to do better.
            told = f"{step.observation} {AGAIN}" if step.status == "error" else AGAIN
            step = replace(step, observation=told)
        self.steps.append(step)
        return step

    def restore(self, steps: Sequence[Step]) -> None:
        """Bring a fresh world to where `steps` left it, by doing their actions again."""
        for step in steps if self.task.replay else ():
            if step.action and step.status != "unparsed":
                if self.take(step.thought, step.action).observation != step.observation:
                    scope.note(CHANGED)
                if self.value is not None:
                    raise SetupError(f"The episode ends with {step.action:.60}. Resume from an earlier step.")
        if not self.task.replay:
            self._history = [(step.action or step.thought, step.observation) for step in steps]
        self.steps, self._restored = list(steps), len(steps)

    def goes_on(self, max_steps: int) -> bool:
        """Whether the agent takes another step. One always follows those that were restored."""
        self.ending = None if len(self.steps) == self._restored else self._why_end(max_steps)
        return self.ending is None

    @property
    def owes_an_answer(self) -> bool:
        """Whether the agent was cut off, in a task that ends in an answer. A game has none to give."""
        return self.ending in ("loop", "step limit") and FINISH in self.task.verbs and not self.task.strict

    def _why_end(self, max_steps: int) -> str | None:
        if self.value is not None:
            return "finished"
        if guessing():  # real replies could go on to the limit
            return "step limit" if len(self.steps) >= max_steps else None
        if [step.status for step in self.steps[-2:]] == ["unparsed"] * 2:
            return "unparsed"
        if goes_round(self._history):
            return "loop"
        return "step limit" if len(self.steps) >= max_steps else None

    def answer(self) -> Answer:
        steps, reason = tuple(self.steps), str(self.ending)
        notes = (NO_ACTION,) if any(step.status == "unparsed" for step in steps) else ()
        if reason == "finished":
            return Answer(self.value, notes=notes, steps=steps)
        if self.value is not None:
            return Answer(self.value, notes=(ENDINGS[reason], MADE_TO_ANSWER, *notes), steps=steps)
        if reason in ("unparsed", "no reply"):
            return Answer(status="unparsed", notes=(ENDINGS[reason],), steps=steps)
        if reason == "token limit":  # it was no fault of form
            return Answer(status="truncated", notes=(ENDINGS[reason],), steps=steps)
        return Answer(status="truncated", notes=(ENDINGS[reason], *notes), steps=steps)


def ending(answer: Answer) -> str:
    """Why a trace ended: `finished`, `loop`, `step limit`, `unparsed`, `context` or `failed`.

    Only `finished` means that the agent chose to answer. After `loop` or `step limit`, it was made to.
    With native calls, a reply in words can also end in `token limit` or `no reply`.
    """
    reasons = (reason for reason, note in ENDINGS.items() if note in answer.notes)
    return next(reasons, "finished" if answer.status == "ok" else answer.status)


def demonstrate(task: Task, plays: Mapping[str, Play] | Iterable[tuple["str | Item", Play]]) -> pd.DataFrame:
    """A table of demonstrations: each item's (thought, action) pairs, played for their real observations.

    `target` is what the play ends in, `rationale` its thoughts, and `gold_trace` its steps.
    """
    check_task(task)
    rows = []
    for item, play in plays.items() if isinstance(plays, Mapping) else plays:
        episode = Episode(task, as_item(item))
        for thought, action in play:
            if episode.value is not None or episode.take(thought, action).status == "unparsed":
                raise SetupError(f"Cannot play {action!r:.60}. Write verb[argument], and none after the end.")
        if episode.value is None:
            raise SetupError(f"The play for {item!r:.60} never ends. Add the action that finishes it.")
        steps = episode.steps
        # A thought about an action that failed has no place in a chain without actions.
        sound = (
            s.thought for before, s in zip([Step(), *steps], steps, strict=False) if before.status == "ok"
        )
        shown = {
            "target": cell_text(episode.value),
            "rationale": " ".join(dict.fromkeys(filter(None, sound))),
        }
        rows.append(episode.item | shown | {TRACE: tuple(steps)})
    return pd.DataFrame(rows, columns=None if rows else ["input", "target", "rationale", TRACE])
