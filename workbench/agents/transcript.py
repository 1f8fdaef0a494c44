"""From steps to a prompt. It is rebuilt for every call, and grows only at its end, so a prefix is reused."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from workbench.agents.environments.base import Thoughts
from workbench.agents.episode import OK, THINK, TRACE, is_thought
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, Row
from workbench.models.calls import Messages, Text
from workbench.prompts import Form, Prompt


def cut(steps: Sequence[Step], thoughts: Thoughts) -> list[Step]:
    """A demonstration with all its thoughts, with a `think` step for each new one, or with none.

    >>> steps = [Step("Find tea.", "go[shelf]"), Step("Find tea.", "go[table]")]
    >>> [step.action or step.thought for step in cut(steps, "sparse")]
    ['Find tea.', 'go[shelf]', 'go[table]']
    """
    if thoughts == "dense":
        return list(steps)
    kept, last = [], ""
    for step in steps:
        if thoughts == "sparse" and step.thought not in ("", last):
            kept.append(Step(last := step.thought, observation=OK))
        if step.action:
            kept.append(replace(step, thought=""))
    return kept


def _line(marker: str, number: int, text: str = "") -> str:
    return f"{marker} {number}: {text}".rstrip()


@dataclass(frozen=True)
class Transcript:
    """The prompts of one item. In chat, the model's steps are its turns, and observations are the user's."""

    prompt: Prompt
    form: Form
    thoughts: Thoughts
    item: Item
    demos: Sequence[Row]

    def __post_init__(self) -> None:
        traces = (row.get(TRACE) for row in self.demos)
        if not all(isinstance(t, tuple | list) and t and isinstance(t[0], Step) for t in traces):
            raise SetupError("A demonstration has no steps. Make the table with agents.demonstrate.")

    def begun(self, number: int, thought: str | None = None) -> str:
        """The start of step `number`, for the model to go on with. After a `thought`, that is the action."""
        if self.thoughts != "dense":
            return _line("Action", number)
        if thought is None:
            return _line("Thought", number)
        return f"{_line('Thought', number, thought)}\n{_line('Action', number)}"

    def said(self, number: int, step: Step) -> str:
        action = f"{THINK}[{step.thought}]" if is_thought(step) else step.action
        return f"{self.begun(number, step.thought)} {action}".rstrip()

    def render(self, steps: Sequence[Step], begun: str) -> Text:
        shown = [self._turns(cut(row[TRACE], self.thoughts))[:-1] for row in self.demos]
        own = [*self._turns(steps), {"role": "assistant", "content": begun}]
        rows = [row | {"target": _joined(turns)} for row, turns in zip(self.demos, shown, strict=True)]
        head = self.prompt.render(self.item, rows, self.form)
        if isinstance(head, str):
            return head + self.prompt.gap + _joined(own)
        traces = iter(shown)
        return [turn for m in head for turn in (next(traces) if m["role"] == "assistant" else [m])] + own

    def _turns(self, steps: Sequence[Step]) -> Messages:
        turns = []
        for number, step in enumerate(steps, 1):
            turns.append({"role": "assistant", "content": self.said(number, step)})
            turns.append({"role": "user", "content": _line("Observation", number, step.observation)})
        return turns


def _joined(turns: Messages) -> str:
    return "\n".join(turn["content"] for turn in turns)
