"""A plotly figure in a panel. Its state is the figure's data alone, so a saved notebook stays small."""

from typing import Any

import traitlets
from plotly.offline import get_plotlyjs

from workbench.plots import DARKENED, Chart
from workbench.widgets.core.browser import Control, script


class Plot(Control):
    """Shows `figure`, which `draw` sets. `clicked` becomes the `customdata` of each mark that is clicked.

    The figure takes the width that there is, between these multiples of its own. If that is too little,
    it scrolls.
    """

    _esm = script("plot.js")
    _css = (
        ".wb-plot { flex: none; width: 100%; overflow: auto hidden; contain: inline-size; }"
        f'[data-jp-theme-light="false"] .wb-plot > div {{ {DARKENED}; }}'
    )
    shown = traitlets.Dict().tag(sync=True)
    clicked = traitlets.Any()

    def __init__(self, least: float = 0.85, most: float = 1.2) -> None:
        super().__init__()
        self.figure: Chart | None = None
        self._stretch = (least, most)
        self.on_msg(self._receive)

    def draw(self, figure: Chart | None) -> None:
        self.figure, self.clicked = figure, None
        if figure is None:
            self.shown = {}
        else:
            widths = [round(share * figure.layout.width) for share in self._stretch]
            self.shown = figure.as_shown() | {"about": figure.about, "widths": widths}

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if message.get("script"):
            self.send({}, [get_plotlyjs().encode()])
        else:
            self.clicked = message.get("clicked")
