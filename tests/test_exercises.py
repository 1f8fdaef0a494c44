"""Every exercise against its solution, and against the likely mistakes in `wrong_answers/lesson_NN.py`."""

import inspect
import re
import runpy
from pathlib import Path

import nbformat
import pytest

import workbench as wb

LESSONS = {path.name[:2]: path for path in sorted(wb.paths.lessons().glob("[0-9][0-9]_*.ipynb"))}
WRONG = {path.stem[-2:]: path for path in sorted(Path(__file__).parent.glob("wrong_answers/lesson_*.py"))}


def exercise(number):
    """The code as it is set, the cell that checks it, and the folded solution."""
    cells = [cell.source for cell in nbformat.read(LESSONS[number], as_version=4).cells]
    [at] = [at for at, source in enumerate(cells) if source.startswith("wb.lessons.check(")]
    [solution] = re.findall(r"```python\n(.*?)```", cells[at + 1], re.DOTALL)
    return cells[at - 1], cells[at], solution


def verdict(number, code="", attempt=None):
    stub, checking, _ = exercise(number)
    exec(f"{stub}\n{code}", names := {"wb": wb})
    if attempt:
        names[re.match(r"wb\.lessons\.check\(\s*(\w+)", checking)[1]] = attempt
    return eval(checking, names)


def mistakes(number):
    names = runpy.run_path(str(WRONG[number]), run_name="wrong")
    functions = (each for each in names.values() if inspect.isfunction(each) and each.__module__ == "wrong")
    return [function for function in functions if not function.__name__.startswith("_")]


@pytest.mark.parametrize("number", LESSONS)
def test_an_exercise_fails_as_it_is_set(number):
    assert not verdict(number).passed


@pytest.mark.parametrize("number", LESSONS)
def test_an_exercise_passes_with_its_solution(number):
    assert verdict(number, exercise(number)[2]).passed


@pytest.mark.parametrize("number", LESSONS)
def test_an_exercise_has_three_likely_mistakes(number):
    assert len(mistakes(number)) >= 3


@pytest.mark.parametrize(
    ("number", "mistake"),
    [pytest.param(n, each, id=f"{n}-{each.__name__}") for n in WRONG for each in mistakes(n)],
)
def test_a_likely_mistake_fails_on_its_merits(number, mistake):
    said = verdict(number, attempt=mistake)
    assert not said.passed
    assert not re.search(r"NameError|positional argument", said.message)
