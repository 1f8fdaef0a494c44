"""Runs, metrics and paired comparisons."""

from workbench.evaluation.compare import Comparison, Comparisons, compare, differ, side_by_side
from workbench.evaluation.evaluate import evaluate
from workbench.evaluation.metrics import METRICS
from workbench.evaluation.report import MOST_RUNS
from workbench.evaluation.run import Result, Run, load_run

__all__ = [
    "METRICS",
    "MOST_RUNS",
    "Comparison",
    "Comparisons",
    "Result",
    "Run",
    "compare",
    "differ",
    "evaluate",
    "load_run",
    "side_by_side",
]
