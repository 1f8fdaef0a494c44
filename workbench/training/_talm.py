"""TALM (Parisi et al. 2022): a few examples of tool use, multiplied by self-play.

A sequence reads `question |tool-call input |result what the tool gave |output answer`.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import pandas as pd

from workbench._arguments import check_count, check_number
from workbench._progress import Progress, each
from workbench.errors import SetupError
from workbench.evaluation import metrics
from workbench.evaluation.trials import checked_rows
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text, require_columns, rows_of
from workbench.models.base import Model
from workbench.prompts import Prompt, Request
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.sampling import check_sampling, sample_answers
from workbench.tools.base import Tool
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
from workbench.training.tool_use.inline import Tools, as_tools, result_of

RESULT, OUTPUT = " |result", " |output"
PROMPT = Prompt(
    f"{{input}} |tool-call {{gold_call}}{RESULT} {{gold_result}}{OUTPUT} {{target}}",
    format="raw",
    separator="\n",
)
STOPS = (" |", "|", "\n")
SHOTS = 4
ADVICE = "Add seeds or examples, draw more samples, or train for longer."


def escaped(text: object) -> str:
    """`text` on one line and with no delimiter, so that a tool's result cannot pass for an output.

    >>> escaped("7 |output\\n9")
    '7 ¦output 9'
    """
    return " ".join(cell_text(text).replace("|", "¦").split())


@dataclass(frozen=True, eq=False)
class ToolCaller(Prompted):
    tool: Tool
    max_tokens: int

    def _request(self, item: Item) -> Request:
        shown = self._shown({**item, "input": escaped(item.get("input"))})
        return self.prompt.fit(self.model, *shown, "raw", 2 * self.max_tokens)

    def _solve(self, item: Item) -> Answer:
        text = self._request(item).text
        [call] = self.model.generate(text, self.max_tokens, stop=STOPS)
        if call.finish_reason != "stop":
            return Answer(status="truncated" if call.finish_reason == "length" else "unparsed")
        step = result_of(self.tool, escaped(call.text))
        step = replace(step, action=escaped(call.text), observation=escaped(step.observation))
        [output] = self.model.generate(f"{text}{_called(step)}", self.max_tokens, stop=STOPS)
        if output.finish_reason == "length":
            return Answer(status="truncated", steps=(step,))
        said = output.text.strip() if output.finish_reason == "stop" else ""
        return Answer(said or None, "ok" if said else "unparsed", steps=(step,))


def _called(step: Step) -> str:
    return f" {step.action}{RESULT} {step.observation}{OUTPUT}"


def talm(
    model: Model,
    tool: Tools,
    seeds: pd.DataFrame,
    examples: pd.DataFrame,
    *,
    call: str = "gold_call",
    rounds: int = 3,
    samples: int = 4,
    temperature: float = 1.0,
    top_k: int | None = 40,
    metric: str | metrics.Metric = "number",
    threshold: float = 1.0,
    max_tokens: int = 32,
    seed: int = 0,
    trainer: Trainer = fine_tune,
    progress: bool | Progress = True,
) -> Learned:
    """Teach `model` one `tool`. The column `call` of `seeds` holds its input; `examples` need only targets.

    Round 0 is the model prompted with four seeds, and round 1 is trained on them all. Each later round adds
    those of the last model's `samples` for each example whose output scores `threshold` or more.
    """
    checked_prompt(model, PROMPT, None)
    check_trainer(trainer, model)
    check_count("rounds", rounds)
    check_count("max_tokens", max_tokens)
    check_sampling(samples, temperature)
    check_count("top_k", 1 if top_k is None else top_k)
    check_number("threshold", threshold)
    if len(tools := as_tools(tool)) != 1:
        raise SetupError(f"TALM learns one tool, and {len(tools)} were given. For several, use toolformer.")
    rows, judge = checked_rows(examples, "examples", metric)
    known = {(one["input"], one["gold_call"]): one for one in _seeded(tools[0], seeds, call)}
    solver = ToolCaller(model, PROMPT, None, tools[0], max_tokens)
    prompted = replace(solver, demos=pd.DataFrame(list(known.values())[:SHOTS]))

    with learning(prompted, progress) as learned:
        train(learned, trainer, [*map(_record, known.values())], solver)
        for number in range(1, rounds):
            play = partial(sample_answers, learned.solver, n=samples, temperature=temperature, top_k=top_k)
            drawn, tried = each(partial(play, seed=seed + number), rows, progress), []
            for row, played in ((row, one) for row, ones in zip(rows, drawn, strict=True) for one in ones):
                step = played.steps[0] if played.steps else Step()
                sequence, verdict = _sequence(row, step, played.value), outcome(played, row, judge, threshold)
                if step.status != "ok":
                    verdict = "with a tool error"
                elif verdict == KEPT and (sequence["input"], step.action) in known:
                    verdict = "already known"
                elif verdict == KEPT:
                    known[sequence["input"], step.action] = sequence
                shown = {"call": step.action, "result": step.observation, "output": sequence["target"]}
                tried.append({"input": row["input"], "target": row["target"], **shown, "outcome": verdict})
            if not yielded(learned, tried, ADVICE):
                break
            train(learned, trainer, [*map(_record, known.values())], solver)
    return learned


def _sequence(row: Row, step: Step, output: object) -> Row:
    parts = {
        "input": row["input"],
        "gold_call": step.action,
        "gold_result": step.observation,
        "target": output,
    }
    return {name: escaped(text) for name, text in parts.items()}


def _seeded(tool: Tool, seeds: pd.DataFrame, call: str) -> list[Row]:
    """The seeds as sequences. Their results come from the tool too."""
    require_columns(seeds, "seeds", "input", "target")
    if call not in seeds or seeds.empty:
        raise SetupError(
            f"The seeds need rows, with the tool's input in column {call!r}. They have {len(seeds)} rows of: "
            f'{", ".join(map(str, seeds.columns))}. Name that column with call="…".'
        )
    sequences = []
    for row in rows_of(seeds):
        if (step := result_of(tool, escaped(row[call]))).status != "ok":
            raise SetupError(
                f"A seed's call fails: {step.action:.80} gives {step.observation:.200} Correct it."
            )
        sequences.append(_sequence(row, replace(step, action=row[call]), row["target"]))
    return sequences


def _record(sequence: Row) -> Record:
    called = _called(Step(action=sequence["gold_call"], observation=sequence["gold_result"]))
    given = (len(f" {sequence['gold_call']}{RESULT}"), len(called))
    return Record(cast(str, PROMPT.render(sequence)), f"{called} {sequence['target']}\n", (given,))
