"""Runs, metrics and paired comparisons."""

from workbench.evaluation.compare import Comparison, Comparisons, compare
from workbench.evaluation.evaluate import evaluate
from workbench.evaluation.run import Run, load_run

__all__ = ["Comparison", "Comparisons", "Run", "compare", "evaluate", "load_run"]
