"""Answering in the model's own words, with or without demonstrations (Brown et al. 2020)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.answers.phrases import extract_phrase
from workbench.demos import Demos
from workbench.items import Item
from workbench.models.base import Model
from workbench.models.calls import Completion, Text, cut
from workbench.prompts import Form, Prompt, Request
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.turns import REPLY_TOKENS, follow_up, no_answer, stops_for
from workbench.thoughts import split_thought


@dataclass(frozen=True, eq=False)
class Answerer(Prompted):
    max_tokens: int
    temperature: float
    seed: int
    stop: tuple[str, ...] | None
    parse: Callable[[str], Any] | None

    def _request(self, item: Item) -> Request:
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model), self.max_tokens)

    def _solve(self, item: Item) -> Answer:
        text, form = self._request(item).text, self.prompt.form(self.model)
        stop = stops_for(self.model, text, self._ends(form)) if self.stop is None else self.stop
        [reply] = self.model.generate(text, self.max_tokens, self.temperature, stop, seed=self.seed)
        return self._read(text, reply)

    def _ends(self, form: Form) -> tuple[str, ...]:
        return self.prompt.stops(form)

    def _read(self, asked: Text, reply: Completion) -> Answer:
        if reply.finish_reason != "stop":
            return no_answer(reply)
        return self._parsed((self.prompt.json_start + split_thought(reply.text)[1]).strip())

    def _parsed(self, said: str | None) -> Answer:
        value = (self.parse(said) if self.parse else said) if said else None
        return Answer(value, "unparsed" if value is None else "ok")


@dataclass(frozen=True, eq=False)
class BriefAnswerer(Answerer):
    """Its answer is one line, which a chat model may put after a preamble."""

    def _ends(self, form: Form) -> tuple[str, ...]:
        return ("\n",)

    def _read(self, asked: Text, reply: Completion) -> Answer:
        if reply.finish_reason == "refusal":
            return no_answer(reply)
        text, ran_on = cut(split_thought(reply.text)[1].strip(), self.prompt.stops("chat"))
        said = extract_phrase(text)
        if reply.finish_reason == "length" and not ran_on:
            # An answer that fills the first line is whole, however long the model goes on after it.
            first, more, _ = text.partition("\n")
            return self._parsed(said) if more and said == first.strip() else no_answer(reply)
        if (made := self._parsed(said)).status == "ok":
            return made
        return self._parsed(extract_phrase(follow_up(self.model, asked, reply.text)))


def answer(
    model: Model,
    prompt: Prompt | str,
    demos: Demos = None,
    *,
    max_tokens: int = 128,
    temperature: float = 0.0,
    seed: int = 0,
    stop: str | Sequence[str] | None = None,
    parse: Callable[[str], Any] | None = None,
) -> Answerer:
    """A solver whose value is the model's reply, or `parse(reply)`. `demos` is a selector or a table.

    A chat turn ends by itself, and raw text where the model starts another example. `stop` overrides both.
    A reply that `max_tokens` cut short is `truncated`, and is never parsed.
    """
    stops = None if stop is None else (stop,) if isinstance(stop, str) else tuple(stop)
    prompt = checked_prompt(model, prompt, demos)
    return Answerer(model, prompt, demos, max_tokens, temperature, seed, stops, parse)


def answer_briefly(
    model: Model,
    prompt: Prompt | str,
    demos: Demos = None,
    *,
    max_tokens: int = REPLY_TOKENS,
    parse: Callable[[str], Any] | None = None,
) -> Answerer:
    """Like `answer`, for an answer of one line. If no line is plainly that, the model is asked again."""
    return BriefAnswerer(model, checked_prompt(model, prompt, demos), demos, max_tokens, 0.0, 0, None, parse)
