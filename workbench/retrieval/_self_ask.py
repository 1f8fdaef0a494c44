"""Self-Ask (Press et al. 2022): the model asks itself follow-up questions, and a search may answer them.

The paper inserts a search engine's short answer. Here a reader makes one from the retrieved passages.
"""

import re
from dataclasses import dataclass, replace

import pandas as pd

from workbench._arguments import check_count
from workbench.answers import extract_phrase
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evidence import Evidence, Hop
from workbench.items import Item
from workbench.models.base import Model
from workbench.models.calls import Completion
from workbench.prompts import Prompt, Request, continued
from workbench.retrieval._open_book import LINE_END, Reader, open_book
from workbench.retrieval.passages import Retriever
from workbench.solvers.base import Answer, Prompted, checked_prompt

NEEDED, FOLLOW_UP = "Are follow up questions needed here:", "Follow up:"
INTERMEDIATE, FINAL = "Intermediate answer:", "So the final answer is:"
UNKNOWN = "Unknown"
NOT_SEARCHED = "The model asked no follow-up, so nothing was searched."
PROMPT = Prompt(f"Question: {{input}}\n{{rationale}}\n{FINAL} {{target}}")


def follow_ups(*hops: tuple[str, str]) -> str:
    """A demonstration's rationale, from pairs of a follow-up question and its answer."""
    steps = (f"{FOLLOW_UP} {question}\n{INTERMEDIATE} {said}" for question, said in hops)
    return "\n".join([f"{NEEDED} {'Yes' if hops else 'No'}.", *steps])


DEMOS = pd.DataFrame(
    [
        (
            "In which city was the author of Frankenstein born?",
            follow_ups(
                ("Who wrote Frankenstein?", "Mary Shelley"), ("Where was Mary Shelley born?", "London")
            ),
            "London",
        ),
        (
            "Which opened first, the Eiffel Tower or the Suez Canal?",
            follow_ups(
                ("When did the Eiffel Tower open?", "1889"), ("When did the Suez Canal open?", "1869")
            ),
            "the Suez Canal",
        ),
        (
            "Into which sea does the river that runs through Vienna flow?",
            follow_ups(
                ("Which river runs through Vienna?", "the Danube"),
                ("Into which sea does the Danube flow?", "the Black Sea"),
            ),
            "the Black Sea",
        ),
        (
            "In which year did the painter of The Night Watch die?",
            follow_ups(("Who painted The Night Watch?", "Rembrandt"), ("When did Rembrandt die?", "1669")),
            "1669",
        ),
    ],
    columns=["input", "rationale", "target"],
)


@dataclass(frozen=True, eq=False)
class SelfAsker(Prompted):
    reader: Reader | None
    max_hops: int
    max_tokens: int

    def _request(self, item: Item) -> Request:
        return self._fit(item).continued(NEEDED)

    def _fit(self, item: Item) -> Request:
        room = 2 * (self.max_hops + 1) * self.max_tokens
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model), room)

    def _solve(self, item: Item) -> Answer:
        text = self._fit(item).text

        def write(so_far: str, *stop: str) -> Completion:
            return self.model.generate(continued(text, so_far), self.max_tokens, stop=stop)[0]

        trace, hops, found = NEEDED, list[Hop](), list[Evidence]()
        for _ in range(self.max_hops):
            step = write(trace, INTERMEDIATE, FINAL, *self.prompt.stops("chat"))
            asked = re.search(rf"{FOLLOW_UP}[ \t]*(\S.*)", step.text, re.IGNORECASE)
            trace += step.text[: asked.end()] if asked else step.text.partition("\n")[0]
            if not asked:
                break
            trace, question = f"{trace}\n{INTERMEDIATE}", asked[1].strip()
            reply = self.reader(question) if self.reader else _first_line(write(trace, *LINE_END))
            found.append(reply.evidence or Evidence())
            hops.append(Hop(question, found[-1].passages, reply.value or UNKNOWN))
            trace += f" {hops[-1].said}\n"
        trace = trace.rstrip() if trace != NEEDED else f"{NEEDED} No."
        said = _first_line(write(f"{trace}\n{FINAL}", *LINE_END))
        read, cited, dropped = (
            tuple(dict.fromkeys(passage for each in found for passage in getattr(each, part)))
            for part in ("passages", "cited", "dropped")
        )
        notes = (NOT_SEARCHED,) if self.reader and not hops else ()
        return replace(
            said, rationale=trace, evidence=Evidence(read, cited, dropped, tuple(hops)), notes=notes
        )


def _first_line(reply: Completion) -> Answer:
    if reply.finish_reason == "length":
        return Answer(status="truncated")
    said = (extract_phrase(reply.text) or "").rstrip(".") if reply.finish_reason == "stop" else ""
    return Answer(said or None, "ok" if said else "unparsed")


def self_ask(
    model: Model,
    retriever: Retriever | None = None,
    k: int = 2,
    demos: Demos = DEMOS,
    *,
    max_hops: int = 4,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = 48,
) -> SelfAsker:
    """A solver that splits a question into at most `max_hops` follow-ups, listed in `.evidence.hops`.

    The model answers each from the best `k` passages for it or, without a `retriever`, from memory.
    A demonstration's `rationale` comes from `follow_ups`.
    """
    check_count("max_hops", max_hops)
    prompt = checked_prompt(model, prompt, demos)
    if FINAL not in prompt.reply_template:
        raise SetupError(f"Self-Ask's template must end as {PROMPT.template!r} does.")
    reader = None if retriever is None else open_book(model, retriever, k)
    return SelfAsker(model, prompt, demos, reader, max_hops, max_tokens)
