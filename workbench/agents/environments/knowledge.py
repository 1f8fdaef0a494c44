"""Two tasks over an encyclopaedia: multi-hop questions, and fact checking.

Their demonstrations are played in the atlas, on the pages of its train items. There a search shows only two
sentences, which keeps them short and keeps out the facts that the test items ask about.
"""

from functools import cache, partial

import pandas as pd

from workbench.agents.environments.base import Task
from workbench.agents.environments.encyclopaedia import SHOWN, CorpusPages, Encyclopaedia, Pages
from workbench.agents.episode import demonstrate
from workbench.datasets import load_documents
from workbench.prompts import Prompt
from workbench.retrieval.corpus import Documents, read_corpus
from workbench.retrieval.indexes import Index

READING = {
    "search[title]": "shows the start of the page with that title, or else of the closest page.",
    "lookup[word]": "shows the next sentence with that word on the open page.",
}
STRICT_SEARCH = {"search[title]": "shows the start of the page with that title, or similar titles."}
VERDICTS = ("supports", "refutes", "not enough info")

QUESTION = Prompt("Question: {input}\n{target}", "Answer each question in a few words.")
CLAIM = Prompt(
    "Claim: {input}\n{target}",
    "Say whether the evidence supports or refutes each claim, or whether there is not enough info.",
)

DESIGNER = "Where was the designer of Gannet Light born?"
ELDER = "Who was born first, Selka Roon or Corin Bask?"
BUILDER = "In which town did the builder of the Grey Petrel die?"
STRICT_QUESTIONS = {
    DESIGNER: [
        ("I need the designer of Gannet Light.", "search[Gannet Light designer]"),
        ("There is no such page. Gannet Light is similar.", "search[Gannet Light]"),
        ("Rolf Emmick designed it. I need where Rolf Emmick was born.", "search[Rolf Emmick]"),
        ("Rolf Emmick was born in Stavrin.", "finish[Stavrin]"),
    ],
    ELDER: [
        ("I need when Selka Roon was born.", "search[Selka Roon]"),
        ("Selka Roon was born in 1801. I need when Corin Bask was born.", "search[Corin Bask]"),
        ("Corin Bask was born in 1755, which is before 1801.", "finish[Corin Bask]"),
    ],
    BUILDER: [
        ("I need the builder of the Grey Petrel.", "search[Grey Petrel]"),
        ("Garth Nolly built it. I need where Garth Nolly died.", "search[Garth Nolly]"),
        ("I still need where he died.", "lookup[died]"),
        ("Garth Nolly died in Wendlow.", "finish[Wendlow]"),
    ],
}
_QUESTIONS = {
    BUILDER: STRICT_QUESTIONS[BUILDER],
    ELDER: STRICT_QUESTIONS[ELDER],
    "Which ship was built to explore the northern ice?": [
        (
            "I need the ship that was built to explore the northern ice.",
            "search[ship built for northern ice]",
        ),
        ("The Grey Petrel was built for it.", "finish[Grey Petrel]"),
    ],
    "Were Rolf Emmick and Garth Nolly both architects?": [
        ("I need the job of Rolf Emmick.", "search[Rolf Emmick]"),
        ("Rolf Emmick was an architect. I need the job of Garth Nolly.", "search[Garth Nolly]"),
        ("Garth Nolly was a shipwright, not an architect.", "finish[no]"),
    ],
    DESIGNER: [STRICT_QUESTIONS[DESIGNER][at] for at in (0, 2, 3)],  # its first search opens the page
}
# Some pages later, a small model has lost sight of the question. So each last thought repeats it.
QUESTIONS = {
    question: [*play, (f'{thought} I can now answer "{question}"', action)]
    for question, (*play, (thought, action)) in _QUESTIONS.items()
}
CLAIMS = {
    "The mother of Corin Bask was born in Ombry.": [
        ("I need facts about Corin Bask.", "search[Corin Bask]"),
        ("I need his mother.", "lookup[mother]"),
        ("Nothing is known of his mother.", "finish[not enough info]"),
    ],
    "The designer of Gannet Light was born in Halbrin.": [
        ("I need facts about Gannet Light.", "search[Gannet Light]"),
        ("Rolf Emmick designed it. I need where Rolf Emmick was born.", "search[Rolf Emmick]"),
        ("He was born in Stavrin, not in Halbrin, so the claim is false.", "finish[refutes]"),
    ],
    "There are no snakes on Ithry.": [
        ("I need facts about Ithry.", "search[Ithry]"),
        ("I need its snakes.", "lookup[snakes]"),
        ("No snakes live on Ithry, so the claim is true.", "finish[supports]"),
    ],
}


def _task(pages: Pages, labels: tuple[str, ...], shown: int, strict: bool) -> Task:
    environment = partial(Encyclopaedia, pages, labels, shown, strict)
    reading = READING | STRICT_SEARCH if strict else READING
    if not labels:
        return Task(environment, reading | {"finish[answer]": "gives the answer."}, QUESTION, strict=strict)
    actions = reading | {"finish[verdict]": f"gives the verdict: {' or '.join(labels)}."}
    return Task(environment, actions, CLAIM, max_steps=5, labels=labels, strict=strict)


@cache
def _demos(labels: tuple[str, ...], strict: bool) -> pd.DataFrame:
    plays = CLAIMS if labels else STRICT_QUESTIONS if strict else QUESTIONS
    return demonstrate(_task(_pages(load_documents("atlas")), labels, 2, strict), plays)


def _pages(source: Pages | Index | Documents) -> Pages:
    if isinstance(source, Pages) and not isinstance(source, pd.DataFrame):  # columns pass for methods
        return source
    return CorpusPages(source.corpus if isinstance(source, Index) else read_corpus(source))


def questions(source: Pages | Index | Documents, *, strict: bool = False) -> Task:
    """Answer questions from `retrieval.wikipedia(…)`, a corpus, or whatever `read_corpus` reads.

    `strict` is the paper's form: a search that hits no title only lists similar ones, a repeated action
    passes without remark, and an agent that runs out of steps gives no answer.
    """
    return _task(_pages(source), (), SHOWN, strict).edit(demos=_demos((), strict).copy())


def claims(source: Pages | Index | Documents, *, strict: bool = False) -> Task:
    """Check claims against the same sources as `questions`: supports, refutes or not enough info."""
    return _task(_pages(source), VERDICTS, SHOWN, strict).edit(demos=_demos(VERDICTS, strict).copy())
