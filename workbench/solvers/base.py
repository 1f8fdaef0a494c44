"""An answer, and the one way in which any solver is asked for it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, TypeVar

from workbench import _html
from workbench.conversations import earlier
from workbench.demos import Demos, demonstrations, showing
from workbench.errors import ModelError, Rejected, SetupError
from workbench.evidence import Evidence, Step
from workbench.items import Item, Row, as_item, value_text, with_input
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import SOURCES, Call
from workbench.prompts import Form, Preview, Prompt, Request

Solver = Callable[[Item], Any]
"""A function from one item to an `Answer` or a plain value."""
Status = Literal["ok", "unparsed", "truncated", "abstained", "failed"]

_REASONS = {
    "ok": "",
    "truncated": "the reply hit its token limit",
    "unparsed": "the reply could not be read",
    "abstained": "no label reached the threshold",
}
_OUTAGE = re.compile("Connect|Timeout|Transport|RateLimit|Unavailable|URLError|MemoryError")


@dataclass(frozen=True, repr=False)
class Answer:
    """A solver's result for one item, with every call behind it. Unless `status` is `ok`, `value` is None.

    `probs` maps labels to probabilities, and `method` says what they were read from. Where they are
    calibrated, `raw_probs` holds them as they were before. An answer from documents has `evidence`, and
    one from a program, an agent or tools has `steps`. A failure is `lasting` if asking again would repeat it.
    """

    value: Any = None
    status: Status = "ok"
    rationale: str | None = None
    probs: dict[str, float] | None = None
    method: str | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    raw_probs: dict[str, float] | None = None
    evidence: Evidence | None = None
    steps: tuple[Step, ...] = ()
    lasting: bool = False

    @property
    def tokens(self) -> int:
        return sum(call.tokens for call in self.calls)

    @property
    def recorded(self) -> bool:
        """Whether any reply behind it came from a recording."""
        return any(call.source == "recording" for call in self.calls)

    def __repr__(self) -> str:
        shown = (
            repr(self.value) if self.status == "ok" else ": ".join(filter(None, [self.status, self.error]))
        )
        return f"Answer({shown}, recorded)" if self.recorded else f"Answer({shown})"

    @property
    def facts(self) -> str:
        """How it was reached, and whether its replies are live, cached or recorded."""
        method = [f"by {self.method}"] if self.method else []
        tokens = f"{self.tokens:,} token{'' if self.tokens == 1 else 's'}"
        return " · ".join([*method, tokens, *dict.fromkeys(SOURCES[call.source] for call in self.calls)])

    @property
    def why_none(self) -> str:
        """Why it has no value, as a phrase. It is empty where the status is `ok`."""
        return (self.error or "it failed") if self.status == "failed" else _REASONS[self.status]

    def to_html(self, target: str | None = None, reword: Callable[[str], str] = str) -> str:
        """Without its calls. `target` gets a tick among the labels, and `reword` edits each message."""
        cited = self.evidence.cited if self.evidence else ()
        return _html.div(
            "stack",
            self._outcome(target, reword),
            _html.quiet(self.facts),
            *(_html.say("warning", reword(note)) for note in self.notes if note != scope.RECORDED_EMBEDDINGS),
            _html.quiet(scope.RECORDED_EMBEDDINGS) if scope.RECORDED_EMBEDDINGS in self.notes else "",
            _html.say("error", reword(self.error)) if self.status == "ok" and self.error else "",
            _html.folded(f"Steps ({len(self.steps)})", *map(_step, self.steps)) if self.steps else "",
            *(_html.folded(f"Cites {passage.citation}", _html.block(passage)) for passage in cited),
        )

    def _outcome(self, target: str | None, reword: Callable[[str], str]) -> str:
        if self.status == "ok":
            probs = self.probs or {}
            leads = bool(probs) and max(probs, key=probs.__getitem__) == str(self.value)
            value = "" if leads else _html.block(value_text(self.value), classes="reply")
            return value + (_html.probability_bars(probs, target) if probs else "")
        if self.error:
            return _html.say("error", reword(f"Failed: {self.error}"))
        said = _html.block(self.calls[-1].reply_text, classes="reply") if self.calls else ""
        said = _html.probability_bars(self.probs, target) if self.probs else said
        in_thought = any(call.completion and call.completion.ended_in_thought for call in self.calls)
        room = "reasoning_tokens" if in_thought else "max_tokens"
        step = f" Raise {room} to give it room." if self.status == "truncated" else ""
        return said + _html.say("warning", reword(f"No answer ({self.status}): {self.why_none}.{step}"))

    def calls_html(self) -> str:
        """Its calls, folded."""
        title = "Exact prompts and replies" if self.calls[1:] else "Exact prompt and reply"
        calls = _html.div("stack", *(call.to_html() for call in self.calls))
        return _html.folded(title, calls) if self.calls else ""

    def _repr_html_(self) -> str:
        return _html.card(self.to_html(), self.calls_html())


def _step(step: Step) -> str:
    outcome = "Result" if step.status == "ok" else f"Result: {step.status}"
    parts = {"Thought": step.thought, "Action": step.action, outcome: step.observation}
    return _html.div("frame stack", *(_html.block(text, title) for title, text in parts.items() if text))


@dataclass(frozen=True, eq=False)
class Prompted(ABC):
    """A built-in solver: a model, a prompt and the demonstrations for it."""

    model: Model
    prompt: Prompt
    demos: Demos
    usual_metric: ClassVar[str | None] = None

    def check(self, row: Item) -> None:
        """Refuse a row that cannot be asked about, or whose target no answer could match."""
        earlier(row)

    def __call__(self, item: "str | Item") -> Answer:
        with showing(self.prompt.fields):
            return solve(self._solve, item)

    def preview(self, item: "str | Item") -> Preview:
        """Exactly what the first call would send for `item`. The call is not made."""
        model = self.model
        with scope.trace() as log, showing(self.prompt.fields):
            text, shots = self._request(as_item(item))
        form: Form = "raw" if isinstance(text, str) else "chat"
        # Raw text is scored as it is, even by a server that must wrap it in a message to generate.
        sent = text if form == "raw" and self._scoring() else model.render(text)
        notes = tuple(dict.fromkeys(log.notes))
        return Preview(sent, form, shots, model.count_tokens(text), model.exact_counts, notes)

    def rough_preview(self, item: "str | Item", *, demos: bool = True) -> Preview:
        """The prompt alone, for a model that is not downloaded yet. Without `demos`, no selector runs."""
        solver = self if demos else replace(self, demos=None)
        with scope.trace() as log, showing(self.prompt.fields):
            fields, rows = solver._shown(as_item(item))
            text = self.prompt.render(fields, rows)
        return Preview(text, self.prompt.form(None), len(rows), notes=tuple(log.notes))

    @abstractmethod
    def _solve(self, item: Item) -> Answer: ...

    @abstractmethod
    def _request(self, item: Item) -> Request:
        """The first call's prompt. `_solve` builds it with the same code, so that a preview cannot differ."""

    def _shown(self, item: Item) -> tuple[Item, list[Row]]:
        """The fields and the demonstrations that fill in the prompt."""
        return item, demonstrations(self.demos, item)

    def _scoring(self) -> bool:
        """Whether the first call scores continuations, and generates none."""
        return False


P = TypeVar("P", bound=Prompted)


def with_demos(solver: P, demos: Demos) -> P:
    """`solver`, shown other demonstrations."""
    if not isinstance(solver, Prompted):
        raise SetupError(
            f"This method changes a solver's demonstrations, which a {type(solver).__name__} does not offer. "
            "Pass one made by wb.classify, wb.answer or reasoning.chain_of_thought."
        )
    return replace(solver, demos=demos)


def innermost(solver: object) -> object:
    """The solver inside any wrappers, such as a vote."""
    while callable(inner := getattr(solver, "solver", None)) and inner is not solver:
        solver = inner
    return solver


def prompted(solver: object) -> Prompted:
    """The solver inside any wrappers, for a method that rewrites its prompt."""
    if not isinstance(inner := innermost(solver), Prompted):
        raise SetupError(
            f"This method rewrites a solver's prompt, and a {type(solver).__name__} shows none. "
            "Pass one made by wb.classify, wb.answer, wb.extract, a reader or an agent."
        )
    return inner


def with_prompt(solver: Any, prompt: Prompt) -> Solver:
    """`solver` with another prompt, inside the same wrappers."""
    changed: Solver
    if isinstance(solver, Prompted):
        changed = replace(solver, prompt=prompt)
    else:
        changed = copy(solver)
        object.__setattr__(changed, "solver", with_prompt(solver.solver, prompt))
    return changed


def checked_prompt(model: Model, prompt: Prompt | str, demos: Demos) -> Prompt:
    """`prompt` as a Prompt. Parts of the wrong kind are refused here, or each item would fail on them."""
    if not isinstance(model, Model):
        raise SetupError(
            f"The first argument must be a model, not {type(model).__name__}. "
            "Make one with wb.LocalModel(name) or wb.OpenAIModel(name)."
        )
    if not isinstance(prompt, Prompt | str):
        raise SetupError(f"The prompt must be a wb.Prompt or its template, not {type(prompt).__name__}.")
    if demos is not None and not callable(demos):
        with_input(demos, "demonstrations")
    return Prompt(prompt) if isinstance(prompt, str) else prompt


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"


def is_lasting(error: BaseException) -> bool:
    """Whether `error` would come again. An outage would not, and each client has its own classes for one.

    >>> is_lasting(KeyError("name")), is_lasting(ConnectionResetError())
    (True, False)
    """
    if isinstance(error, ModelError):
        return isinstance(error, Rejected)
    if isinstance(status := getattr(getattr(error, "response", error), "status_code", None), int):
        return status < 500 and status not in (408, 429)
    if any(_OUTAGE.search(kind.__name__) for kind in type(error).__mro__):
        return False
    return error.__cause__ in (None, error) or is_lasting(error.__cause__ or error)


def solve(solver: Solver, row: "str | Item", *, catch: bool = False) -> Answer:
    """Ask `solver` about `row` without its answer fields, and attach the calls that it made.

    With `catch`, an error that concerns only this item becomes a `failed` answer.
    """
    with scope.trace() as log:
        try:
            result = solver(as_item(row))
        except Exception as error:
            if not catch or isinstance(error, SetupError):
                raise
            result = Answer(status="failed", error=cause_of(error), lasting=is_lasting(error))
    if not isinstance(result, Answer):
        result = Answer(result, "unparsed" if result is None else "ok")
    notes = [*log.notes, *result.notes, *(note for call in log.calls for note in call.notes)]
    return replace(result, calls=tuple(log.calls) or result.calls, notes=tuple(dict.fromkeys(notes)))
