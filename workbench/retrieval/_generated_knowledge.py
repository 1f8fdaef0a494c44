"""Generated knowledge (Liu et al. 2022): write facts about a question, and answer with the surest of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from workbench._arguments import check_choice, check_count
from workbench.answers.phrases import content_lines, undecorated
from workbench.demos import Demos
from workbench.errors import SetupError
from workbench.evidence import Candidate, Evidence, Passage
from workbench.items import Item, listed
from workbench.models import scope
from workbench.models.base import Model
from workbench.models.calls import Text
from workbench.prompts import Prompt, Request
from workbench.retrieval._open_book import LINE_END
from workbench.solvers.base import Answer, Prompted, checked_prompt
from workbench.solvers.classify import normalise
from workbench.solvers.turns import stops_for

Rule = Literal["max", "sum", "product"]

PROMPT = Prompt("Input: {input}\nKnowledge: {target}", "State one fact that bears on each input.")
QUESTION = Prompt("Question: {input}\nAnswer: {target}")
DEMOS = pd.DataFrame(
    [
        ("Why might a cyclist get off and walk?", "Pedalling up a steep hill takes a great deal of effort."),
        (
            "Where would you keep butter on a hot day?",
            "Fats melt when they are warm, and stay firm in the cold.",
        ),
        (
            "What does a person need to open a locked door?",
            "A lock turns only for the piece of metal cut to fit it.",
        ),
        ("Where do many birds go before winter?", "Insects and seeds are scarce in places that freeze."),
        (
            "How does someone feel after a night without sleep?",
            "The body restores its energy while it rests.",
        ),
    ],
    columns=["input", "target"],
)


def combine(runs: Sequence[Sequence[float]], rule: Rule = "max") -> list[float]:
    """One share for each choice, from its probability after each statement.

    >>> runs = [(0.6, 0.4), (0.7, 0.3), (0.2, 0.8), (0.7, 0.3)]
    >>> [int(np.argmax(combine(runs, rule))) for rule in ("max", "sum")]
    [1, 0]
    """
    logs = np.log(np.maximum(runs, 1e-300))
    joint = {"max": np.maximum, "sum": np.logaddexp, "product": np.add}[rule].reduce(logs)
    return list(np.exp(joint - np.logaddexp.reduce(joint)).tolist())


@dataclass(frozen=True, eq=False)
class Informed(Prompted):
    statements: int
    column: str | None
    choices: tuple[str, ...] | None
    rule: Rule
    question: Prompt
    top_p: float
    max_tokens: int

    def _request(self, item: Item) -> Request:
        if self._scoring():
            return Request(self._question(item, ""), 0)
        return self.prompt.fit(self.model, *self._shown(item), self.prompt.form(self.model), self.max_tokens)

    def _scoring(self) -> bool:
        return self.column is not None or not self.statements

    def _question(self, item: Item, fact: str) -> Text:
        return self.question.render({**item, "input": f"{fact} {item['input']}".strip()}, form="raw")

    def _solve(self, item: Item) -> Answer:
        choices = list(dict.fromkeys(self.choices or listed(item.get("choices"))))
        if len(choices) < 2:
            raise SetupError(
                f"{item['input']!r:.60} has no choices. Give each row a column choices, as 'bank | shop', "
                "or pass the same choices= for all."
            )
        facts = [
            Passage(text, self.column or "the model", number=n) for n, text in enumerate(self._facts(item), 1)
        ]
        runs = [Passage("", "no statement"), *facts]

        def judged(fact: Passage) -> list[float]:
            text = self._question(item, fact.text)
            scores = self.model.score(text, [self.question.gap + choice for choice in choices])
            return list(
                normalise({c: score.logprob for c, score in zip(choices, scores, strict=True)}).values()
            )

        probs = scope.together(judged, runs)
        shares = dict(zip(choices, combine(probs, self.rule), strict=True))
        best = max(shares, key=shares.__getitem__)
        pairs = (
            Candidate(choice, fact, {"P(a|k,q)": log}, log)
            for fact, logs in zip(runs, np.log(np.maximum(probs, 1e-300)).tolist(), strict=True)
            for choice, log in zip(choices, logs, strict=True)
        )
        candidates = tuple(sorted(pairs, key=lambda one: -one.score))
        surest = next(one.passage for one in candidates if one.answer == best)
        evidence = Evidence(tuple(facts), (surest,) if surest.text else (), candidates=candidates)
        return Answer(best, rationale=surest.text or None, probs=shares, evidence=evidence)

    def _facts(self, item: Item) -> list[str]:
        if self.column is not None:
            if self.column not in item:
                raise SetupError(f"No column {self.column!r} of statements. The item has: {', '.join(item)}.")
            return list(dict.fromkeys(listed(item[self.column])))[: self.statements]
        if not self.statements:
            return []
        text = self._request(item).text
        stop = stops_for(self.model, text, LINE_END)
        replies = self.model.generate(text, self.max_tokens, 1.0, stop, self.statements, top_p=self.top_p)
        finished = (content_lines(reply.text) for reply in replies if reply.finish_reason == "stop")
        whole = (undecorated(lines[0]) for lines in finished if lines)
        if not (facts := list(dict.fromkeys(filter(None, whole)))):
            scope.note("The model finished no statement, so it answered without any.")
        return facts


def generated_knowledge(
    model: Model,
    statements: int = 20,
    demos: Demos = DEMOS,
    *,
    column: str | None = None,
    choices: Sequence[str] | None = None,
    rule: Rule = "max",
    prompt: Prompt | str = PROMPT,
    question: Prompt | str = QUESTION,
    top_p: float = 0.5,
    max_tokens: int = 128,
) -> Informed:
    """A solver that weighs an item's `choices` after each of `statements` facts in turn, and after none.

    The model writes the facts by `prompt` and `demos`, unless the item's `column` lists them.
    `statements=0` is the baseline. An answer's `rationale` is the fact that gave it the most support.

    `rule` combines the runs by "max", "sum" or "product". `choices` gives the same options for every row.
    """
    check_count("statements", statements, least=0)
    check_choice("rule", rule, ("max", "sum", "product"))
    prompt, question = checked_prompt(model, prompt, demos), checked_prompt(model, question, None)
    model.require("score")
    fixed = None if choices is None else tuple(listed(choices))
    return Informed(model, prompt, demos, statements, column, fixed, rule, question, top_p, max_tokens)
