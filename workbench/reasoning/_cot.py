"""Chain of thought: after worked examples (Wei et al. 2022), or after a trigger alone (Kojima et al. 2022).

The zero-shot method asks for the answer in a second call. Here a few-shot chain gets that call too, if it
ends without stating its answer.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench.answers import extract_number
from workbench.answers.phrases import undecorated
from workbench.demos import Demos, demonstrations
from workbench.errors import SetupError
from workbench.items import Item, Row, cell_text
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.prompts import Prompt, Request, continued
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.sampling import answer_key
from workbench.solvers.turns import follow_up, no_answer, stops_for

STEP_BY_STEP = "Let's think step by step."
WORK_IT_OUT = "Let's work this out in a step by step way to be sure we have the right answer."
EXTRACTOR = "Therefore, the answer is"
PROMPT = Prompt("Question: {input}\nAnswer: {rationale}\nThe answer is {target}.")

ANSWER_TOKENS = 32
NO_NUMBER = "The answer holds no number. For answers in words, pass parse=str."
_LAYOUT = re.compile(
    r"\{(?P<first>rationale|target)\}(?P<between>[^{}]*)\{(?!(?P=first))(?:rationale|target)\}"
)


def split_reply(reply: str, template: str) -> tuple[str, str | None]:
    """The rationale and the stated answer, if any, of a reply that follows `template`.

    >>> split_reply("4 + 8 = 12, less 5. The answer is 7.", "{rationale}\\nThe answer is {target}.")
    ('4 + 8 = 12, less 5.', '7.')
    >>> split_reply("7, because 12 - 5 = 7.", "{target}, because {rationale}")
    ('12 - 5 = 7.', '7')
    """
    layout = _LAYOUT.search(template)
    if not layout or not layout["between"].strip(" "):
        raise SetupError(
            "A chain's template needs {rationale} and {target}, with words or a line break between them, "
            f"as in {PROMPT.template!r}. For answers without a rationale, use wb.answer."
        )
    phrase = re.escape(layout["between"].strip(" ,.\n") or layout["between"].strip(" "))
    marks = list(re.finditer(phrase, reply := reply.strip(), re.IGNORECASE))
    if layout["first"] == "target":
        start, end = marks[0].span() if marks else (len(reply), len(reply))
        return reply[end:].strip(), reply[:start].strip(" ,\n")
    return (reply[: marks[-1].start()].strip(), reply[marks[-1].end() :].strip()) if marks else (reply, None)


@dataclass(frozen=True, eq=False)
class Reasoner(Prompted):
    trigger: str
    extractor: str
    max_tokens: int
    parse: Callable[[str], Any] | None

    def _request(self, item: Item) -> Request:
        return self._fit(*self._shown(item)).continued(self.trigger, self.prompt.gap)

    def _fit(self, item: Item, demos: list[Row]) -> Request:
        if not all(cell_text(row.get("rationale")).strip() for row in demos):
            raise SetupError(
                "A demonstration has no rationale. Fill in that column, have the model write it "
                "(reasoning.auto_cot), or pass no demonstrations."
            )
        if self.trigger:
            demos = [row | {"rationale": f"{self.trigger} {row['rationale']}"} for row in demos]
        room = self.max_tokens + 2 * ANSWER_TOKENS + len(self.trigger)
        return self.prompt.fit(self.model, item, demos, self.prompt.form(self.model), room)

    def _solve(self, item: Item) -> Answer:
        demos = demonstrations(self.demos, item)
        text, shots = self._fit(item, demos)
        # With no example to show otherwise, a blank line is part of the chain.
        ends = self.prompt.stops(self.prompt.form(self.model) if shots else "chat")
        stop, gap = stops_for(self.model, text, ends), self.prompt.gap
        [chain] = self.model.generate(continued(text, self.trigger, gap), self.max_tokens, stop=stop)
        chain = self._own(chain)
        if chain.finish_reason != "stop":
            return _no_answer(chain, chain.text.strip())
        rationale, stated = split_reply(chain.text, self.prompt.reply_template)
        if stated and shots:
            return self._read(stated, rationale, demos)
        so_far = f"{self.trigger}{chain.text}\n{self.extractor}"
        with scope.changed(sample=None, on_text=None):  # only the reasoning is left to chance
            [ending] = self.model.generate(
                continued(text, so_far, gap if self.trigger else ""), ANSWER_TOKENS, stop=("\n\n", ". ")
            )
        if ending.finish_reason != "stop":
            return _no_answer(ending, chain.text.strip())
        if not re.search(r"\w", said := ending.text):  # the model put its answer in a paragraph of its own
            said = stated or follow_up(self.model, text, self.trigger + chain.text)
        return self._read(said, rationale, demos)

    def _own(self, chain: Completion) -> Completion:
        """`chain` without an example that the model went on to invent once it had stated its answer."""
        for marker in self.prompt.stops("chat") if chain.finish_reason != "refusal" else ():
            parts = chain.text.split(marker)
            for count, part in enumerate(parts[:-1], 1):
                if split_reply(part, self.prompt.reply_template)[1]:
                    return Completion(marker.join(parts[:count]))
        return chain

    def _read(self, stated: str, rationale: str, demos: list[Row]) -> Answer:
        """A number, unless `parse` or the demonstrations' own answers say otherwise."""
        numbers = all(isinstance(answer_key(Answer(row.get("target"))), float) for row in demos)
        stated = re.sub(r"\A[\s:]*(?:\*\*[\s:]+)?", "", stated)
        # A formula or a JSON object may take several lines. Any other answer takes one.
        block = stated.startswith(("{", "```", "\\[", "$$"))
        words = undecorated((stated if block else stated.partition("\n")[0]).rstrip(" ."))
        value = (self.parse or (extract_number if numbers else str))(words) if words else None
        if value is None:
            return Answer(
                None, "unparsed", rationale, notes=(NO_NUMBER,) if numbers and not self.parse else ()
            )
        return Answer(value, "ok", rationale)


def _no_answer(reply: Completion, rationale: str) -> Answer:
    return replace(no_answer(reply), rationale=rationale if reply.finish_reason == "length" else None)


def chain_of_thought(
    model: Model,
    demos: Demos = None,
    *,
    prompt: Prompt | str = PROMPT,
    trigger: str | None = None,
    extractor: str = EXTRACTOR,
    max_tokens: int = 256,
    parse: Callable[[str], Any] | None = None,
) -> Reasoner:
    """A solver that reasons before it answers. `demos` is a selector or a table, with a `rationale` column.

    `trigger` opens each chain. By default, it is `STEP_BY_STEP` without `demos`, and there is none with them.
    The value is a number, unless the demonstrations' targets are words or `parse` is given.

    In `prompt`, the words between `{rationale}` and `{target}` mark the answer, and either may come first.
    `extractor` asks for the answer in a second call. `WORK_IT_OUT` is the trigger that APE found.
    """
    prompt = checked_prompt(model, prompt, demos)
    split_reply("", prompt.reply_template)
    if trigger is None:
        trigger = STEP_BY_STEP if demos is None or (isinstance(demos, pd.DataFrame) and demos.empty) else ""
    return Reasoner(model, prompt, demos, trigger.strip(), extractor, max_tokens, parse)
