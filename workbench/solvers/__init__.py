"""Solvers: functions from one item to an `Answer`."""

from workbench.solvers.answer import answer
from workbench.solvers.base import Answer, Prompted, Solver, checked_prompt, solve
from workbench.solvers.classify import Classifier, classify
from workbench.solvers.extract import extract
from workbench.solvers.sampling import answer_key
from workbench.solvers.tag import tag

__all__ = [
    "Answer",
    "Classifier",
    "Prompted",
    "Solver",
    "answer",
    "answer_key",
    "checked_prompt",
    "classify",
    "extract",
    "solve",
    "tag",
]
