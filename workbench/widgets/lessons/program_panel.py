"""A lesson's panel: have a program written, see each repair, then edit the code and run it again."""

from collections.abc import Sequence
from dataclasses import replace

import ipywidgets as w

import workbench as wb
from workbench import _html, programs
from workbench._arguments import check_choice
from workbench._diff import text_diff
from workbench.evidence import Step
from workbench.items import cell_text
from workbench.programs import ProgramAided, ProgramOfThought, execute
from workbench.solvers import solve
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, column, div, field, row, say, show
from workbench.widgets.core.preview import PreviewPane
from workbench.widgets.lessons import lesson

THOUGHT, PAL = "Program of Thought", "PAL"
MODES = ("Generate", "Regenerate", "Answer")
PILLS = {"ok": ("good", "ran"), "error": ("bad", "error"), "unsupported": ("odd", "unsupported")}
MOST_EDITS = 5
"""Runs of edited code that stay on show."""
KEPT = "Your own program is still in this box. The model's new one is above."


class ProgramPanel(Panel):
    """`questions` is a text, a list or a table. `signature` is Program of Thought's.

    `answer` is the model's last one, and `edits` are the steps of the code that was run by hand.
    Ask never replaces a program that you have edited.
    """

    def __init__(
        self,
        model: wb.Model,
        questions: Examples = "",
        *,
        method: str = THOUGHT,
        signature: str = "question -> answer",
        max_tokens: int = 256,
    ) -> None:
        super().__init__()
        rows = items_of(questions)
        check_choice("method", method, (THOUGHT, PAL))
        self._pal = programs.pal(model, max_tokens=max_tokens)
        self._thought = thought = programs.program_of_thought(model, signature, max_tokens=max_tokens)
        self.answer: wb.Answer | None = None
        self.edits: list[Step] = []
        self.item = ItemPicker(self._changed, "Question")
        self.method = field("Method", w.Dropdown(options=[THOUGHT, PAL], value=method), "grow")
        self.mode = field("Prompt to edit", w.Dropdown(options=MODES), "grow")
        shared = ["inputs", "outputs", "fields"]
        prompts = {
            PAL: (self._pal.prompt, []),
            "Generate": (thought.prompt, shared),
            "Regenerate": (thought.regenerate, [*shared, "previous_code", "error"]),
            "Answer": (thought.answer, [*shared, "final_generated_code", "code_output"]),
        }
        self._editors = {
            name: lesson.wide_editor(prompt, rows[0] | dict.fromkeys(more), self._changed)
            for name, (prompt, more) in prompts.items()
        }
        for editor in self._editors.values():
            editor.system.rows = editor.instruction.rows = editor.template.rows = 6
        self.pane, self.outcome = PreviewPane(), Outcome("Press Ask, and each attempt appears here.")
        self.code, self.reruns = field("Program", w.Textarea(rows=7), "code"), w.HTML()
        self.runner = JobRunner("Ask", self._prepare_answer, on_end=self._preview)
        self.rerunner = JobRunner("Run the program", self._prepare_rerun)
        self._written = ""
        self.adopt = self.button("Use the model's program", self._adopt)
        self._kept = row(w.HTML(say("quiet", KEPT)), self.adopt, classes="level")
        show(self._kept, False)
        self._desk = row(
            column(self.item, row(self.method, self.mode), self.runner, self.pane),
            column(self.outcome, self.code, self._kept, self.rerunner, self.reruns),
            classes="section split chains",
        )
        self.watch(self._lay_out, self.method, self.mode)
        self.watch(self._changed, self.method)
        self._lay_out()
        self.item.offer(rows)

    def __repr__(self) -> str:
        return f"ProgramPanel({self._pal.model.name}): run this cell in JupyterLab to ask a question"

    @property
    def solver(self) -> ProgramAided | ProgramOfThought:
        """The solver as edited, ready for `wb.evaluate`."""
        if self.method.value == PAL:
            return replace(self._pal, prompt=self._editors[PAL].prompt)
        generate, regenerate, answer = (self._editors[mode].prompt for mode in MODES)
        return replace(self._thought, prompt=generate, regenerate=regenerate, answer=answer)

    def _lay_out(self) -> None:
        show(self.mode, self.method.value == THOUGHT)
        self.editor = self._editors[PAL if self.method.value == PAL else self.mode.value]
        self.lay_out(self._desk, self.editor)

    def _changed(self) -> None:
        self.outcome.outdate()
        self._preview()

    def _preview(self) -> None:
        item = self.item.item
        self.pane.refresh(lambda: self.solver.preview(item), lambda: self.solver.rough_preview(item))

    def _prepare_answer(self) -> Job:
        solver, item, draw = self.solver, self.item.item, self.outcome.drawer()
        if not any(cell_text(item.get(name)).strip() for name in ("input", "question")):
            raise wb.SetupError("The question is empty. Type one.")

        def job() -> None:
            # A warning from this thread would land under whichever cell ran last.
            answer = solve(solver.work_out if isinstance(solver, ProgramOfThought) else solver, item)
            self.answer = answer
            if self.code.value.strip() in ("", self._written, answer.steps[-1].action):
                self._adopt()
            else:
                show(self._kept, True)
            draw(_outcome(answer))

        return job

    def _adopt(self) -> None:
        """Put the model's last program in the box, for editing."""
        self._written = self.answer.steps[-1].action if self.answer else ""
        self.code.value, self.reruns.value, self.edits = self._written, "", []
        show(self._kept, False)

    def _prepare_rerun(self) -> Job:
        code, edits = self.code.value, self.edits
        if not code.strip():
            raise wb.SetupError("There is no program yet. Press Ask, or type one.")

        def job() -> None:
            edits.extend(execute(code, self._pal.timeout).steps)
            cards = _cards(self.edits, "Your run", self._written or None)
            self.reruns.value = div("stack", *reversed(cards[-MOST_EDITS:]))

        return job


def _outcome(answer: wb.Answer) -> str:
    if answer.status == "ok":
        verdict = say("verdict plain", answer.value)
    else:
        ran = answer.steps[-1].status == "ok"
        verdict = say("verdict odd", f"No answer: {answer.why_none if ran else 'no program ran'}.")
    calls = answer.calls_html()
    notes = (say("warning", note) for note in answer.notes)
    return div("stack", verdict, *_cards(answer.steps, "Attempt"), *notes, say("quiet", answer.facts), calls)


def _cards(steps: Sequence[Step], noun: str, before: str | None = None) -> list[str]:
    """Each step's code, as a diff against the code `before` it, with what came of it."""
    cards = []
    for number, step in enumerate(steps, 1):
        tone, word = PILLS[step.status]
        heading = [say("name", f"{noun} {number}"), say(f"pill {tone}", word)]
        heading += [say("quiet", "the same code as before")] if step.action == before else []
        code = _html.text(step.action) if before is None else text_diff(before, step.action)
        label = "Output:\n" if "\n" in step.observation else "Result: "
        result = label + step.observation if step.status == "ok" else step.observation
        parts = div("source", *heading), div("text", code) if code else "", say("text reply", result)
        cards.append(div("passage stack", *parts))
        before = step.action
    return cards
