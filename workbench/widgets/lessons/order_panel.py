"""A lesson's panel: reorder and relabel demonstrations, and watch raw and calibrated probabilities move."""

from collections.abc import Iterable, Mapping

import ipywidgets as w
import pandas as pd

import workbench as wb
from workbench.items import as_item, cell_text, require_columns, rows_of
from workbench.solvers import Classifier
from workbench.widgets.core.item_picker import Examples, ItemPicker, items_of
from workbench.widgets.core.jobs import Job
from workbench.widgets.core.live import LiveRunner
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import column, count, div, row, say
from workbench.widgets.core.preview import PreviewPane
from workbench.widgets.lessons import lesson
from workbench.widgets.lessons.lineup import Lineup

Probs = Mapping[str, float]

MOST_DEMOS = 32
MOST_BARS = 10


class OrderPanel(Panel):
    """`demos` is a labelled table, and `items` a text, a list or a table. `answer` is the one on show."""

    def __init__(
        self,
        model: wb.Model,
        prompt: wb.Prompt | str,
        demos: pd.DataFrame,
        items: Examples,
        *,
        labels: Iterable[object] | None = None,
    ) -> None:
        super().__init__()
        require_columns(demos, "demonstrations", "input", "target")
        if not 1 <= len(demos) <= MOST_DEMOS:
            raise wb.SetupError(
                f"There are {len(demos):,} demonstrations, and the panel takes from 1 to {MOST_DEMOS}. "
                "Pass a few rows, such as train.head(4)."
            )
        rows = items_of(items)
        self._base = lesson.classifier(model, prompt, labels, [*rows_of(demos), *rows])
        self.answer: wb.Answer | None = None
        self._answered = ""
        self.lineup = Lineup(demos, self._base.labels, self._changed)
        self.item = ItemPicker(self._changed)
        self.editor = lesson.wide_editor(self._base.prompt, rows[0], self._changed)
        self.pane, self.view = PreviewPane(), w.HTML()
        self.runner = LiveRunner(self._prepare, on_end=self._preview)
        outcome = column(self.item, self.view, self.runner, classes="outcome paired")
        self.lay_out(row(self.lineup, self.pane, outcome, classes="section desk lesson"), self.editor)
        self.item.offer(rows)

    def __repr__(self) -> str:
        return f"OrderPanel({self._base.model.name}): run this cell in JupyterLab to reorder the examples"

    @property
    def demos(self) -> pd.DataFrame:
        """The demonstrations, in their order and with their labels as edited."""
        return self.lineup.demos

    @property
    def solver(self) -> Classifier:
        """The calibrated solver as edited, ready for `wb.evaluate`."""
        return self._solver(calibrate=True)

    def _solver(self, calibrate: bool = False) -> Classifier:
        base = self._base
        return wb.classify(base.model, self.editor.prompt, base.labels, self.demos, calibrate=calibrate)

    def _changed(self) -> None:
        self.view.add_class("wb-stale")
        self._preview()
        self.runner.refresh()

    def _preview(self) -> None:
        self.pane.follow(self._solver, self.item.item)

    def _prepare(self) -> Job:
        self.view.add_class("wb-stale")  # an outdated job may have drawn since the change
        solver, item = self.solver, self.item.item

        def job() -> None:
            answer, asked = solver(item), repr(as_item(item))
            before = self.answer if asked == self._answered else None
            self.answer, self._answered = answer, asked
            self.view.value = _outcome(answer, before, cell_text(item.get("target")))
            self.view.remove_class("wb-stale")

        return job


def _outcome(answer: wb.Answer, before: wb.Answer | None, target: str) -> str:
    """Raw and calibrated bars side by side. The labels keep their places, so that the eye can follow one."""
    now, then = _both(answer), _both(before or answer)
    ranked = sorted(now[0], key=lambda label: -max(probs[label] for probs in now))
    shown = [label for label in now[0] if label in ranked[:MOST_BARS] or label == target]
    cells = [div("")]
    for title, probs in zip(("Raw", "Calibrated"), now, strict=True):
        cells.append(div("head", say("label", title), say("winner", max(probs, key=probs.__getitem__))))
    for label in shown:
        cells.append(say("name target", f"{label} ✓") if label == target else say("name", label))
        cells += [_bar(label, *pair, marked=before is not None) for pair in zip(now, then, strict=True)]
    remarks = [count(len(ranked) - len(shown), "more label")] * (len(ranked) > len(shown))
    remarks += ["A tick marks the probability before the last change."] * (before is not None)
    return div(
        "stack",
        div("bars pairs", *cells),
        *(say("quiet", text) for text in (*remarks, answer.facts)),
        *(say("warning", note) for note in answer.notes),
    )


def _both(answer: wb.Answer) -> tuple[Probs, Probs]:
    return answer.raw_probs or {}, answer.probs or {}


def _bar(label: str, probs: Probs, earlier: Probs, marked: bool) -> str:
    start = f"{100 * earlier[label]:.1f}%"
    fill = f'<div style="width:{100 * probs[label]:.1f}%;--wb-from:{start}"></div>'
    tick = f'<i style="left:{start}"></i>' if marked else ""
    best = label == max(probs, key=probs.__getitem__)
    return div("bar best" if best else "bar", fill, tick) + say("share", f"{probs[label]:.0%}")
