"""Program of Thought (Chen et al. 2022), with the repairs and signatures of DSPy (Khattab et al. 2023).

DSPy has the model reason in words before each reply. Here a program's names and comments carry the reasoning.
"""

import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from workbench._arguments import check_count
from workbench.demos import Demos, demonstrations
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text
from workbench.models import scope
from workbench.models.base import Model
from workbench.programs._pal import PROBLEMS
from workbench.programs.signatures import Signature
from workbench.programs.source import fenced
from workbench.programs.writing import NO_RESULT, PLAIN_PYTHON, Programmer, execute, program_of
from workbench.prompts import Prompt, continued
from workbench.solvers.base import Answer, checked_prompt
from workbench.tools import sandbox, subset

GENERATE = Prompt(
    "{inputs}\n{target}",
    f"Write Python that works out the {{outputs}}. Its last line is the result. {PLAIN_PYTHON}{{fields}}",
)
REGENERATE = Prompt(
    "{inputs}\nThis program failed:\n{previous_code}\nError: {error}\nWrite it correctly.\n{target}",
    f"Correct each program, so that its last line gives the {{outputs}}. {PLAIN_PYTHON}{{fields}}",
)
ANSWER = Prompt(
    "{inputs}\n{final_generated_code}\nOutput: {code_output}\n{target}",
    "Each program was run. Use its output to give the {outputs}, as briefly as you can. "
    "Copy a number exactly.{fields}",
)

DEMOS = pd.DataFrame(
    {"input": list(PROBLEMS), "program": list(PROBLEMS.values()), "target": [38, 36, 231, 8]}
)
DO_WITHOUT = "# {module} is not here, so I use built-in functions and a loop."
REPAIRS = pd.DataFrame(
    [
        (
            "A crate holds 8 melons. How many melons are in 7 crates?",
            "melons_per_crate = 8\nmelons = crates * melons_per_crate",
            "NameError: name 'crates' is not defined\nLine 2: melons = crates * melons_per_crate",
            "crates = 7\nmelons_per_crate = 8\nmelons = crates * melons_per_crate",
        ),
        (
            "What is the mean of 4, 9 and 11?",
            "import numpy as np\nmean = np.mean([4, 9, 11])",
            "ModuleNotFoundError: No module named 'numpy'\nLine 1: import numpy as np\n"
            f"{sandbox.UNSUPPORTED} {subset.NO_IMPORT}",
            DO_WITHOUT.format(module="numpy") + "\nnumbers = [4, 9, 11]\nmean = sum(numbers) / len(numbers)",
        ),
        (
            "A rope of 30 m is cut into 5 equal parts. How long is each?",
            "def part(length, parts):\n    return length / parts",
            NO_RESULT,
            "length = 30\nparts = 5\npart = length / parts",
        ),
    ],
    columns=["input", "previous_code", "error", "program"],
)

ANSWER_TOKENS = 64
_BARE_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*")
PERSISTED = "Every program ended in an error, so there is no answer. The attempts are in its steps."


@dataclass(frozen=True, eq=False)
class ProgramOfThought(Programmer):
    """`prompt` is that of the generate mode."""

    signature: Signature
    regenerate: Prompt
    answer: Prompt
    repairs: Demos
    max_iters: int

    def _solve(self, item: Item) -> Answer:
        result = self.work_out(item)
        if result.steps[-1].status != "ok":
            warnings.warn(PERSISTED, stacklevel=4)
        return result

    def work_out(self, item: Item) -> Answer:
        """The answer, with no warning."""
        tried = self._run(self._write(self.prompt, *self._first(item)))
        steps = tried.steps
        while tried.status != "ok" and len(steps) < self.max_iters:
            tried = self._run(self._repair(item, steps))
            steps += tried.steps
        if tried.status != "ok":
            scope.note(PERSISTED)
            return replace(tried, steps=steps)
        worded = self._word(item, steps[-1])
        return replace(
            worded, value=_exact(worded.value, tried.value), rationale=tried.rationale, steps=steps
        )

    def _first(self, item: Item) -> tuple[Item, list[Row]]:
        self.signature.require(item)
        return self._laid_out(item), list(map(self._laid_out, self._rows(self.demos, item)))

    def _repair(self, item: Item, steps: tuple[Step, ...]) -> Answer:
        failed = {**item, "previous_code": steps[-1].action, "error": steps[-1].observation}
        fields, *demos = (
            self._laid_out(row) | {"previous_code": fenced(cell_text(row.get("previous_code")))}
            for row in (failed, *self._rows(self.repairs, item))
        )
        # A prompt that was sent before would only get the same program back.
        sampling = {"temperature": 0.7, "seed": len(steps)} if steps[-1] in steps[:-1] else {}
        return self._write(self.regenerate, fields, demos, (), _doing_without(steps), **sampling)

    def _word(self, item: Item, ran: Step) -> Answer:
        """The answer mode. Its demonstrations are those that state every output."""
        signature, demos = self.signature, []
        for row in self._rows(self.demos, item):
            known = {signature.outputs[0]: row.get("target")} | row
            outputs = {name: cell_text(known.get(name)) for name in signature.outputs}
            if all(outputs.values()) and (shown := _step_of(program_of(row), self.timeout)).status == "ok":
                demos.append(self._after(row, shown) | {"target": signature.lines(outputs)})
        form, room = self.answer.form(self.model), ANSWER_TOKENS * len(signature.outputs)
        text, _ = self.answer.fit(self.model, self._after(item, ran), demos, form, room)
        prefix, stop = signature.prefixes[signature.outputs[0]], "\n\n" if signature.outputs[1:] else "\n"
        with scope.changed(sample=None, on_text=None):  # only the program is left to chance
            [reply] = self.model.generate(continued(text, prefix, self.answer.gap), room, stop=stop)
        if reply.finish_reason == "length":
            return Answer(status="truncated")
        if reply.finish_reason != "stop" or not (said := signature.read(prefix + reply.text)):
            return Answer(status="unparsed")
        return Answer(said if signature.outputs[1:] else said[signature.outputs[0]])

    def _rows(self, demos: Demos, item: Item) -> list[Row]:
        return demonstrations(demos, {"input": item.get("question"), **item})

    def _laid_out(self, row: Item) -> Row:
        """`row`, with the fields that the signature adds to a prompt."""
        signature, given = self.signature, self.signature.given(row)
        outputs = " and ".join(name.replace("_", " ") for name in signature.outputs)
        return {
            **row,
            **given,
            "inputs": signature.lines(given),
            "outputs": outputs,
            "fields": signature.guide,
        }

    def _after(self, row: Item, ran: Step) -> Row:
        return self._laid_out(row) | {
            "final_generated_code": fenced(ran.action),
            "code_output": ran.observation,
        }


def _doing_without(steps: tuple[Step, ...]) -> str:
    """A first line for a repair after a missing module, which a small model would otherwise import again."""
    missing = re.search(r"No module named '(\w+)", "\n".join(step.observation for step in steps))
    return DO_WITHOUT.format(module=missing[1]) if missing else ""


def _exact(said: Any, result: Any) -> Any:
    """A model that retypes a number may round it or lose a digit, so the program's own stands.

    A share that it gives as a percentage is no slip.

    >>> _exact("2.43", 2.4325), _exact("4", 4.0), _exact("23 days", 23), _exact("7", "seven")
    ('2.4325', '4', '23 days', '7')
    >>> _exact("25", 0.25)
    '25'
    """
    if not (type(result) in (int, float) and isinstance(said, str) and _BARE_NUMBER.fullmatch(said)):
        return said
    number = float(said.replace(",", ""))
    is_percentage = 0 < abs(result) < 1 and math.isclose(number, 100 * result, rel_tol=0.02)
    return said if number == result or is_percentage else str(result)


@lru_cache(maxsize=256)
def _step_of(program: str, timeout: float) -> Step:
    with scope.changed(traces=()):  # a demonstration's faults are not the item's
        return execute(program, timeout).steps[0]


def program_of_thought(
    model: Model,
    signature: str = "question -> answer",
    demos: Demos = DEMOS,
    *,
    descriptions: Mapping[str, str] | None = None,
    prefixes: Mapping[str, str] | None = None,
    max_iters: int = 3,
    prompt: Prompt | str = GENERATE,
    regenerate: Prompt | str = REGENERATE,
    answer: Prompt | str = ANSWER,
    repairs: Demos = REPAIRS,
    max_tokens: int = 256,
    timeout: float = 10,
) -> ProgramOfThought:
    """A solver that writes a program, repairs it after an error, and puts its result into words.

    After `max_iters` attempts in all, it warns and its value is None. With several outputs, that is a dict.
    `demos` have a `program` column, and `repairs` also `previous_code` and `error`.
    """
    check_count("max_iters", max_iters)
    return ProgramOfThought(
        model,
        checked_prompt(model, prompt, demos),
        demos,
        max_tokens,
        timeout,
        Signature.parse(signature, descriptions or {}, prefixes or {}),
        checked_prompt(model, regenerate, repairs),
        checked_prompt(model, answer, demos),
        repairs,
        max_iters,
    )
