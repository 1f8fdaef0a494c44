"""Plotly figures in one look. Results draw their own with `plot()`, and these three draw any table."""

from workbench.plots.chart import TEMPLATE
from workbench.plots.tables import bars, line, scatter

__all__ = ["TEMPLATE", "bars", "line", "scatter"]
