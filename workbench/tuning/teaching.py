"""Worked examples for a table that has only answers: the augment and prune steps of Automate-CoT."""

import pandas as pd

from workbench.evaluation.result import Result
from workbench.items import rows_of
from workbench.reasoning._complexity import steps
from workbench.search._marking import STEP, by_each_metric
from workbench.search._splitting import has_targets
from workbench.tuning.adapters import worked
from workbench.tuning.candidates import Candidate, teachable
from workbench.tuning.contest import Contest
from workbench.tuning.settings import Settings
from workbench.tuning.techniques import DIRECT, FIXED

ENOUGH = 32
"""The worked examples after which the calls are better spent on the race."""
SUMS = pd.DataFrame(
    {
        "input": [
            "A baker made 48 rolls. She sold 29 and then baked 12 more. How many rolls does she have now?",
            "Omar packs 6 pens in each box. He has 54 pens and 20 pencils. "
            "How many boxes of pens can he pack?",
            "Ines had some stamps. She gave 14 to a friend and has 31 left. How many did she have at first?",
            "A ticket costs $7 and a drink costs $3. How much more do 5 tickets cost than 4 drinks?",
        ],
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


def teach(contest: Contest, leader: Candidate, until: float) -> None:
    """Where the pool has nothing to show, have the model answer its last rows, and keep what is right.

    That is a chain or a program if one leads, or if the task is numbers. With no targets, it is the answer.
    """
    space, race = contest.space, contest.race
    tried = [
        leader.settings,
        *(contest.entries[name].candidate.settings for name in race.ranked(race.scores)),
    ]
    student = next((settings for settings in tried if settings.reasoning in teachable()), None)
    if not has_targets(space.pool):
        student = None if space.start.solver or leader.settings.reading else space.direct
    elif leader.settings.reasoning == DIRECT and not leader.settings.kind.numeric:
        student = None
    if student is None or len(worked(space.pool, column := student.method.working or "target")):
        return
    settings, pool = _writer(student)
    solver, rows = settings.build(leader.model, pool), rows_of(space.pool.tail(500))[::-1]
    price, written = contest.price(leader._replace(settings=settings)), list[str]()
    while count := min(STEP, len(rows) - len(written), contest.allowance.rows_for(price, until)):
        results = contest.marker.mark_all([(solver, row) for row in rows[len(written) :][:count]])
        written += [_working(result, column, contest.marker.highest) for result in results]
        if sum(map(bool, written)) >= ENOUGH:
            break
    space.pool = space.pool.assign(**{column: [""] * (len(space.pool) - len(written)) + written[::-1]})
    contest.notes.append(
        f"The model answered {len(written):,} rows to make examples. "
        f"The {sum(map(bool, written)):,} that got the highest mark could be shown."
    )


def _writer(student: Settings) -> tuple[Settings, pd.DataFrame]:
    """What writes the working for a `student` that has no examples yet, and the pool that it shows."""
    if student.method.working in SUMS and student.kind.numeric and student.prompt.fields == ("input",):
        return student.edit(selector=FIXED, shots=len(SUMS)), SUMS
    return student, SUMS.head(0)


def _working(result: Result, column: str, full_marks: float) -> str:
    falls_short = any((mark.score or 0) < 1 for mark in by_each_metric(result))
    if result.answer is None or falls_short or (result.score or 0) < full_marks:
        return ""
    if column == "target":
        return result.said
    return (
        "\n".join(steps(result.answer.rationale)) if column == "rationale" else result.answer.rationale or ""
    )
