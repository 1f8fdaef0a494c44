"""A lesson's panel: sample chains of thought for a question, watch them vote, and see what votes buy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import _html, reasoning
from workbench._arguments import check_count
from workbench.demos import Demos
from workbench.items import cell_text
from workbench.reasoning import Reasoner, SelfConsistent
from workbench.solvers import answer_key
from workbench.widgets.core.browser import Table
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import (
    Outcome,
    column,
    count,
    default_of,
    div,
    field,
    row,
    say,
    show,
    styled,
)
from workbench.widgets.core.plot import Plot
from workbench.widgets.core.preview import PreviewPane
from workbench.widgets.lessons import lesson

MOST_SAMPLES = 100
PROMPT = default_of(reasoning.chain_of_thought, "prompt")


class ChainPanel(Panel):
    """`questions` is a text, a list or a table. The first `items` that have a target make the plot.

    `answers` holds the samples on show, and `curve` the plot's points.
    """

    def __init__(
        self,
        model: wb.Model,
        questions: Examples,
        demos: Demos = None,
        *,
        prompt: wb.Prompt | str = PROMPT,
        samples: int = 8,
        items: int = 20,
        max_tokens: int = 256,
        parse: Callable[[str], Any] | None = None,
    ) -> None:
        super().__init__()
        rows = items_of(questions)
        check_count("samples", samples, most=MOST_SAMPLES)
        self._scored = [item for item in rows if cell_text(item.get("target")).strip()]
        numbers = all(isinstance(answer_key(wb.Answer(item["target"])), float) for item in self._scored)
        self._metric, parse = ("number", parse) if numbers else ("exact", parse or str)
        self._base = reasoning.chain_of_thought(
            model, demos, prompt=prompt, max_tokens=max_tokens, parse=parse
        )
        self.answers: list[wb.Answer] = []
        self.curve: pd.DataFrame | None = None
        self.item = ItemPicker(self._asked, "Question")
        self.samples = field(
            "Samples", w.BoundedIntText(samples, min=1, max=MOST_SAMPLES), "number", "samples"
        )
        self.temperature = field("Temperature", w.BoundedFloatText(0.7, min=0.1, max=2, step=0.1), "number")
        triggers = [reasoning.STEP_BY_STEP, reasoning.WORK_IT_OUT]
        trigger = w.Combobox(self._base.trigger, options=triggers, placeholder="None. Choose or type one.")
        self.trigger = field("Trigger", trigger, "grow")
        self.items = field("Items", w.BoundedIntText(items, min=1, max=max(1, len(self._scored))), "number")
        self.editor = lesson.wide_editor(self._base.prompt, rows[0], self._changed)
        self.pane, self.votes, self.plot = (
            PreviewPane(),
            Outcome("Press Ask, and the chains appear here, grouped by answer."),
            Outcome(),
        )
        self.curves, self.missed = styled(Plot(), "captioned"), Table()
        self._vote = w.HTML()
        self._misses = column(self._vote, self.missed)
        show(self._misses, False)
        self.runner = JobRunner("Ask", self._prepare_votes, on_end=self._preview)
        self.plotter = JobRunner("Plot what votes buy", self._prepare_plot)
        self.plotter.controls.children = (self.items, *self.plotter.controls.children)
        self.items.add_class("wb-inline")
        asking = column(self.item, row(self.samples, self.temperature, self.trigger), self.runner, self.pane)
        measuring = column(self.plotter, self.curves, self.plot, self._misses, classes="section")
        show(measuring, bool(self._scored))
        desk = row(asking, column(self.votes), classes="section split chains")
        self.lay_out(desk, self.editor, measuring)
        self.watch(self._changed, self.samples, self.temperature, self.trigger)
        self.watch(self.plot.outdate, self.items)
        self.watch(self._open_point, self.curves, trait="clicked")
        self.watch(self._open_question, self.missed, trait="selected")
        self._questions = [cell_text(item.get("input")) for item in rows]
        self.item.offer(rows)

    def __repr__(self) -> str:
        return f"ChainPanel({self._base.model.name}): run this cell in JupyterLab to ask a question"

    @property
    def solver(self) -> SelfConsistent:
        """The voting solver as edited, ready for `wb.evaluate`."""
        return self._voter(self._chain())

    def _voter(self, chain: Reasoner) -> SelfConsistent:
        return reasoning.self_consistency(chain, self.samples.value, temperature=self.temperature.value)

    def _chain(self, unless_given: Callable[[str], Any] | None = None) -> Reasoner:
        base = self._base
        return reasoning.chain_of_thought(
            base.model,
            base.demos,
            prompt=self.editor.prompt,
            trigger=self.trigger.value,
            max_tokens=base.max_tokens,
            parse=base.parse or unless_given,
        )

    def _changed(self) -> None:
        self.plot.outdate()
        self._asked()

    def _asked(self) -> None:
        self.votes.outdate()
        self._preview()

    def _preview(self) -> None:
        self.pane.follow(self._chain, self.item.item)

    def _prepare_votes(self) -> Job:
        item, draw = self.item.item, self.votes.drawer()
        voter = self._voter(self._chain(None if cell_text(item.get("target")).strip() else _any_answer))
        if not cell_text(item.get("input")).strip():
            raise wb.SetupError("The question is empty. Type one.")

        def job() -> None:
            self.answers = voter.samples(item)
            draw(_votes(self.answers, cell_text(item.get("target")).strip()))

        return job

    def _prepare_plot(self) -> Job:
        voter, table, draw = self.solver, pd.DataFrame(self._scored[: self.items.value]), self.plot.drawer()

        def job() -> None:
            self.curve = reasoning.voting_curve(voter, table, self._metric, progress=self.plotter.progress)
            self.curves.draw(reasoning.plot_voting(self.curve))
            draw(_caption(self.curve, len(table)))

        return job

    def _missed(self) -> list[tuple[str, str, str]]:
        point = self.curves.clicked
        return [] if self.curve is None or point is None else list(self.curve["missed"][point])

    def _open_point(self) -> None:
        point, missed = self.curves.clicked, self._missed()
        show(self._misses, point is not None)
        show(self.missed, bool(missed))
        self.missed.selected = None
        self.missed.fill(
            ["Question", "Target", "Vote"], [(at, "bad", cells) for at, cells in enumerate(missed)]
        )
        if point is not None:
            told = f"The vote of {count(point + 1, 'sample')} missed {count(len(missed), 'question')}."
            self._vote.value = say(
                "label", f"{told} Click one to put it in the box above." if missed else told
            )

    def _open_question(self) -> None:
        if self.missed.selected is not None:
            question, _, _ = self._missed()[self.missed.selected]
            self.item.go_to(self._questions.index(question))


def _any_answer(stated: str) -> float | str:
    """A question without a target may have any kind of answer.

    >>> _any_answer("15 bunches"), _any_answer("Paris")
    (15.0, 'Paris')
    """
    number = wb.answers.extract_number(stated)
    return stated if number is None else number


def _votes(answers: Sequence[wb.Answer], target: str) -> str:
    """The histogram, and under it each answer's chains. Only the winner's are unfolded."""
    result, named = reasoning.vote(answers), reasoning.tally(answers)
    wanted = answer_key(wb.Answer(target))
    right = next((name for name, same in named.items() if answer_key(same[0]) == wanted), None)
    parts = [
        say("verdict plain", _verdict(named, len(answers))),
        _html.probability_bars(result.probs or {}, right),
    ]
    for place, (name, same) in enumerate(named.items()):
        chains = (say("text", answer.rationale or "(no reasoning)") for answer in same)
        parts.append(_group(f"{name} · {count(len(same), 'chain')}", *chains, unfolded=place == 0))
    if lost := [answer for answer in answers if answer.status != "ok"]:
        chains = (say("quiet", a.why_none) + say("text", a.rationale or "") for a in lost)
        parts.append(
            _group(f"No answer, so no vote · {count(len(lost), 'chain')}", *chains, unfolded=not named)
        )
    notes = dict.fromkeys(note for answer in answers for note in answer.notes)
    return div("stack", *parts, say("quiet", result.facts), *(say("warning", note) for note in notes))


def _verdict(named: Mapping[str, Sequence[wb.Answer]], total: int) -> str:
    if not named:
        return "No chain gave an answer."
    (winner, most), *others = ((name, len(same)) for name, same in named.items())
    tie = " It is a tie, which goes to the first." if others and others[0][1] == most else ""
    return f"{winner} wins, with {most} of {count(total, 'vote')}.{tie}"


def _group(title: str, *chains: str, unfolded: bool) -> str:
    return div("group", _html.folded(title, div("stack", *chains), unfolded=unfolded))


def _caption(curve: pd.DataFrame, items: int) -> str:
    first, last = curve.iloc[0], curve.iloc[-1]
    caption = (
        f"On {count(items, 'question')}: {first.score:.0%} with one sample, and {last.score:.0%} with "
        f"{last.samples}. Click a point for the questions that it missed. "
        "For a paired test, evaluate panel.solver and compare."
    )
    return say("quiet", caption)
