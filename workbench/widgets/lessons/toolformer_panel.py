"""A lesson's panel: the calls that a model proposes in a text, and which of them a threshold keeps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench import _html
from workbench.models import scope
from workbench.training import (
    Annotator,
    Annotators,
    Candidate,
    annotators_of,
    augmented,
    kept,
)
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import Outcome, asset, column, count, div, field, row, say, show

MOST = 20
"""Positions, and samples at each."""
HINT = "Press Annotate, and each call that the model proposes appears here, in its place."

REASONS = {
    "looking ahead": "the call uses a word or number that the text gives only later.",
    "unclosed": "the model never finished writing the call.",
    "beaten by another": "a call at the same place gains more.",
}


class ToolformerPanel(Panel):
    """`texts` is a text, a list or a column. `tools` are built-in ones or annotators, as for `toolformer`.

    `candidates` are the calls on show, and `kept` those that pass the slider.
    """

    def __init__(self, model: wb.Model, texts: "Examples | pd.Series[str]", tools: Annotators) -> None:
        super().__init__()
        rows = items_of(list(texts) if isinstance(texts, pd.Series) else texts)
        self._model, self._edited = model, {one.tool.name: one for one in annotators_of(tools)}
        self.candidates: list[Candidate] = []
        self._text = self._calls = ""
        self._draw: Callable[[str], None] | None = None
        self.outcome = Outcome(HINT)
        self.item = ItemPicker(self.outcome.outdate, "Text")
        self.tool = field("Tool", w.Dropdown(options=list(self._edited)), "grow")
        self.positions = field("Positions", w.BoundedIntText(1, min=1, max=MOST), "number")
        self.samples = field("Samples", w.BoundedIntText(1, min=1, max=MOST), "number", "samples")
        self.prompt = field("Annotation prompt", w.Textarea(rows=13), "code")
        slider = w.FloatSlider(min=-1, max=3, step=0.05)
        self.threshold = field("Keep a call if it gains at least", slider, "slider threshold")
        self.runner = JobRunner("Annotate", self._prepare)
        asking = column(self.item, row(self.tool, self.positions, self.samples), self.runner, self.prompt)
        show(style := w.HTML(f"<style>{asset('calls.css')}</style>"), False)
        self.lay_out(
            row(asking, column(self.threshold, self.outcome), classes="section split annotating"), style
        )
        self.watch(self._switch, self.tool)
        self.watch(self.outcome.outdate, self.tool, self.positions, self.samples, self.prompt)
        self.watch(self._redraw, self.threshold)
        self._shown = self.tool.value
        self._load()
        self.item.offer(rows)

    def __repr__(self) -> str:
        return f"ToolformerPanel({self._model.name}): run this cell in JupyterLab to annotate a text"

    @property
    def annotator(self) -> Annotator:
        """The chosen tool's annotator as edited, ready for `training.toolformer`."""
        return replace(
            self._edited[self._shown],
            prompt=self.prompt.value,
            positions=self.positions.value,
            samples=self.samples.value,
            threshold=self.threshold.value,
        )

    @property
    def kept(self) -> list[Candidate]:
        return kept(self.candidates, self.threshold.value)

    def _switch(self) -> None:
        try:
            self._edited[self._shown] = self.annotator
        except wb.SetupError:  # stay with the faulty prompt, so that it is not lost
            with self.muted():
                self.tool.value = self._shown
            raise
        self._shown = self.tool.value
        self._load()
        self._redraw()

    def _load(self) -> None:
        one, slider = self._edited[self._shown], self.threshold
        with self.muted():
            self.positions.max, self.samples.max = max(MOST, one.positions), max(MOST, one.samples)
            slider.min, slider.max = min(slider.min, one.threshold), max(slider.max, one.threshold)
            self.prompt.value, slider.value = one.prompt, one.threshold
            self.positions.value, self.samples.value = one.positions, one.samples

    def _prepare(self) -> Job:
        annotator, text, draw = self.annotator, self.item.input.value.strip(), self.outcome.drawer()

        def job() -> str:
            with scope.trace() as log:
                found = annotator(self._model, text)
            first = next((call for call in log.calls if call.completion), None)
            self._calls = _html.folded("Exact prompt of a sample", first.to_html()) if first else ""
            self.candidates, self._text, self._draw = found, text, draw
            self._redraw()
            recorded = any(call.source == "recording" for call in log.calls)
            return count(len(log.calls), "model call") + ", recorded" * recorded

        return job

    def _redraw(self) -> None:
        if self._draw:
            self._draw(div("stack", _view(self._text, self.candidates, self.threshold.value), self._calls))


def _view(text: str, candidates: Sequence[Candidate], threshold: float) -> str:
    if not candidates:
        return say("verdict odd", "The model would open no call in this text. Try another tool or prompt.")
    chosen = kept(candidates, threshold)
    ordered = sorted(candidates, key=lambda one: (one.position, -one.gain))
    pieces, done = list[str](), 0
    for one in (one for one in ordered if one.losses):
        tone, sign = ("good", "✓") if one in chosen else ("plain", "✗")
        call = _html.text(one.briefly())
        chip = f' <span class="wb-call wb-{tone}">{call}<b>{sign} {one.gain:+.2f}</b></span>'
        pieces, done = [*pieces, _html.text(text[done : one.position]), chip], one.position
    header = ["Call", "Before", "Loss: no call", "call alone", "with result", "Gain", "Verdict"]
    cells = [
        [
            one.call,
            f"{text[one.position :].split()[0]:.20}",
            *([f"{loss:.2f}" for loss in one.losses] + [f"{one.gain:+.2f}"] if one.losses else [""] * 4),
            one.verdict(threshold, chosen),
        ]
        for one in ordered
    ]
    verdicts = {line[-1] for line in cells}
    training = say("text", augmented(text, chosen).target.strip()) if chosen else say("quiet", "None.")
    return "".join(
        [
            say(
                f"verdict {'good' if chosen else 'plain'}",
                f"{len(chosen)} of {count(len(ordered), 'call')} kept",
            ),
            div("annotated", *pieces, _html.text(text[done:])),
            div("gains", _html.table(header, cells)),
            *(
                say("quiet", f"{name.capitalize()}: {why}")
                for name, why in REASONS.items()
                if name in verdicts
            ),
            div("", say("label", "Text to train on"), training),
        ]
    )
