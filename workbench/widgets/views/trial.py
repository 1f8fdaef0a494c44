"""Try a prompt on one item: choose or type it, see what would be sent, and get the answer."""

from collections.abc import Callable, Sequence

import workbench as wb
from workbench.items import Row, cell_text
from workbench.solvers import Solver
from workbench.widgets.core.item_picker import ItemPicker
from workbench.widgets.core.jobs import Job, JobRunner
from workbench.widgets.core.parts import Part, column, row
from workbench.widgets.core.preview import Previewable, PreviewPane
from workbench.widgets.views.answer_view import AnswerView


class Trial(Part):
    """`build` makes the solver from the panel's controls. Call `refresh` whenever one of those changes.

    Where the solver to try wraps that one, as a vote does, `tried` makes it.
    """

    def __init__(self, build: Callable[[], Previewable], tried: Callable[[], Solver] | None = None) -> None:
        super().__init__("trial")
        self._build, self._tried = build, tried or build
        self._picker = picker = ItemPicker(self.refresh)
        self.input, self.previous, self.next = picker.input, picker.previous, picker.next
        self.pane, self.view = PreviewPane(), AnswerView(working=True)
        self.runner = JobRunner("Try it", self._prepare, on_end=self.refresh_preview)
        self.children = (row(self.pane, column(picker, self.runner, self.view), classes="split"), self.notice)

    @property
    def item(self) -> Row:
        """The chosen row. With another input typed over it, it has no target."""
        return self._picker.item

    def offer(self, items: Sequence[Row], input_name: str = "input") -> None:
        """Let the user step through `items`, which may have their input under another name too."""
        self._picker.offer(items, input_name)

    def refresh(self) -> None:
        """Redraw the preview, and mark the answer on show as that of an earlier prompt or item."""
        self.view.add_class("wb-stale")
        self.refresh_preview()

    def refresh_preview(self) -> None:
        self.pane.follow(self._build, self.item)

    def _prepare(self) -> Job:
        solver, item = self._tried(), self.item
        self.view.clear()
        self.view.remove_class("wb-stale")

        def job() -> None:
            try:
                with wb.job(on_text=self.view.stream):
                    answer = solver(item)
            finally:
                self.view.flush()
            self.view.show(answer, cell_text(item.get("target")) or None)

        return job
