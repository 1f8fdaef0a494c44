"""Exactly what would be sent, kept up to date while the user types."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import ipywidgets as w

import workbench as wb
from workbench import _html
from workbench.items import Item
from workbench.prompts import Preview
from workbench.widgets.core.jobs import Latest
from workbench.widgets.core.parts import Part, div, say

DELAY = 0.2
NOT_DOWNLOADED = "The model is not downloaded yet, so this lacks its chat template and its token count."
NO_EMBEDDER = "The selector's embedder is not downloaded yet, so this lacks the demonstrations."


class Previewable(Protocol):
    """A solver that can show what it would send, as those of `wb.classify` and `wb.answer` can."""

    def preview(self, item: Item) -> Preview: ...
    def rough_preview(self, item: Item, *, demos: bool = True) -> Preview: ...
    def __call__(self, item: Item) -> wb.Answer: ...


class PreviewPane(Part):
    """`preview` is the one on show, or None while there is an error in its place."""

    def __init__(self) -> None:
        super().__init__("preview")
        self.preview: Preview | None = None
        self.notice = self._latest = Latest(DELAY)
        self._view = w.HTML(_frame("", "Preparing…"))
        self.children = (self._view, self.notice)

    def refresh(self, exact: Callable[[], Preview], without_model: Callable[[], Preview]) -> None:
        """Show `exact()` once typing pauses, or `without_model()` if that would need a download."""

        def compute() -> Preview:
            try:
                return exact()
            except wb.DownloadNeeded:
                rough = without_model()
                return (
                    rough
                    if NO_EMBEDDER in rough.notes
                    else replace(rough, notes=(*rough.notes, NOT_DOWNLOADED))
                )

        self._latest.submit(compute, self._show, on_error=self._blank)

    def follow(self, build: Callable[[], Previewable], item: Item) -> None:
        """Show what the solver that `build()` returns would send for `item`."""

        def without_model() -> Preview:
            solver = build()
            try:
                return solver.rough_preview(item)
            except wb.DownloadNeeded:
                return replace(solver.rough_preview(item, demos=False), notes=(NO_EMBEDDER,))

        self.refresh(lambda: build().preview(item), without_model)

    def clear(self) -> None:
        self._latest.cancel()
        self._blank()

    def _show(self, preview: Preview) -> None:
        self.preview = preview
        notes = "".join(say("warning", note) for note in preview.notes)
        self._view.value = _frame(preview.text, preview.summary) + notes

    def _blank(self) -> None:
        self.preview = None
        self._view.value = _frame("", "")


def _frame(text: str, summary: str) -> str:
    sent = div("sent", div("text", _html.text(text))) + say("quiet", summary) if summary else ""
    return say("label", "What the model gets") + sent
