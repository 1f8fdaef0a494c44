"""The look of every plot, and the figure that shows itself. No meaning rests on a colour alone."""

import json
from typing import Any, Self

import plotly.graph_objects as go

MIME = "application/vnd.plotly.v1+json"
WIDTH = 860
"""Pixels. A figure has a size of its own, so that its labels can be set apart before it is drawn."""
TOP, RIGHT = 28, 36

BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
INK, GREY, FAINT = "#212121", "#616161", "#A6A6A6"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#999933", "#882255", "#332288", "#8C8C8C")
"""Six of Okabe and Ito's, three of Paul Tol's and a grey, which colour-blind readers can tell apart."""
SYMBOLS = (
    *("circle", "square", "triangle-up", "diamond", "cross"),
    *("triangle-down", "x", "star", "triangle-right", "hourglass"),
)
DASHES = ("solid", "dash", "dot", "dashdot")

_AXIS = {
    "automargin": True,
    "gridcolor": "#E8E8E8",
    "linecolor": FAINT,
    "zeroline": False,
    "title": {"standoff": 10, "font": {"size": 14}},
}
TEMPLATE = {
    "layout": {
        "font": {"family": "Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 60, "r": RIGHT, "t": TOP, "b": 50},
        "xaxis": _AXIS | {"showline": True},
        "yaxis": _AXIS | {"ticklabelstandoff": 6},
        "hovermode": "closest",
        "hoverlabel": {
            "align": "left",
            "bgcolor": "white",
            "bordercolor": GREY,
            "font": {"family": "Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        },
        "annotationdefaults": {"showarrow": False},
        # Plotly's own buttons include one that uploads the figure, with every item behind it.
        "modebar": {"orientation": "v", "remove": ["sendChartToCloud", "lasso", "select"]},
    }
}
"""For a figure of your own: `plotly.express.bar(table, template=wb.plots.TEMPLATE)`."""

CONFIG = {"modeBarButtons": [["toImage", "resetScale2d"]], "displaylogo": False, "showTips": False}

DARKENED = "filter: invert(0.945) hue-rotate(180deg) brightness(1.2)"
"""Swaps light for dark and keeps each hue. White becomes the background of JupyterLab's dark theme."""

_OWN_OUTPUT = ".jp-OutputArea-child:has(.wb-theme)"
_THEME = f"""<style class="wb-theme">
{_OWN_OUTPUT} {{ display: none; }}
{_OWN_OUTPUT} + * .jp-RenderedPlotly {{ min-height: 0; overflow-x: auto; }}
[data-jp-theme-light="false"] {_OWN_OUTPUT} + * .jp-RenderedPlotly {{ {DARKENED}; }}
</style>"""

RECORDED = "From recorded replies"


class Chart(go.Figure):  # type: ignore[misc]
    """A plotly figure that a notebook keeps as its data and one line of text, and never as plotly.js."""

    _about = "a plot"

    @property
    def about(self) -> str:
        """What it shows, for those who cannot see it."""
        return self._about

    def marked(self, recorded: bool) -> Self:
        """Say in a corner whether the figures rest on recordings."""
        if recorded:
            corner = {"x": 1, "y": 1, "xanchor": "right", "yanchor": "top", "yshift": self.layout.margin.t}
            font = {"size": 11, "color": GREY}
            self.add_annotation(text=RECORDED, xref="paper", yref="paper", font=font, **corner)
        return self

    def as_shown(self) -> dict[str, Any]:
        """The `data`, `layout` and `config` that plotly.js draws."""
        return {**json.loads(self.to_json()), "config": CONFIG}

    def __repr__(self) -> str:
        recorded = any(note.text == RECORDED for note in self.layout.annotations)
        return f"Figure({self._about}{'; from recorded replies' if recorded else ''})"

    def _repr_html_(self) -> None:
        """Plotly's would load its script from the web."""

    def _repr_mimebundle_(self, *_: object, **__: object) -> dict[str, Any]:
        return {MIME: self.as_shown(), "text/plain": repr(self)}

    def _ipython_display_(self) -> None:
        """A figure cannot see the page's theme, so a style goes before it. Without that, it stays light."""
        from IPython.display import publish_display_data

        for bundle in ({"text/html": _THEME}, self._repr_mimebundle_()):
            publish_display_data(bundle)  # type: ignore[no-untyped-call]


def chart(about: str, height: float, width: float = WIDTH, **layout: Any) -> Chart:
    """An empty figure. `about` says what it shows, for those who cannot see it."""
    figure = Chart(layout={"template": TEMPLATE, "width": width, "height": height, "margin": {"t": TOP}})
    figure._about = about
    figure.update_layout(**layout)
    return figure
