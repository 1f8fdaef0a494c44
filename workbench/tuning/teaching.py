"""Worked examples for a table that has only answers: the augment and prune steps of Automate-CoT."""

import pandas as pd

from workbench.evaluation import metrics
from workbench.evaluation.trials import score_of
from workbench.items import Row
from workbench.programs._pal import PROBLEMS
from workbench.reasoning._complexity import steps
from workbench.solvers import Answer
from workbench.tuning.settings import Settings
from workbench.tuning.techniques import FIXED

SUMS = pd.DataFrame(
    {
        "input": list(PROBLEMS),
        "rationale": [
            "After selling, she has 48 - 29 = 19 rolls.\nAfter baking more, she has 19 + 12 = 31 rolls.",
            "The pencils do not go in the boxes.\nThe pens fill 54 / 6 = 9 boxes.",
            "She had the stamps that are left and those that she gave away.\nThat is 31 + 14 = 45 stamps.",
            "The tickets cost 5 * 7 = 35 dollars.\nThe drinks cost 4 * 3 = 12 dollars.\n"
            "The tickets cost 35 - 12 = 23 dollars more.",
        ],
        "target": ["31", "9", "45", "23"],
    }
)
"""After these, a chain is short and states its answer, so it takes one call and makes a cheap example."""


def teacher(student: Settings) -> tuple[Settings, pd.DataFrame]:
    """What writes the working for a `student` that has no examples yet, and the pool that it shows."""
    if student.method.working in SUMS and student.kind.numeric and student.prompt.fields == ("input",):
        return student.edit(selector=FIXED, shots=len(SUMS)), SUMS
    return student, SUMS.head(0)


def working(answer: Answer, row: Row, metric: metrics.Metric, column: str) -> str:
    """The answer's chain or program if it reached the target, and else nothing."""
    if score_of(answer, row, metric) < 1:
        return ""
    return "\n".join(steps(answer.rationale)) if column == "rationale" else answer.rationale or ""
