"""A search's plot. A click on a mark opens its candidate, and its rows if it was tested."""

import ipywidgets as w

from workbench import _html
from workbench.items import rows_of
from workbench.tuning import Tuned
from workbench.widgets.core.parts import Part, div, say, show
from workbench.widgets.core.plot import Plot
from workbench.widgets.views.results import ResultsTable

HINT = "Point at a mark for its candidate. Click it for the prompt and, if it was tested, the rows."


class TuningView(Part):
    """Shows `result`, which `show` sets. `rows` has the test run of the mark that was last clicked."""

    def __init__(self) -> None:
        super().__init__("captioned")
        self.result: Tuned | None = None
        self.plot, self._about = Plot(), w.HTML()
        self.rows: ResultsTable | None = None
        self.watch(self._open, self.plot, trait="clicked")

    def show(self, result: Tuned | None) -> None:
        self.result = result
        self.plot.draw(None if result is None else result.plot())
        show(self, result is not None)
        self._open()

    def _open(self) -> None:
        self.children: tuple[object, ...] = (self.plot, self._about, self.notice)
        if self.result is None or not self.plot.clicked:
            self._about.value = say("quiet", HINT)
            return
        settings = {trial["candidate"]: trial["settings"] for trial in rows_of(self.result.trials)}
        name, *others = self.plot.clicked
        code = [
            _html.folded(
                f"{each}, as code",
                say("text", settings[each].code()),
                unfolded=each == name and name not in self.result.runs,
            )
            for each in (name, *others)
            if each in settings
        ]
        run = self.result.runs.get(name)
        title = f"{name}, on unseen rows" if run else f"{name}, which was not tested"
        self._about.value = div("stack", say("target", title), *code)
        if run:
            self.rows = self.rows or ResultsTable()
            self.rows.show(run)
            self.children = (self.plot, self._about, self.rows, self.notice)
