"""The lesson's panel for an agent: watch a trace, change a step, and compare the branches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import get_args

import ipywidgets as w

import workbench as wb
from workbench.agents import Agent, Game, Thoughts, ToolCaller, default_prompt, react, toolbox
from workbench.evidence import Step
from workbench.items import Row, cell_text
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import asset, column, field, row, say, show, styled
from workbench.widgets.lessons import lesson
from workbench.widgets.views.trace_view import METHODS, NATIVE, AnyAgent, Branch, StepEditor, method_of

HINT = "Press Run. Then change any thought or action, and press its Resume."


def _methods(agent: AnyAgent) -> dict[str, AnyAgent]:
    """`agent`, and the same model and actions under each other method."""
    text = agent
    if isinstance(text, ToolCaller):
        text = react(text.model, toolbox(text.tools), max_steps=text.max_steps)
    others = (
        replace(text, thoughts=thoughts, prompt=default_prompt(text.task, thoughts))
        for thoughts in get_args(Thoughts)
    )
    return {method_of(one): one for one in (*others, agent)}


class TracePanel(Panel):
    """Run `agent` on one of `examples`, which a game brings itself. `branches` are those of the item on show.

    Each method keeps its own edits of the prompt. A branch is resumed by the method that began it.
    Two branches stand side by side, and a button brings back each of the others.
    """

    def __init__(self, agent: Agent | ToolCaller, examples: Examples | None = None) -> None:
        if not isinstance(agent, AnyAgent):
            raise wb.SetupError(
                f"{agent!r:.60} is not an agent. "
                "Make one with agents.call_tools(model, tools) or agents.react(model, task)."
            )
        super().__init__()
        task = agent.task if isinstance(agent, Agent) else None
        rows = items_of((task.examples() if isinstance(task, Game) else "") if examples is None else examples)
        self._agents, self._numbers = _methods(agent), count(1)
        self._branches: list[Branch] = []
        self._recent: list[Branch] = []  # the same, with those last made or asked for at the end
        self._source: tuple[Branch, StepEditor] | None = None
        self.item = ItemPicker(self._draw, "Task")
        if isinstance(task, Game):  # its goal comes from the seed
            self.item.input.description, self.item.input.disabled = "Task", True
        self.item.input.rows = 2
        methods = [(label, name) for name, label in METHODS.items() if name in self._agents]
        self.method = field("Method", w.Dropdown(options=methods, value=method_of(agent)), "grow")
        ways = [("Written freely", False), ("Chosen by score", True)]
        by_score = isinstance(agent, Agent) and agent.choose
        self.choose = field("Actions", w.Dropdown(options=ways, value=by_score), "grow")
        limit = w.BoundedIntText(agent.max_steps, min=1, max=max(1000, agent.max_steps))
        self.max_steps = field("Most steps", limit, "number", "max_steps")
        self._editors = {
            name: lesson.wide_editor(one.prompt, rows[0], lambda: None) for name, one in self._agents.items()
        }
        for editor in self._editors.values():
            editor.instruction.rows = editor.system.rows = editor.template.rows = 7
        self.runner = JobRunner("Run", self._prepare, self._draw)
        # Resume starts the same runner, so Run has to say that it goes on from no step.
        self.runner.start_button = self.runner.button("Run", self._start, "primary")
        self.runner.controls.children = (self.runner.start_button, *self.runner.controls.children[1:])
        # Its errors and questions go to whichever button was pressed.
        self._news = self.runner.children[1:]
        self._news_stand = self._beside_run = column(classes="news")
        self.runner.set_trait("children", (self.runner.controls, self._beside_run))
        self.others = row(classes="section others")
        knobs = column(row(self.method, self.choose, self.max_steps), self.runner)
        self._desk = row(self.item, knobs, classes="section split setup")
        self._shown, self._hint = row(classes="section branches"), styled(w.HTML(say("quiet", HINT)), "grow")
        self._stylesheet = w.HTML(f"<style>{asset('trace.css')}</style>")
        show(self._stylesheet, False)
        self.watch(self._switch, self.method)
        self.item.offer(rows)
        self._switch()

    def __repr__(self) -> str:
        return "TracePanel: run this cell in JupyterLab to watch and edit a trace"

    @property
    def solver(self) -> Agent | ToolCaller:
        """The agent as edited, ready for `wb.evaluate`."""
        return self._edited(self.method.value)

    @property
    def branches(self) -> list[Branch]:
        return [branch for branch in self._branches if str(branch.item) == str(self.item.item)]

    @property
    def shown(self) -> list[Branch]:
        """The one or two `branches` that are in view."""
        branches = self.branches
        latest = [branch for branch in self._recent if branch in branches][-2:]
        return [branch for branch in branches if branch in latest]

    def _edited(self, method: str) -> AnyAgent:
        prompt, limit = self._editors[method].prompt, self.max_steps.value
        agent = replace(self._agents[method], prompt=prompt, max_steps=limit)
        return replace(agent, choose=self.choose.value) if isinstance(agent, Agent) else agent

    def _switch(self) -> None:
        self.editor = self._editors[self.method.value]
        show(self.choose, self.method.value != NATIVE)
        self.lay_out(self._desk, self.others, self._shown, self.editor, self._stylesheet)

    def _draw(self) -> None:
        shown = self.shown
        self._shown.children = shown or [self._hint]
        self.others.children = [
            self.button(f"Show branch {branch.number}", partial(self._bring, branch), "small")
            for branch in self.branches
            if branch not in shown
        ]
        show(self.others, bool(self.others.children))
        source = self._source[1].news if self._source and self._source[0] in shown else self._beside_run
        self._news_stand.children, self._news_stand = (), source
        source.children = self._news

    def _bring(self, *branches: Branch) -> None:
        self._recent = [*(other for other in self._recent if other not in branches), *branches]
        self._draw()

    def _remove(self, branch: Branch) -> None:
        if self.runner.working and not branch.outcome.value:
            self.runner.stop()
        self._drop(branch)

    def _drop(self, branch: Branch) -> None:
        self._branches = [other for other in self._branches if other is not branch]
        self._recent = [other for other in self._recent if other is not branch]
        self._draw()

    def _resume(self, branch: Branch, editor: StepEditor) -> None:
        if self.runner.working:
            editor.notice.tell("A trace is under way. Wait for it, or press Stop.", "warning")
            return
        if "action" in editor.edits:  # here, its error shows beside the step
            branch.agent.check_action(editor.edits["action"])
        self._start((branch, editor))

    def _start(self, source: tuple[Branch, StepEditor] | None = None) -> None:
        self._source = source
        self._bring(*source[:1] if source else ())
        self.runner.start()

    def _prepare(self) -> Job:
        if self._source is None:
            agent, item = self.solver, self.item.item
            if not cell_text(item.get("input")).strip():
                raise wb.SetupError("The task is empty. Type one.")
            return partial(self._grow, self._branch(agent, item, ""), partial(agent.run, item))
        old, editor = self._source
        agent, edits = self._edited(method_of(old.agent)), editor.edits
        branch = self._branch(agent, old.item, f", from step {editor.number} of branch {old.number}")
        for step in old.steps[: editor.number - 1]:
            branch.add(step, "kept")
        play = partial(agent.resume, old.item, old.steps, editor.number, **edits)
        return partial(self._grow, branch, play, editor if edits else None)

    def _branch(self, agent: AnyAgent, item: Row, origin: str) -> Branch:
        return Branch(next(self._numbers), origin, agent, item, self._resume, self._remove)

    def _grow(self, branch: Branch, play: Callable[..., wb.Answer], edited: StepEditor | None = None) -> None:
        """A branch that gets no step of its own is dropped, and the edit that began it stays as typed."""
        kept, answer = len(branch.steps), None

        def on_step(step: Step) -> None:
            changed = edited if len(branch.steps) == kept else None
            branch.add(step, "edited" if changed else "")
            if changed:
                changed.revert()

        self._branches.append(branch)
        self._bring(branch)
        try:
            with wb.job(on_text=branch.writing.stream):
                answer = play(on_step=on_step)
        finally:
            branch.end(answer)
            if answer is None and len(branch.steps) == kept:
                self._drop(branch)
