"""Toolformer's five tools (Schick et al. 2023), and Python."""

from collections.abc import Callable
from datetime import date
from functools import partial

import pandas as pd

from workbench._arguments import check_count
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.models import scope
from workbench.models.base import Model
from workbench.prompts import Prompt
from workbench.retrieval import _open_book
from workbench.retrieval.passages import Retriever
from workbench.solvers import Answer, answer
from workbench.solvers.turns import REPLY_TOKENS
from workbench.tools.arithmetic import calculate
from workbench.tools.base import Tool, ToolError, tool
from workbench.tools.sandbox import run_python

TRANSLATE = Prompt("Text: {input}\nTranslation: {target}", "Translate each text into {language}.")
INTO_ENGLISH = pd.DataFrame(
    [
        ("Le train part à midi.", "The train leaves at noon."),
        ("una casa pequeña", "a small house"),
        ("Wo ist mein Schlüssel?", "Where is my key?"),
    ],
    columns=["input", "target"],
)


_harmless = partial(tool, harmless=True)


def _python(code: str) -> str:
    """Run Python code, and give what it prints and the value of its last line."""
    ran = run_python(code)
    if ran.error is not None:
        raise ToolError(ran.error, ran.unsupported)
    return str(ran) or "The code ran and gave nothing. Print the result, or end with it."


calculator = _harmless(calculate, name="calculator")
python = _harmless(_python, name="python", timeout=None)


def calendar(today: date | str | None = None) -> Tool:
    """A tool that gives the date. Fix `today` for prompts that are the same on every day.

    >>> calendar("2024-02-29")()
    'Today is Thursday, February 29, 2024.'
    """
    try:
        fixed = today if today is None or isinstance(today, date) else date.fromisoformat(today)
    except (TypeError, ValueError):
        raise SetupError(f'today={today!r:.40} is not a date. Write it as "2024-02-29".') from None

    def calendar() -> str:
        """Give today's date. It takes no input."""
        day = fixed or date.today()
        return f"Today is {day:%A, %B} {day.day}, {day.year}."

    return _harmless(calendar)


def search(retriever: Retriever, k: int = 1) -> Tool:
    """A tool that gives the best `k` passages for a query."""
    check_count("k", k)
    if not callable(retriever):
        raise SetupError(f"{retriever!r:.60} is not a retriever. Make one with retrieval.bm25(corpus).")

    def search(query: str) -> str:
        """Search the documents for some words, and give the passages that match best."""
        return _open_book.joined(retriever(query, k)) or "Nothing was found. Try other words."

    return _harmless(search, timeout=None)


def question_answering(
    model: Model, *, prompt: Prompt | str = _open_book.CLOSED, max_tokens: int = REPLY_TOKENS
) -> Tool:
    """A tool that has `model` answer from memory."""
    solver = _open_book.closed_book(model, prompt=prompt, max_tokens=max_tokens)

    def question_answering(question: str) -> str:
        """Answer a short question of fact."""
        return _asked(solver, question)

    return _harmless(question_answering, timeout=None)


def translation(
    model: Model,
    language: str = "English",
    demos: Demos = None,
    *,
    prompt: Prompt | str = TRANSLATE,
    max_tokens: int = REPLY_TOKENS,
) -> Tool:
    """A tool that has `model` translate into `language`. Only English comes with demonstrations."""
    shown = INTO_ENGLISH if demos is None and language == "English" else demos
    solver = answer(model, prompt, shown, max_tokens=max_tokens)

    def translation(text: str) -> str:
        return _asked(lambda text: solver({"input": text, "language": language}), text)

    return _harmless(translation, description=f"Translate a text into {language}.", timeout=None)


def _asked(solver: Callable[[str], Answer], text: str) -> str:
    with scope.changed(sample=None, on_text=None):  # a tool's reply is no part of its caller's sample
        said = solver(text)
    if said.status != "ok":
        raise ToolError(f"The model gave no answer: its reply was {said.status}.")
    return str(said.value)
