"""A lesson's panel: edit a prompt beside its preview, and try it on one item."""

from collections.abc import Iterable

import pandas as pd

import workbench as wb
from workbench.demos import Demos
from workbench.widgets.core.editor import PromptEditor
from workbench.widgets.core.item_picker import Examples, items_of
from workbench.widgets.core.panel import Panel
from workbench.widgets.core.parts import default_of, row, show
from workbench.widgets.core.preview import Previewable
from workbench.widgets.views.trial import Trial


class PromptPanel(Panel):
    """`examples` is one item (text or a row), a list of them or a table. With `labels`, it classifies.

    `demos` is a selector, or a table whose first `shots` rows are shown (by default, all).
    """

    def __init__(
        self,
        model: wb.Model,
        prompt: wb.Prompt | str,
        examples: Examples,
        demos: Demos = None,
        labels: Iterable[object] | None = None,
        *,
        shots: int | None = None,
        max_tokens: int | None = None,
    ) -> None:
        super().__init__()
        items = items_of(examples)
        self._model, self._demos = model, demos
        self._labels = labels if labels is None or isinstance(labels, str) else list(labels)
        self._max_tokens = max_tokens or (128 if labels is None else default_of(wb.classify, "max_tokens"))
        pool = len(demos) if isinstance(demos, pd.DataFrame) else 0
        prompt = wb.Prompt(prompt) if isinstance(prompt, str) else prompt
        self.trial = Trial(lambda: self.solver)
        self.editor = PromptEditor(prompt, pool if shots is None else shots, on_change=self.trial.refresh)
        with self.editor.muted():
            self.editor.shots.max = pool
        show(self.editor.shots, pool > 0)
        show(self.editor.seed, False)
        self.editor.list_fields(items[0])
        self.lay_out(row(self.editor, self.trial, classes="section desk"))
        self.trial.offer(items)

    def __repr__(self) -> str:
        return f"PromptPanel({self._model.name}): run this cell in JupyterLab to edit the prompt"

    @property
    def solver(self) -> Previewable:
        """The solver as edited, ready for `wb.evaluate`."""
        prompt, demos = self.editor.prompt, self._demos
        if isinstance(demos, pd.DataFrame):
            demos = demos.head(self.editor.shots.value)
        if self._labels is None:
            return wb.answer(self._model, prompt, demos, max_tokens=self._max_tokens)
        return wb.classify(self._model, prompt, self._labels, demos, max_tokens=self._max_tokens)
