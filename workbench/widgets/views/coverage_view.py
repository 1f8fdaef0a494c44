"""What a threshold would do: accuracy against the share of items answered, on request."""

import ipywidgets as w

import workbench as wb
from workbench.widgets.core.parts import Part, say, show
from workbench.widgets.core.plot import Plot
from workbench.widgets.views.breakdown_view import picks_labels


class CoverageView(Part):
    """A panel places `wanted`, which appears if labels have probabilities. `plot.clicked` is a threshold."""

    def __init__(self) -> None:
        super().__init__("coverage")
        self._run: wb.Run | None = None
        self.wanted = w.Checkbox(
            description="Accuracy against coverage", indent=False, layout={"width": "auto"}
        )
        self.plot, self.hint = Plot(), w.HTML(say("quiet", "Point at a mark for its threshold."))
        self.children = (self.plot, self.hint, self.notice)
        self.watch(self._draw, self.wanted)

    def show(self, run: wb.Run | None) -> None:
        has_probs = run is not None and any(answer and answer.probs for answer in run.answers)
        self._run = run if run is not None and has_probs and picks_labels(run) else None
        show(self.wanted, self._run is not None)
        self.handler(self._draw)()

    def _draw(self) -> None:
        self.plot.draw(None)
        show(self, self._run is not None and self.wanted.value)
        if self._run is not None and self.wanted.value:
            self.plot.draw(self._run.plot_coverage())
