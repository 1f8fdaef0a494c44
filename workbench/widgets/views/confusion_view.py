"""A run's confusion matrix, on request. A click on a cell chooses its rows."""

from collections.abc import Callable

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.parts import Part, count, row, say, show
from workbench.widgets.core.plot import Plot
from workbench.widgets.views.breakdown_view import picks_labels


class ConfusionView(Part):
    """A panel places `wanted`, which appears for a run that picks labels. `on_change` follows each click."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__("confusion")
        self._run: wb.Run | None = None
        self._on_change, self._rows = on_change, set[int]()
        self.wanted = w.Checkbox(description="Confusion matrix", indent=False, layout={"width": "auto"})
        self.plot, self._about = Plot(least=1, most=1), w.HTML()
        self.all_button = self.button("All rows", lambda: setattr(self.plot, "clicked", None), "small")
        self._caption = row(self._about, self.all_button, classes="level")
        self.children = (self.plot, self._caption, self.notice)
        self.watch(self._draw, self.wanted)
        self.watch(self._choose, self.plot, trait="clicked")

    def show(self, run: wb.Run | None) -> None:
        self._run = run if run is not None and picks_labels(run) else None
        show(self.wanted, self._run is not None)
        with self.muted():
            self.plot.clicked = None
        self.handler(self._draw)()

    def admits(self, position: int) -> bool:
        """Whether that row is in the chosen cell. With none chosen, every row is."""
        return self.plot.clicked is None or position in self._rows

    def _draw(self) -> None:
        self.plot.draw(None)  # so that a run with too many answers does not keep the last one's figure
        show(self._caption, False)
        show(self, self._run is not None and self.wanted.value)
        if self._run is not None and self.wanted.value:
            self.plot.draw(self._run.plot_confusion())
            show(self._caption, True)
        self._describe()

    def _choose(self) -> None:
        self._describe()
        self._on_change()

    def _describe(self) -> None:
        show(self.all_button, self.plot.clicked is not None)
        if self._run is None or self.plot.clicked is None:
            self._about.value = say("quiet", "Click a cell to list its rows.")
            return
        (target, answer), rows = list(self._run.confusion_rows().items())[self.plot.clicked]
        self._rows = set(rows)
        self._about.value = say("target", f"Target {target}, answered {answer}: {count(len(rows), 'row')}")
