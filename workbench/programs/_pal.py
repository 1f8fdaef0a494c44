"""PAL (Gao et al. 2022): the model turns a problem into a function, and what that returns is the answer."""

from dataclasses import dataclass

import pandas as pd

from workbench.demos import Demos
from workbench.items import Item
from workbench.models import scope
from workbench.models.base import Model
from workbench.programs.writing import PLAIN_PYTHON, Programmer
from workbench.prompts import Prompt
from workbench.solvers.base import Answer, checked_prompt

PROMPT = Prompt(
    "Question: {input}\n{target}",
    f"Answer each question with a Python function, solution(), that returns the answer. {PLAIN_PYTHON}",
)
PROBLEMS = {
    "A baker made 48 rolls. She sold 29 and then baked 12 more. How many rolls does she have now?": (
        "rolls_made = 48\nrolls_sold = 29\nrolls_baked_later = 12\n"
        "rolls_now = rolls_made - rolls_sold + rolls_baked_later"
    ),
    "Omar packs 6 pens in each box. He has 54 pens and 20 pencils. How many boxes of pens can he pack?": (
        "pens = 54\npens_per_box = 6\nboxes = pens / pens_per_box"
    ),
    "Ines had some stamps. She gave 14 to a friend and has 31 left. How many did she have at first?": (
        "stamps_given = 14\nstamps_left = 31\nstamps_at_first = stamps_left + stamps_given"
    ),
    "A ticket costs $7 and a drink costs $3. How much more do 5 tickets cost than 4 drinks?": (
        "cost_of_tickets = 5 * 7\ncost_of_drinks = 4 * 3\ndifference = cost_of_tickets - cost_of_drinks"
    ),
}
"""Questions, with the lines that solve them. The last line assigns the answer."""
BROKEN = "A program ended in an error."


def _function(lines: str) -> str:
    *_, last = steps = lines.split("\n")
    return "\n    ".join(["def solution():", *steps, f"return {last.partition(' =')[0]}"])


DEMOS = pd.DataFrame({"input": list(PROBLEMS), "program": list(map(_function, PROBLEMS.values()))})


@dataclass(frozen=True, eq=False)
class ProgramAided(Programmer):
    def _solve(self, item: Item) -> Answer:
        result = self._run(self._write(self.prompt, *self._first(item)))
        if result.status == "unparsed" and result.steps[-1].status == "error":
            scope.note(BROKEN)
        return result


def pal(
    model: Model,
    demos: Demos = DEMOS,
    *,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = 256,
    timeout: float = 10,
) -> ProgramAided:
    """A solver whose value is what the model's program returns. `demos` have a `program` column.

    The program is the answer's `rationale`. To vote among several, use `reasoning.self_consistency`.
    """
    return ProgramAided(model, checked_prompt(model, prompt, demos), demos, max_tokens, timeout)
