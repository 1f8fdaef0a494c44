"""Plotly figures in one look. Results draw their own with `plot()`, and these three draw any table."""

from workbench.plots.chart import DARKENED, TEMPLATE, Chart
from workbench.plots.pool_map import PoolMap
from workbench.plots.tables import bars, line, scatter

__all__ = ["DARKENED", "TEMPLATE", "Chart", "PoolMap", "bars", "line", "scatter"]
