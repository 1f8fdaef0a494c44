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
    "A baker made 48 rolls on Monday and half as many on Tuesday. She sold 29 of them and gave 5 away. "
    "How many rolls are left?": (
        "monday = 48\n# Half as many as on Monday\ntuesday = monday / 2\nmade = monday + tuesday\n"
        "# Both the sold and the given rolls are gone\ngone = 29 + 5\nrolls_left = made - gone"
    ),
    "Omar has 54 pens and 20 pencils. He packs 6 pens in each box, and sells each box for $4. "
    "How much does he earn?": (
        "pens = 54\n# 6 pens fill one box, and the pencils are not sold\nboxes = pens / 6\n"
        "# Each box brings $4\nearned = boxes * 4"
    ),
    "Ines has 14 more stamps than Leo, who has 3 times as many as Mia. If Mia has 31 stamps, "
    "how many do the three have together?": (
        "mia = 31\n# Leo has 3 times as many as Mia\nleo = 3 * mia\n# Ines has 14 more than Leo\n"
        "ines = leo + 14\ntogether = mia + leo + ines"
    ),
    "A ticket costs $8 and a drink costs $3. Sam buys 5 tickets at 25% off, and 4 drinks. "
    "How much change does he get from $50?": (
        "# 5 tickets at $8 each, less 25%\ntickets = 5 * 8 * (1 - 25 / 100)\n# 4 drinks at $3 each\n"
        "drinks = 4 * 3\nspent = tickets + drinks\nchange = 50 - spent"
    ),
}
"""Questions, with the lines that solve them. The last line assigns the answer.

Each takes several steps, because a small model writes no more lines than it is shown.
"""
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
