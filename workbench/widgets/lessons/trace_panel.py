"""The lesson's panel for an agent: watch a trace, change a step, and compare the branches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

import ipywidgets as w

import workbench as wb
from workbench.agents import Agent, Game, Thoughts, check_action, default_prompt
from workbench.evidence import Step
from workbench.items import Row, cell_text
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import asset, column, field, row, say, show, styled
from workbench.widgets.lessons import lesson
from workbench.widgets.views.trace_view import METHODS, Branch, StepEditor

HINT = "Press Run. Then change any thought or action, and press its Resume."


class TracePanel(Panel):
    """Run `agent` on one of `examples`, which a game brings itself. `branches` are those of the item on show.

    Each method keeps its own edits of the prompt. A branch is resumed by the method that began it.
    """

    def __init__(self, agent: Agent, examples: Examples | None = None) -> None:
        if not isinstance(agent, Agent):
            raise wb.SetupError(f"{agent!r:.60} is not an agent. Make one with agents.react(model, task).")
        super().__init__()
        task = agent.task
        rows = items_of((task.examples() if isinstance(task, Game) else "") if examples is None else examples)
        self._agent, self._numbers = agent, count(1)
        self._branches: list[Branch] = []
        self._source: tuple[Branch, StepEditor] | None = None
        self.item = ItemPicker(self._draw, "Task")
        if isinstance(task, Game):  # its goal comes from the seed
            self.item.input.description, self.item.input.disabled = "Task", True
        self.item.input.rows = 2
        methods = [(label, name) for name, label in METHODS.items()]
        self.method = field("Method", w.Dropdown(options=methods, value=agent.thoughts), "grow")
        ways = [("Written freely", False), ("Chosen by score", True)]
        self.choose = field("Actions", w.Dropdown(options=ways, value=agent.choose), "grow")
        limit = w.BoundedIntText(agent.max_steps, min=1, max=max(1000, agent.max_steps))
        self.max_steps = field("Most steps", limit, "number", "max_steps")
        prompts = {name: default_prompt(task, name) for name in METHODS} | {agent.thoughts: agent.prompt}
        self._editors = {name: lesson.wide_editor(prompts[name], rows[0], lambda: None) for name in METHODS}
        for editor in self._editors.values():
            editor.instruction.rows = editor.system.rows = editor.template.rows = 7
        self.runner = JobRunner("Run", self._prepare, self._draw)
        # Resume starts the same runner, so Run has to say that it goes on from no step.
        self.runner.start_button = self.runner.button("Run", self._start, "primary")
        self.runner.controls.children = (self.runner.start_button, *self.runner.controls.children[1:])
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
    def solver(self) -> Agent:
        """The agent as edited, ready for `wb.evaluate`."""
        return self._edited(self.method.value)

    @property
    def branches(self) -> list[Branch]:
        return [branch for branch in self._branches if str(branch.item) == str(self.item.item)]

    def _edited(self, thoughts: Thoughts) -> Agent:
        knobs = {"choose": self.choose.value, "max_steps": self.max_steps.value}
        return replace(self._agent, prompt=self._editors[thoughts].prompt, thoughts=thoughts, **knobs)

    def _switch(self) -> None:
        self.editor = self._editors[self.method.value]
        self.lay_out(self._desk, self._shown, self.editor, self._stylesheet)

    def _draw(self) -> None:
        self._shown.children = self.branches or [self._hint]

    def _remove(self, branch: Branch) -> None:
        if self.runner.working and not branch.outcome.value:
            self.runner.stop()
        self._branches = [other for other in self._branches if other is not branch]
        self._draw()

    def _resume(self, branch: Branch, editor: StepEditor) -> None:
        if self.runner.working:
            editor.notice.tell("A trace is under way. Wait for it, or press Stop.", "warning")
            return
        if "action" in editor.edits:  # here, its error shows beside the step
            check_action(branch.agent.task, editor.edits["action"])
        self._start((branch, editor))

    def _start(self, source: tuple[Branch, StepEditor] | None = None) -> None:
        self._source = source
        self.runner.start()

    def _prepare(self) -> Job:
        if self._source is None:
            agent, item = self.solver, self.item.item
            if not cell_text(item.get("input")).strip():
                raise wb.SetupError("The task is empty. Type one.")
            return partial(self._grow, self._branch(agent, item, ""), partial(agent.run, item))
        old, editor = self._source
        agent, edits = self._edited(old.agent.thoughts), editor.edits
        branch = self._branch(agent, old.item, f", from step {editor.number} of branch {old.number}")
        for step in old.steps[: editor.number - 1]:
            branch.add(step, "kept")
        play = partial(agent.resume, old.item, old.steps, editor.number, **edits)
        return partial(self._grow, branch, play, editor if edits else None)

    def _branch(self, agent: Agent, item: Row, origin: str) -> Branch:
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
        self._draw()
        try:
            with wb.job(on_text=branch.writing.stream):
                answer = play(on_step=on_step)
        finally:
            branch.end(answer)
            if answer is None and len(branch.steps) == kept:
                self._branches = [other for other in self._branches if other is not branch]
