"""Verification by tests: sample programs, and keep one that passes.

An item's `tests` choose the program. Its `gold_tests`, which no solver sees, grade it.
"""

import ast
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from textwrap import dedent
from typing import Any

import pandas as pd

from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, cell_text
from workbench.models import scope
from workbench.models.base import Model
from workbench.programs.source import parsed
from workbench.programs.writing import PLAIN_PYTHON, Programmer, console, failure
from workbench.prompts import Prompt
from workbench.solvers.base import Answer, checked_prompt
from workbench.solvers.sampling import check_sampling
from workbench.tools.arguments import UNREADABLE
from workbench.tools.sandbox import Execution, run_python

PROMPT = Prompt("Write this function:\n{input}\n{target}", f"Reply with code alone. {PLAIN_PYTHON}")
_STUB = 'def count_long(words: list[str], size: int) -> int:\n    """Count the words of over size letters."""'
DEMOS = pd.DataFrame(
    {"input": [_STUB], "program": [f"{_STUB}\n    return sum(len(w) > size for w in words)"]}
)

TIMEOUT = 5.0
AFTER_THE_FUNCTION = ("\nprint(", "\nassert ", "\nif __name__", "\n# Test", "\n# Example")
PASSED = "It passed the tests."
ENDED_EARLY = "The program ended before its tests."
NONE_PASSED = "No program passed the tests."


@dataclass(frozen=True, eq=False)
class FunctionWriter(Programmer):
    def _begun(self, item: Item) -> str:
        """An input that is code, up to a function's docstring, is continued. Words are only read."""
        stub = cell_text(item.get("input")).strip()
        tree = parsed(stub)
        last = tree.body[-1] if tree and tree.body else None
        unfinished = isinstance(last, ast.FunctionDef) and isinstance(last.body[-1], ast.Expr)
        return stub if unfinished else ""

    def _solve(self, item: Item) -> Answer:
        return self._write(self.prompt, *self._first(item), AFTER_THE_FUNCTION)


@dataclass(frozen=True, eq=False)
class VerifiedWriter(FunctionWriter):
    n: int
    temperature: float
    seed: int

    def _solve(self, item: Item) -> Answer:
        tests, steps = _tests(item, "tests"), tuple[Step, ...]()
        # Inside another sample, these must not repeat their siblings' draws.
        start = outer.index * self.n if (outer := scope.current().sample) else 0
        for index in range(start, start + self.n):
            with scope.changed(sample=scope.Sample(index, self.temperature, self.seed)):
                written = super()._solve(item)
            if written.status != "ok":
                steps += written.steps
            elif (ran := _run_tests(written.value, tests, self.timeout)).error is not None:
                steps += (failure(written.value, ran),)
            else:
                return replace(written, steps=(*steps, Step("", written.value, console(ran, PASSED))))
        scope.note(NONE_PASSED)
        return Answer(status="unparsed", steps=steps)


def _tests(row: Item, column: str) -> str:
    """The cell as a program that runs its assertions. One that would run none could pass any code."""
    tests = _source(row.get(column))
    if tree := parsed(tests):
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        uncalled = [one for one in tree.body if isinstance(one, ast.FunctionDef) and one.name not in used]
        called = [one for one in uncalled if one.name.startswith("test") and not one.args.args]
        run = [*(one for one in tree.body if one not in uncalled), *called]
        if any(isinstance(node, ast.Assert | ast.Raise) for one in run for node in ast.walk(one)):
            return "\n".join([tests, *(f"{one.name}()" for one in called)])
    fault = "without an assert that runs" if tree else "not Python"
    problem = f"{fault}: {tests!r:.60}" if tests else "missing"
    raise SetupError(
        f"An item's {column} are {problem}. "
        f'Put lines such as "assert add(1, 2) == 3" in a column called {column}.'
    )


def _source(cell: Any) -> str:
    """Lines of code, from a text or from a list of them, which a file holds as Python or JSON."""
    with suppress(*UNREADABLE):
        cell = ast.literal_eval(cell) if isinstance(cell, str) and cell.lstrip().startswith("[") else cell
    parts = cell if pd.api.types.is_list_like(cell) else [cell]
    return "\n".join(dedent(cell_text(part)).strip() for part in parts)


def _run_tests(code: str, tests: str, timeout: float) -> Execution:
    """The last line shows that the tests were reached: Monty lets a stray `return` end a program."""
    ran = run_python(f"{code}\n\n{tests}\n{PASSED!r}", timeout)
    return ran if ran.error or ran.value == PASSED else replace(ran, error=ENDED_EARLY)


def passes_gold_tests(answer: Answer, row: Item) -> float:
    """A metric: whether the answer's code passes the row's `gold_tests`.

    Code that the sandbox does not support is counted apart, as `unparsed`.
    """
    tests = _tests(row, "gold_tests")
    if _source(row["gold_tests"]) == _source(row.get("tests")):
        raise SetupError(
            "An item's tests and gold_tests are the same. Tests that choose must not also grade."
        )
    ran = _run_tests(str(answer.value), tests, TIMEOUT)
    return math.nan if ran.unsupported else float(ran.error is None)


def write_function(
    model: Model, demos: Demos = DEMOS, *, prompt: Prompt | str = PROMPT, max_tokens: int = 256
) -> FunctionWriter:
    """A solver whose value is one program, untested: the baseline of `sample_and_test`."""
    return FunctionWriter(model, checked_prompt(model, prompt, demos), demos, max_tokens, TIMEOUT)


def sample_and_test(
    model: Model,
    n: int = 5,
    demos: Demos = DEMOS,
    *,
    temperature: float = 0.7,
    seed: int = 0,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = 256,
    timeout: float = TIMEOUT,
) -> VerifiedWriter:
    """A solver whose value is the first of `n` sampled programs to pass the item's `tests`, or None."""
    check_sampling(n, temperature)
    prompt = checked_prompt(model, prompt, demos)
    return VerifiedWriter(model, prompt, demos, max_tokens, timeout, n, temperature, seed)
