"""IRCoT (Trivedi et al. 2022): each sentence of a chain of thought is the query for the next search."""

from dataclasses import dataclass, replace

import pandas as pd

from workbench._arguments import check_count
from workbench.demos import Demos, demonstrations
from workbench.evidence import Evidence, Hop, Passage
from workbench.items import Item, Row
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.prompts import Prompt, Request, continued
from workbench.retrieval._open_book import LINE_END, Reader, Reading, joined, no_hits, open_book
from workbench.retrieval.passages import Retriever, sentences
from workbench.solvers.base import Answer, checked_prompt

ENOUGH = "answer is"
PROMPT = Prompt(
    "Evidence: {evidence}\nQuestion: {input}\n{rationale}\nSo the answer is {target}.",
    "Reason towards the answer, one fact on each line.",
)
DEMOS = pd.DataFrame(
    [
        (
            "Frankenstein: The novel appeared in 1818. Its author was Mary Shelley.\n"
            "Dracula: Bram Stoker, who was born in Dublin, wrote this novel.\n"
            "Mary Shelley: She was born in London in 1797.",
            "In which city was the author of Frankenstein born?",
            "Frankenstein was written by Mary Shelley.\nMary Shelley was born in London.",
            "London",
        ),
        (
            "Eiffel Tower: The tower opened in 1889, for a fair in Paris.\n"
            "Suez Canal: Ships first passed through it in 1869.",
            "Which opened first, the Eiffel Tower or the Suez Canal?",
            "The Eiffel Tower opened in 1889.\nThe Suez Canal opened in 1869.",
            "the Suez Canal",
        ),
        (
            "Vienna: Austria's capital lies on the Danube.\n"
            "Rhine: This river flows into the North Sea.\n"
            "Danube: It rises in Germany and ends in the Black Sea.",
            "Into which sea does the river that runs through Vienna flow?",
            "The river that runs through Vienna is the Danube.\nThe Danube flows into the Black Sea.",
            "the Black Sea",
        ),
    ],
    columns=["evidence", "input", "rationale", "target"],
)


@dataclass(frozen=True, eq=False)
class Interleaver(Reading):
    reader: Reader
    max_steps: int
    max_passages: int

    def _solve(self, item: Item) -> Answer:
        demos = demonstrations(self.demos, item)
        collected, hops, chain, query = list[Passage](), list[Hop](), "", item["input"]
        for _ in range(self.max_steps):
            new = [passage for passage in self.search(query) if passage not in collected]
            collected += (new := new[: self.max_passages - len(collected)])
            if not collected:
                return no_hits()
            text = self._asked(item, collected, demos, step=len(hops) + 1)
            [reply] = self.model.generate(
                continued(text, chain, self.prompt.gap), self.max_tokens, stop=LINE_END
            )
            sentence = next(iter(sentences(reply.text)), "")
            repeated = any(sentence == hop.said for hop in hops)
            hops.append(Hop(query, tuple(new), sentence))
            chain, query = f"{chain}{sentence}\n", sentence
            if not sentence or repeated or ENOUGH in sentence.casefold():
                break
        said = self.reader.read(item, collected)
        evidence = replace(said.evidence or Evidence(), hops=tuple(hops))
        return replace(said, rationale=chain.strip(), evidence=evidence, calls=())

    def _request(self, item: Item) -> Request:
        demos, found = demonstrations(self.demos, item), self.first_search(item)
        return Request(self._asked(item, found[: self.max_passages], demos, step=1), len(demos))

    def _asked(self, item: Item, passages: list[Passage], demos: list[Row], step: int) -> Text:
        """The prompt before the chain, with room for the chain so far and its next sentence."""
        form = self.prompt.form(self.model)
        shown = self.fitting(item, passages, demos, form, self.max_tokens * step).passages
        return self.prompt.render({**item, "evidence": joined(shown)}, demos, form)


def ircot(
    model: Model,
    retriever: Retriever,
    k: int = 2,
    demos: Demos = DEMOS,
    *,
    max_steps: int = 10,
    max_passages: int = 15,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = 48,
) -> Interleaver:
    """A solver that alternates a search for `k` passages with one sentence of reasoning.

    It stops at "answer is", at a sentence that repeats, or after `max_steps`. Then `open_book`'s prompt
    answers from all that was collected. Each step is in `.evidence.hops`.
    """
    check_count("max_steps", max_steps)
    check_count("max_passages", max_passages)
    prompt, reader = checked_prompt(model, prompt, demos), open_book(model, retriever, k)
    return Interleaver(model, prompt, demos, retriever, k, max_tokens, reader, max_steps, max_passages)
