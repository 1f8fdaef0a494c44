"""Solvers: functions from one item to an `Answer`."""

from workbench.solvers.answer import answer
from workbench.solvers.base import Answer, Solver, solve
from workbench.solvers.classify import classify

__all__ = ["Answer", "Solver", "answer", "classify", "solve"]
