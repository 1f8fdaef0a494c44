"""Answering from memory, and from retrieved passages (Lazaridou et al. 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from workbench._arguments import check_count
from workbench.answers import normalize_text
from workbench.demos import Demos, demonstrations
from workbench.errors import PromptTooLong, SetupError
from workbench.evidence import Evidence, Passage
from workbench.items import Item, Row, cell_text
from workbench.models import scope
from workbench.models.base import Model
from workbench.prompts import Form, Prompt, Request
from workbench.retrieval.passages import Retriever
from workbench.solvers.answer import Answerer, answer_briefly
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.turns import REPLY_TOKENS

BRIEFLY = "Answer each question in a few words."
CLOSED = Prompt("Question: {input}\nAnswer: {target}", BRIEFLY)
PROMPT = Prompt("Evidence: {evidence}\nQuestion: {input}\nAnswer: {target}", BRIEFLY)
DEMOS = pd.DataFrame(
    [
        (
            "Danube: The Danube rises in the Black Forest. It passes Vienna and ends in the Black Sea.",
            "Where does the Danube rise?",
            "the Black Forest",
        ),
        (
            "Frankenstein: The novel appeared in 1818, without a name on it. Its author was Mary Shelley.",
            "Who wrote Frankenstein?",
            "Mary Shelley",
        ),
        (
            "Eiffel Tower: Work on the tower began in 1887. It opened in 1889, for a world's fair in Paris.",
            "In which year did the Eiffel Tower open?",
            "1889",
        ),
        (
            "Bronze: Bronze is harder than copper alone. Smiths make it by melting copper together with tin.",
            "What is added to copper to make bronze?",
            "tin",
        ),
    ],
    columns=["evidence", "input", "target"],
)

NO_HITS = "No passage matches the question, so the model was not asked."
NOT_QUOTED = "The answer is no quotation from the passages, so it cites all that were read."
LINE_END = ("\n",)


def joined(passages: Sequence[Passage]) -> str:
    return "\n".join(map(str, passages))


def holds(text: str, phrase: str) -> bool:
    """Whether `phrase` stands in `text` as whole words, apart from case, punctuation and articles.

    >>> holds("It opened in 1889, in May.", "1889"), holds("It opened in 1889.", "18")
    (True, False)
    """
    return bool(wanted := normalize_text(phrase)) and f" {wanted} " in f" {normalize_text(text)} "


def citing(said: Answer, evidence: Evidence) -> Answer:
    """`said`, citing the passages that hold its value."""
    if said.status != "ok" or not evidence.passages:
        return replace(said, evidence=evidence)
    quoted = tuple(passage for passage in evidence.passages if holds(str(passage), str(said.value)))
    notes = said.notes if quoted else (*said.notes, NOT_QUOTED)
    return replace(said, evidence=replace(evidence, cited=quoted or evidence.passages), notes=notes)


def no_hits() -> Answer:
    return Answer(status="unparsed", notes=(NO_HITS,), evidence=Evidence())


@dataclass(frozen=True, eq=False)
class Reading(Prompted):
    """A solver whose prompt shows retrieved passages as its `{evidence}`."""

    retriever: Retriever
    k: int
    max_tokens: int

    def __post_init__(self) -> None:
        check_count("k", self.k)
        if not callable(self.retriever):
            raise SetupError(
                f"{self.retriever!r:.60} is not a retriever. Make one with retrieval.bm25(corpus)."
            )
        if "evidence" not in self.prompt.fields:
            raise SetupError(
                f"The template never shows the passages. Add {{evidence}}, as in {PROMPT.template!r}."
            )

    def search(self, query: object) -> list[Passage]:
        found = list(self.retriever(cell_text(query), self.k))
        if not all(isinstance(passage, Passage) for passage in found):
            raise SetupError("A retriever must return a list of retrieval.Passage(text, source).")
        return found

    def first_search(self, item: Item) -> list[Passage]:
        """What a preview shows as the evidence, with a note if there is none."""
        if not (found := self.search(item["input"])):
            scope.note(NO_HITS)
        return found

    def fitting(
        self, item: Item, passages: Sequence[Passage], demos: list[Row], form: Form, room: int
    ) -> Evidence:
        """The passages that leave `room` tokens of the context, best first. The others are dropped whole."""
        kept, dropped = list[Passage](), list[Passage]()

        def fit(shown: Sequence[Passage]) -> bool:
            return self.model.fits(self.prompt.render({**item, "evidence": joined(shown)}, demos, form), room)

        if fit(passages):
            return Evidence(tuple(passages))
        for passage in passages:
            (kept if fit([*kept, passage]) else dropped).append(passage)
        return reported(kept, dropped, self.model)


def reported(kept: Sequence[Passage], dropped: Sequence[Passage], model: Model) -> Evidence:
    if not kept:
        raise PromptTooLong(
            f"No passage fits in the context of {model.name} beside the prompt. "
            "Read the corpus with fewer sentences= to a passage, or pass fewer demonstrations."
        )
    if dropped:
        scope.note(f"Dropped {len(dropped)} of {len(kept) + len(dropped)} passages to fit the context.")
    return Evidence(tuple(kept), dropped=tuple(dropped))


@dataclass(frozen=True, eq=False)
class Reader(Reading):
    def read(self, item: Item, passages: Sequence[Passage]) -> Answer:
        """The answer from these passages."""
        if not passages:
            return no_hits()
        evidence = self._evidence(item, passages)
        return citing(self._answerer({**item, "evidence": joined(evidence.passages)}), evidence)

    def _request(self, item: Item) -> Request:
        passages = self._evidence(item, self.first_search(item)).passages
        return self._answerer._request({**item, "evidence": joined(passages)})

    def _solve(self, item: Item) -> Answer:
        return self.read(item, self.search(item["input"]))

    def _evidence(self, item: Item, passages: Sequence[Passage]) -> Evidence:
        demos, form = demonstrations(self.demos, item), self.prompt.form(self.model)
        return self.fitting(item, passages, demos, form, self.max_tokens)

    @property
    def _answerer(self) -> Answerer:
        return answer_briefly(self.model, self.prompt, self.demos, max_tokens=self.max_tokens)


def closed_book(
    model: Model, demos: Demos = DEMOS, *, prompt: Prompt | str = CLOSED, max_tokens: int = REPLY_TOKENS
) -> Answerer:
    """A solver that answers from memory: `open_book` without the evidence."""
    return answer_briefly(model, prompt, demos, max_tokens=max_tokens)


def open_book(
    model: Model,
    retriever: Retriever,
    k: int = 1,
    demos: Demos = DEMOS,
    *,
    prompt: Prompt | str = PROMPT,
    max_tokens: int = REPLY_TOKENS,
) -> Reader:
    """A solver that reads the best `k` passages in one prompt. Its answers cite them in `.evidence`.

    `demos` is a selector or a table, with an `evidence` column.
    """
    return Reader(model, checked_prompt(model, prompt, demos), demos, retriever, k, max_tokens)


def lines_of(prompt: Prompt) -> dict[str, str]:
    """The template's line for each of its three fields, so that they can be put in another order."""
    lines = prompt.template.split("\n")
    ends = {
        name: line
        for line in lines
        for name in ("evidence", "input", "target")
        if line.endswith(f"{{{name}}}")
    }
    if len(ends) != 3 or len(lines) != 3 or len(prompt.fields) != 2:
        raise SetupError(
            "This method rearranges the template, which needs three lines that end in {evidence}, {input} "
            f"and {{target}}, as in {PROMPT.template!r}."
        )
    return ends


def evidence_order(reader: Reader) -> dict[str, Reader]:
    """`reader` with the evidence before the question, and after it."""
    lines = lines_of(reader.prompt)
    orders = {"evidence first": ("evidence", "input"), "question first": ("input", "evidence")}
    return {
        name: replace(
            reader, prompt=reader.prompt.edit(template="\n".join(lines[f] for f in (*order, "target")))
        )
        for name, order in orders.items()
    }
