"""Past Toolformer's second limit: a person looks at a tool's results, and picks one or asks again."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.models import scope
from workbench.models.rehearsing import rehearsing
from workbench.tools.base import Tool
from workbench.training.tool_use.inline import as_tools

Chooser = Callable[[str, Sequence[str]], int | str | None]
"""Given a call and its results: the position of the one to use, another input to try, or None for none."""

NONE_FITS = "No result fits."
CHOSEN = "A person chose among a tool's results."

_asking = threading.Lock()


def ask(call: str, results: Sequence[str]) -> int | str | None:
    """A chooser that prints the results and reads the keyboard."""
    numbers = {str(position + 1): position for position in range(len(results))}
    listed = [f"{number}. {results[position]}" for number, position in numbers.items()]
    question = "\n".join([call, *listed, "Type a number, another query, or nothing if none fits: "])
    with scope.holding(_asking):  # items run on threads, and a person answers one at a time
        try:
            typed = input(question).strip()
        except (EOFError, NotImplementedError):
            raise SetupError("Nobody can type here. Use widgets.ChoicePanel, or pass choose=.") from None
    return numbers.get(typed, typed or None)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Offered(Tool):
    choose: Chooser

    def run(self, text: str = "") -> Step:
        if rehearsing():
            return super().run(text)
        while True:
            step = super().run(text)
            results = [line for line in step.observation.splitlines() if line.strip()]
            if not isinstance(choice := self.choose(step.action, results), str):
                break
            text = choice
        if choice is not None and choice not in range(len(results)):
            raise SetupError(
                f"The chooser gave {choice!r:.40} for {len(results)} results. "
                "Make it return a position from 0, another input, or None."
            )
        scope.note(CHOSEN)
        return replace(step, observation=NONE_FITS if choice is None else results[choice])


def with_choice(tool: Callable[..., Any], choose: Chooser = ask) -> Tool:
    """`tool`, with a person between it and the model. Each line that it gives is one result.

    So `tools.search(retriever, k=3)` offers three passages, and the model reads only the one that is chosen.
    `choose(call, results)` returns a position from 0, another input to try, or None if none fits.
    """
    [made] = as_tools([tool])
    if not callable(choose):
        raise SetupError(f"choose={choose!r:.60} is not a function. Pass one that takes (call, results).")
    return Offered(made.name, made.description, made.parameters, made.function, made.timeout, choose=choose)
