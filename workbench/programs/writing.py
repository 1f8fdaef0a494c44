"""What the methods share: having a program written, and running it for an answer."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from workbench._arguments import check_positive
from workbench.demos import demonstrations
from workbench.errors import SetupError
from workbench.evidence import Step
from workbench.items import Item, Row, cell_text
from workbench.models import scope
from workbench.programs.source import CLOSING, OPENING, extract_code, fenced, next_line, with_result
from workbench.prompts import Prompt, Request
from workbench.solvers.base import Answer, Prompted
from workbench.tools.base import shortened
from workbench.tools.sandbox import Execution, run_python

PLAIN_PYTHON = "Use plain Python, without numpy, sympy, fractions, heapq, yield, del or input()."
"""The gaps in the sandbox that programs most often fall into."""

UNSUPPORTED = "A program used Python that the sandbox does not support, so it may not have been wrong."
EMPTY = "The reply holds no code."
CUT_OFF = "The program was cut off at the token limit. Write a shorter one."
NO_RESULT = "The program gave no result. End it with the value that answers the question."
LONGEST_RESULT = 1_000


@dataclass(frozen=True, eq=False)
class Programmer(Prompted):
    """A solver whose model writes code. In its template, `{target}` is a demonstration's `program`."""

    max_tokens: int
    timeout: float

    def __post_init__(self) -> None:
        check_positive("timeout", self.timeout)

    def _request(self, item: Item) -> Request:
        fields, demos = self._first(item)
        return self._fit(self.prompt, fields, demos, self._begun(fields))

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        fields, demos = self._first(item)
        return fields, _with_programs(demos)

    def _first(self, item: Item) -> tuple[Item, list[Row]]:
        """The fields and the demonstrations of the first call."""
        return item, demonstrations(self.demos, item)

    def _begun(self, item: Item) -> str:
        """The start of the program, which is written for the model."""
        return ""

    def _fit(self, prompt: Prompt, item: Item, demos: Sequence[Row], begun: str) -> Request:
        prefill = f"{OPENING}\n{begun}".rstrip() + next_line(begun)
        room = self.max_tokens + len(prefill) // 2
        request = prompt.fit(self.model, item, _with_programs(demos), prompt.form(self.model), room)
        return request.continued(prefill, prompt.gap)

    def _write(
        self,
        prompt: Prompt,
        item: Item,
        demos: Sequence[Row],
        stop: Sequence[str] = (),
        begun: str = "",
        **sampling: Any,
    ) -> Answer:
        """An answer whose value is code, which has not been run. `begun` replaces the usual start."""
        begun = begun or self._begun(item)
        text, _ = self._fit(prompt, item, demos, begun)
        stops = (CLOSING, *stop, *prompt.stops("chat"))  # a blank line is part of a program
        [reply] = self.model.generate(text, self.max_tokens, stop=stops, **sampling)
        code = extract_code(reply.text, begun) if reply.finish_reason != "refusal" else ""
        if reply.finish_reason == "length":
            return Answer(None, "truncated", code, steps=(Step("", code, CUT_OFF, "error"),))
        if code == begun:
            return Answer(None, "unparsed", steps=(Step("", "", EMPTY, "error"),))
        return Answer(code, rationale=code)

    def _run(self, written: Answer) -> Answer:
        return execute(written.value, self.timeout) if written.status == "ok" else written


def _with_programs(demos: Sequence[Row]) -> list[Row]:
    return [row | {"target": fenced(program_of(row))} for row in demos]


def program_of(demo: Row) -> str:
    if not (program := cell_text(demo.get("program")).strip()):
        raise SetupError("A demonstration has no program. Put its code in a column called program.")
    return program


def execute(code: str, timeout: float) -> Answer:
    """The result of `code`, or else what it printed. The answer has the code as its rationale.

    Its one step shows what a console would: anything printed, and then the result or the error.

    >>> execute("print('Adding.')\\ntotal = 2 + 3", timeout=5).steps[0].observation
    'Adding.\\n5'
    """
    ran = run_python(with_result(code), timeout)
    if ran.error is not None:
        return Answer(None, "unparsed", code, steps=(failure(code, ran),))
    if ran.value is None and not ran.stdout.strip():
        return Answer(None, "unparsed", code, steps=(Step("", code, NO_RESULT, "error"),))
    value = _plain(_read(ran.stdout.strip()) if ran.value is None else ran.value)
    result = shortened(str(value), LONGEST_RESULT)
    is_all = ran.value is None or ran.stdout.strip() == str(ran.value)
    return Answer(value, "ok", code, steps=(Step("", code, result if is_all else console(ran, result)),))


def console(ran: Execution, ending: str) -> str:
    """What was printed, and then `ending`, for which a long print always leaves room."""
    return "\n".join(filter(None, [shortened(ran.stdout.rstrip(), LONGEST_RESULT), ending]))


def failure(code: str, ran: Execution) -> Step:
    """The step of a program that ended in an error. A note lets a run count the unsupported ones."""
    if ran.unsupported:
        scope.note(UNSUPPORTED)
    return Step("", code, console(ran, str(ran.error)), "unsupported" if ran.unsupported else "error")


def _read(printed: str) -> Any:
    with suppress(ValueError, RecursionError):
        if type(number := json.loads(printed)) in (int, float):
            return number
    return printed


def _plain(value: Any) -> Any:
    """A number that can vote and be scored: without rounding noise, and as text if no float holds it.

    >>> _plain(0.1 + 0.2), _plain(Decimal("1.50")), _plain(False)
    (0.3, 1.5, False)
    """
    if isinstance(value, Decimal) and value.is_finite():
        value = float(value)
    if isinstance(value, float) and not value.is_integer():
        return float(f"{value:.14g}")
    return str(value) if isinstance(value, int) and value.bit_length() > 1_000 else value
