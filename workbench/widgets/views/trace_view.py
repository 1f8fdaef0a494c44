"""One branch of an agent's trace: its steps, each of which can be edited and resumed, and how it ended."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.agents import Agent, Game, ToolCaller, is_thought
from workbench.evaluation import METRICS
from workbench.evidence import Step
from workbench.items import Row, cell_text
from workbench.widgets.core.parts import Part, column, count, div, field, row, say, show, styled
from workbench.widgets.views.answer_view import AnswerView

AnyAgent = Agent | ToolCaller
NATIVE = "native"
METHODS = {
    NATIVE: "Native calls",
    "dense": "ReAct, dense",
    "sparse": "ReAct, sparse",
    "none": "Act",
}
FAULTS = {"error": "failed", "unparsed": "no action"}


def method_of(agent: AnyAgent) -> str:
    return NATIVE if isinstance(agent, ToolCaller) else agent.thoughts


def _box(text: str) -> Any:
    """The rows are for browsers that cannot size a box by its text."""
    return w.Textarea(text, rows=min(8, 1 + len(text) // 45))


class StepEditor(Part):
    """`origin` is `kept` for a step from an earlier branch, and `edited` for the one that was changed."""

    def __init__(
        self, number: int, step: Step, dense: bool, origin: str, on_resume: Callable[["StepEditor"], None]
    ) -> None:
        super().__init__(f"step {origin}")
        self.number, self.step = number, step
        self.thought = field(f"Thought {number}", _box(step.thought), "inline")
        self.action = field(f"Action {number}", _box(step.action), "inline code")
        show(self.thought, dense or is_thought(step))
        show(self.action, not is_thought(step))
        self.resume = self.button(
            "Resume", lambda: on_resume(self), "small", tooltip=f"Go on from step {number}, in a new branch"
        )
        pills = [say("pill plain", origin)] if origin == "edited" else []
        if step.status != "ok":
            pills.append(say("pill odd", FAULTS.get(step.status, step.status)))
        seen = styled(w.HTML(say("observation", step.observation)), "grow")
        foot = row(seen, w.HTML(div("figures", *pills)), self.resume, classes="foot")
        self.news = column(classes="news")  # for what the panel has to say after this step's Resume
        self.children = (self.thought, self.action, foot, self.notice, self.news)

    @property
    def edits(self) -> dict[str, Any]:
        """The texts that differ from the step's own, as `resume` takes them."""
        typed = {"thought": self.thought.value, "action": self.action.value}
        return {name: text for name, text in typed.items() if text != getattr(self.step, name)}

    def revert(self) -> None:
        self.thought.value, self.action.value = self.step.thought, self.step.action


class Branch(Part):
    """What `agent` did for `item`. `answer` is None until the trace has ended."""

    def __init__(
        self,
        number: int,
        origin: str,
        agent: AnyAgent,
        item: Row,
        on_resume: Callable[["Branch", StepEditor], None],
        on_remove: Callable[["Branch"], None],
    ) -> None:
        super().__init__("branch")
        self.number, self.agent, self.item, self._on_resume = number, agent, item, on_resume
        self.editors: list[StepEditor] = []
        self.answer: wb.Answer | None = None
        self.writing, self.outcome = AnswerView(), w.HTML()
        self.remove = self.button("Remove", lambda: on_remove(self), "small")
        by_score = isinstance(agent, Agent) and agent.choose
        method = METHODS[method_of(agent)] + (", chosen by score" if by_score else "")
        heading = styled(w.HTML(say("title", f"Branch {number}{origin}") + say("quiet", method)), "grow")
        self._head = row(heading, self.remove, classes="level")
        self._draw()

    @property
    def steps(self) -> list[Step]:
        return [editor.step for editor in self.editors]

    def add(self, step: Step, origin: str = "") -> None:
        dense = method_of(self.agent) in ("dense", NATIVE)
        self.editors.append(
            StepEditor(len(self.editors) + 1, step, dense, origin, lambda at: self._on_resume(self, at))
        )
        self.writing.clear()
        self._draw()

    def end(self, answer: wb.Answer | None) -> None:
        """Show how the trace ended. Without an `answer`, it was cut off."""
        self.answer = answer
        self.writing.clear()
        unfinished = say("verdict plain", "Unfinished. Resume any step to go on.")
        self.outcome.value = (
            unfinished if answer is None else div("stack", self._verdict(answer), *_details(answer))
        )

    def _draw(self) -> None:
        self.children = (self._head, *self.editors, self.writing, self.outcome, self.notice)

    def _verdict(self, answer: wb.Answer) -> str:
        if answer.status != "ok":
            return say("verdict odd", "No answer")
        if isinstance(self.agent, Agent) and isinstance(self.agent.task, Game):
            return say("verdict good" if answer.value == 1 else "verdict bad", f"Reward: {answer.value:g}")
        if not (target := cell_text(self.item.get("target")).strip()):
            return say("verdict plain", answer.value)
        if METRICS["exact"](answer, self.item):
            return say("verdict good", f"{answer.value} ✓")
        if isinstance(self.agent, ToolCaller):  # it answers in sentences, which no target matches
            return say("verdict plain", f"{answer.value} (target: {target})")
        return say("verdict bad", f"{answer.value} ✗ (target: {target})")


def _details(answer: wb.Answer) -> list[str]:
    parts = [say("warning", note) for note in answer.notes]
    if answer.calls:
        parts.append(say("quiet", f"{count(len(answer.calls), 'call')} · {answer.facts}"))
        parts.append(_html.folded("Last prompt and reply", answer.calls[-1].to_html()))
    return parts
