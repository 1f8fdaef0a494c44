"""ReAct's fine-tuning (Yao et al. 2023): a large model's successful trajectories train a small one.

Departure from the paper: the Act and CoT records are cut from the same trajectories, as the demonstrations
are, so that the formats differ in nothing else.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Literal, get_args

import pandas as pd

from workbench._arguments import check_choice, check_number
from workbench._progress import Progress, each
from workbench.agents._react import Agent, react
from workbench.agents.baselines import cot
from workbench.agents.environments.games import Game, reward
from workbench.agents.episode import ending
from workbench.agents.policies import STOPS
from workbench.agents.transcript import cut
from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.evaluation.trials import checked_rows
from workbench.items import Row, as_item, cell_text
from workbench.models.base import Model
from workbench.reasoning._cot import Reasoner
from workbench.solvers.answer import answer
from workbench.solvers.base import Answer, Prompted
from workbench.training.core.records import Record
from workbench.training.core.rounds import (
    KEPT,
    Learned,
    Trainer,
    check_trainer,
    learning,
    outcome,
    train,
    yielded,
)
from workbench.training.core.trainer import fine_tune
from workbench.training.tool_use.chaining import stated

Format = Literal["react", "act", "cot"]
ADVICE = "Use a larger teacher, more examples or a lower threshold."


def distil(
    teacher: Agent,
    student: Model,
    examples: pd.DataFrame,
    format: Format = "react",
    *,
    metric: str | metrics.Metric | None = None,
    threshold: float = 1.0,
    instruction: str = "",
    trainer: Trainer = fine_tune,
    progress: bool | Progress = True,
) -> Learned:
    """Train `student` on the episodes in which `teacher`, an `agents.react`, scored `threshold` or more.

    An episode in which it was cut off and made to answer is left out, since it would teach wandering.
    Round 0 is the student as prompted in this `format`. The trained one has no demonstrations, and only
    `instruction`. `metric` is a game's reward, and otherwise `exact`.
    """
    if not isinstance(teacher, Agent):
        raise SetupError(f"{teacher!r:.60} is not an agent. Pass agents.react(larger_model, task).")
    check_choice("format", format, get_args(Format))
    if format != "act" and teacher.thoughts == "none":
        raise SetupError(f"The {format} format needs thoughts, and Act has none. Teach with agents.react.")
    check_trainer(trainer, student)
    check_number("threshold", threshold)
    metric = metric or (reward if isinstance(teacher.task, Game) else "exact")
    rows, judge = checked_rows(examples, "examples", metric)
    prompted = _prompted(teacher, student, format)
    bare = prompted.prompt.edit(instruction=instruction)
    if isinstance(prompted, Reasoner):
        read = partial(stated, bare, prompted.parse)
        solver: Prompted = answer(student, bare, max_tokens=prompted.max_tokens, parse=read)
    else:
        solver = replace(prompted, prompt=bare, demos=None)

    with learning(prompted, progress) as learned:
        episodes = list(zip(rows, each(teacher, rows, progress), strict=True))
        tried = [_described(row, played, outcome(played, row, judge, threshold)) for row, played in episodes]
        if yielded(learned, tried, ADVICE):
            kept = [episode for episode, one in zip(episodes, tried, strict=True) if one["outcome"] == KEPT]
            train(
                learned, trainer, [r for row, played in kept for r in _records(solver, row, played)], solver
            )
    return learned


def _prompted(teacher: Agent, student: Model, format: Format) -> Prompted:
    task = teacher.task.edit(
        demos=teacher.demos, prompt=teacher.task.prompt.edit(format=teacher.prompt.format)
    )
    if format == "cot":
        return cot(student, task)
    thoughts = teacher.thoughts if format == "react" else "none"
    return react(student, task, thoughts=thoughts, max_steps=teacher.max_steps, max_tokens=teacher.max_tokens)


def _described(row: Row, played: Answer, verdict: str) -> Row:
    return {
        "input": row["input"],
        "target": row["target"],
        "actions": " ".join(filter(None, (step.action for step in played.steps))),
        "outcome": verdict if ending(played) == "finished" else f"ended by {ending(played)}",
    }


def _records(solver: Prompted, row: Row, played: Answer) -> list[Record]:
    steps = [step for step in played.steps if step.status != "unparsed"]
    if isinstance(solver, Agent):
        turns = solver.turns(row, cut(steps, "none") if solver.thoughts == "none" else steps)
        raw = [(asked, reply) for asked, reply in turns if isinstance(asked, str)]
        return [_whole(raw)] if raw else [Record(asked, reply) for asked, reply in turns]
    # A thought about an action that failed has no place in a chain without actions.
    sound = [steps[0], *(step for before, step in pairwise(steps) if before.status == "ok")]
    chain = " ".join(dict.fromkeys(filter(None, (step.thought for step in sound))))
    prompt, item = solver.prompt, as_item(row)
    asked = prompt.render(item, (), prompt.form(solver.model))
    reply = prompt.reply(item | {"rationale": chain, "target": cell_text(played.value)})
    return [Record(asked, f"{prompt.gap}{reply}{prompt.separator}" if isinstance(asked, str) else reply)]


def _whole(turns: Sequence[tuple[str, str]]) -> Record:
    """Raw steps as one record. The model learns to reach the word "Observation", and not what follows it."""
    start, (last, reply) = len(turns[0][0]), turns[-1]
    given = tuple(
        (len(asked + said + STOPS[0]) - start, len(following) - start)
        for (asked, said), (following, _) in pairwise(turns)
    )
    return Record(turns[0][0], last[start:] + reply + STOPS[0], given)
