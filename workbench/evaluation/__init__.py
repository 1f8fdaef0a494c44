"""Runs, metrics and paired comparisons."""

from workbench.evaluation.compare import compare
from workbench.evaluation.comparison import Comparison, Comparisons
from workbench.evaluation.estimate import Estimate, Rehearsal
from workbench.evaluation.evaluate import evaluate
from workbench.evaluation.judge import RUBRIC, Judge, case
from workbench.evaluation.metrics import METRICS, Metric
from workbench.evaluation.pairing import differ, side_by_side
from workbench.evaluation.report import MOST_RUNS
from workbench.evaluation.result import Result
from workbench.evaluation.result import judge as result_of
from workbench.evaluation.run import Run, load_run
from workbench.evaluation.stats import wilson
from workbench.evaluation.stored import load_table, save_table
from workbench.evaluation.units import columns_named

__all__ = [
    "METRICS",
    "MOST_RUNS",
    "RUBRIC",
    "Comparison",
    "Comparisons",
    "Estimate",
    "Judge",
    "Metric",
    "Rehearsal",
    "Result",
    "Run",
    "case",
    "columns_named",
    "compare",
    "differ",
    "evaluate",
    "load_run",
    "load_table",
    "result_of",
    "save_table",
    "side_by_side",
    "wilson",
]
