import sys
import threading
from datetime import date
from functools import partial
from typing import Literal

import pytest
from scripted import Scripted

import workbench as wb
from workbench import retrieval, tools
from workbench.models import scope
from workbench.models.calls import Completion
from workbench.tools import calculator, tool


def book(city: str, nights: int, late: bool = False):
    """Book a room
    for some nights.

    This part is for programmers.
    """
    return city, nights, late


def find(query: str, k: int = 3):
    """Find something."""
    return query, k


def test_a_function_describes_itself():
    made = tool(book)
    assert (made.name, made.description) == ("book", "Book a room for some nights.")
    assert list(made.parameters) == ["city", "nights", "late"] and made.parameters["nights"].annotation is int
    assert made.usage == "book(city: str, nights: int, late: bool = False)"
    edited = tool(made, description="<b>Rooms")
    assert edited("Bree, 1") == made("Bree, 1") and "&lt;b&gt;Rooms" in edited._repr_html_()
    assert tool(partial(find, k=1))("eels") == "('eels', 1)"


@pytest.mark.parametrize(
    ("function", "text", "arguments"),
    [
        (book, "New York, 2", ("New York", 2, False)),
        (book, "Bree, 2, yes", ("Bree", 2, True)),
        (book, "'Paris, Texas', nights=2", ("Paris, Texas", 2, False)),
        (book, '{"nights": "2", "city": 7}', ("7", 2, False)),
        (find, "Paris, Texas", ("Paris, Texas", 3)),
        (find, "1, 2", ("1, 2", 3)),
        (find, "007", ("007", 3)),
        (find, "x=1", ("x=1", 3)),
        (find, '{"ok": 1}', ('{"ok": 1}', 3)),
        (find, '"eels"', ("eels", 3)),
        (find, "query='eels', k=1", ("eels", 1)),
    ],
)
def test_text_becomes_typed_arguments(function, text, arguments):
    assert tool(function)(text) == str(arguments)


def test_lists_dates_and_choices():
    def total(numbers: list[float], /):
        """Add."""
        return sum(numbers)

    def show(day: date, part: Literal["year", "month"]):
        """Read a date."""
        return getattr(day, part)

    assert [tool(total)(text) for text in ("[1, 2]", "1, 2", "3")] == ["3.0"] * 3
    assert tool(show)("2024-02-29, month") == "2"
    assert "'year' or 'month'" in tool(show)("2024-02-29, __class__")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Bree", "nights is missing"),
        ("Bree, two", "valid integer"),
        ("city='a', days=2", "no parameter 'days'"),
    ],
)
def test_bad_arguments_tell_the_model_the_form(text, said):
    step = tool(book).run(text)
    assert step.status == "error" and said in step.observation and "book(city: str" in step.observation


def made_of(action, **options):
    return tool(action, name="act", description="Act.", **options)


def test_errors_exits_and_floods_become_observations():
    assert made_of(lambda: 1 / 0)() == "Error: ZeroDivisionError: division by zero"
    assert made_of(lambda: sys.exit(2)).run().status == "error"
    assert made_of(lambda: "Error: only a word").run().status == "ok"
    assert made_of(lambda: "x" * 10**6)().endswith("(990,000 more characters)")
    assert [made_of(lambda value=value: value)() for value in (0, False, None)] == ["0", "False", ""]


def test_a_tool_that_times_out_can_make_no_more_calls():
    release, ended, model = threading.Event(), threading.Event(), Scripted("x")

    def slow():
        try:
            release.wait(60)
            model.generate("late")
        finally:
            ended.set()

    step = made_of(slow, timeout=0.05).run()
    release.set()
    assert step.status == "error" and "time limit of 0.05 s" in step.observation
    assert ended.wait(60) and not model.asked


def test_stop_a_budget_and_a_bad_setup_pass_through():
    stop, release = threading.Event(), threading.Event()
    with pytest.raises(wb.Stopped), wb.job(stop):
        made_of(lambda: stop.set() or release.wait(60))()
    release.set()
    ask = tools.question_answering(Scripted("x"))
    with pytest.raises(wb.BudgetSpent), wb.budget(calls=1):
        ask("One?"), ask("Two?")
    with pytest.raises(wb.SetupError, match="inptu"):
        tools.question_answering(Scripted("x"), prompt="{inptu}")("Why?")


def test_what_cannot_be_a_tool_is_refused():
    def bare(text: str): ...

    def opaque(lock: threading.Event):
        """Wait."""

    for function, said in [(bare, "docstring"), (lambda: 1, "name="), (opaque, "cannot write"), (3, "def")]:
        with pytest.raises(wb.SetupError, match=said):
            tool(function)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("3 * (4 + 5)", "27"),
        ("10 / 4", "2.5"),
        ("-2^10", "-1024"),
        ("1,250 × 2", "2500"),
        ("max(1,250)", "250"),
        ("round(sqrt(2), 2)", "1.41"),
        ("2**64", "18446744073709551616"),
        ("round(5, -10**9)", "0"),
    ],
)
def test_the_calculator(text, result):
    assert calculator(text) == result


@pytest.mark.parametrize(
    "text",
    [
        *("", "2 +", "two", "1 / 0", "7**7**11", "9.9**999", "1e999", "(-8)**0.5", "'a' * 9", "[0] * 9"),
        *("True + 1", "open('x')", "(1).real", "1 << 10**9", "-" * 499 + "x", "1+" * 999 + "1"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_expression_gives_an_error_text(text):
    assert calculator(text).startswith("Error: ") and calculator.run(text).status == "error"


def test_the_calendar_and_search():
    assert tools.calendar(date(2020, 1, 5))("anything") == "Today is Sunday, January 5, 2020."
    assert tools.calendar()().startswith("Today is")
    with pytest.raises(wb.SetupError, match="not a date"):
        tools.calendar("Monday")
    search = tools.search(retrieval.bm25([retrieval.Passage("Eels swim far.", title="Eels")]))
    assert search("eels") == "Eels: Eels swim far." and "Nothing was found" in search("zebras")


def test_tools_over_a_model_log_their_calls_and_are_never_sampled():
    model = Scripted(lambda text, sampling: f"T={sampling.temperature}")
    with scope.trace() as log, scope.changed(sample=scope.Sample(1, 0.7, 0)):
        assert tools.question_answering(model)("Why?") == tools.translation(model, "Welsh")("{a}") == "T=0.0"
    assert "into Welsh" in log.calls[1].prompt_text and "Text: {a}" in log.calls[1].prompt_text
    assert "truncated" in tools.translation(Scripted(Completion("The", "length")))("Le train")


def test_the_python_tool():
    assert tools.python("print('a')\n1 + 1") == "a\n2"
    statuses = [tools.python.run(code).status for code in ("x = 1", "1 / 0", "import heapq")]
    assert statuses == ["ok", "error", "unsupported"]
