"""A paired comparison: the verdict, the interval of the difference, and the items that flipped."""

import math

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.items import cell_text, rows_of
from workbench.widgets.core.browser import Table
from workbench.widgets.core.parts import Part, div, say, show

TONES = {"better": "good", "worse": "bad", "cannot tell": "plain", "withheld": "odd"}


class ComparisonView(Part):
    """Shows `comparison`, which `show` sets. A panel places `flipped`, the table, where it has room."""

    def __init__(self) -> None:
        super().__init__("comparison")
        self._verdict, self.flipped = w.HTML(), Table()
        self.flipped.add_class("wb-plain-rows")
        self.children = (self._verdict, self.notice)
        self.show(None)

    def show(self, comparison: wb.Comparison | None) -> None:
        self.comparison = comparison
        show(self.flipped, comparison is not None and len(comparison.flipped) > 0)
        self._verdict.value = "" if comparison is None else _verdict(comparison)
        if comparison is None:
            return
        rows = []
        for key, item in enumerate(rows_of(comparison.flipped)):
            cells = [cell_text(item.get(name)) for name in ("input", "target", "answer_a", "answer_b")]
            change = "better" if item["change"] > 0 else "worse"
            rows.append((key, TONES[change], [*cells, change]))
        self.flipped.fill(["Input", "Target", comparison.a.name, comparison.b.name, "Change"], rows)


def _verdict(comparison: wb.Comparison) -> str:
    runs = (comparison.a, comparison.b)
    notes = [*comparison.notes]
    notes += [f"{run.name} has recorded replies." for run in runs if run.recorded]
    return div(
        "stack",
        say(f"verdict {TONES[comparison.outcome]}", comparison.verdict),
        div("", _html.text(f"{comparison.summary}.")) if comparison.items else "",
        div("intervals", *map(_interval, runs)),
        *(say("quiet", note) for note in notes),
    )


def _interval(run: wb.Run) -> str:
    if math.isnan(run.score):
        return ""
    ends = " to ".join(map(run.format, run.interval))
    figures = say("share", run.format(run.score)) + say("quiet", ends)
    return say("name", run.name) + scale(run.score, *run.interval) + figures


def scale(score: float, low: float, high: float) -> str:
    """A dot on its interval, on a line from 0 to 1."""
    score, low, high = (min(max(value, 0.0), 1.0) for value in (score, low, high))
    marks = f'<i style="left:{low:.1%};width:{high - low:.1%}"></i><b style="left:{score:.1%}"></b>'
    return div("scale", marks)
