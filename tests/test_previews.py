"""A preview is the first request of whichever solver it belongs to."""

from functools import partial

import pytest
from scripted import Scripted

import workbench as wb
from workbench import agents, programs, reasoning, retrieval, routing, training, tuning
from workbench.training._talm import ToolCaller

PAGES = {"Tides": "Tides was penned by Orla Venn.", "Orla Venn": "Orla Venn grew up at Marsk."}
SEARCH, TASK = retrieval.bm25(retrieval.read_corpus(list(PAGES.values()))), agents.questions(PAGES)
ITEM = {"input": "Who penned Tides?", "choices": "Orla | Bo", "facts": "It is a book.", "tests": "assert 1"}
SUMS = wb.load_dataset("word_problems", "train").head(3)
QA = wb.Prompt("Q: {input}\nA: {target}")


def shelf(text: str) -> str:
    """Finds a book."""
    return "On the shelf."


SOLVERS = {
    "answer": partial(wb.answer, prompt=QA, demos=SUMS),
    "by scores": partial(wb.classify, prompt=QA, labels=["a", "b"], demos=SUMS, calibrate=True),
    "by text": partial(wb.classify, prompt=QA, labels=["a", "b"], demos=SUMS, method="text"),
    "label words": lambda model: tuning.label_words(wb.classify(model, QA, ["a", "b"]), {"a": "good"}),
    "zero-shot chain": reasoning.chain_of_thought,
    "few-shot chain": partial(reasoning.chain_of_thought, demos=SUMS),
    "open book": partial(retrieval.open_book, retriever=SEARCH),
    "rerank": partial(retrieval.rerank, retriever=SEARCH, k=1, samples=1),
    "ircot": partial(retrieval.ircot, retriever=SEARCH),
    "self-ask": retrieval.self_ask,
    "written facts": partial(retrieval.generated_knowledge, statements=1),
    "no facts": partial(retrieval.generated_knowledge, statements=0),
    "pal": programs.pal,
    "program of thought": partial(programs.program_of_thought, max_iters=1),
    "sample and test": partial(programs.sample_and_test, n=1),
    "select": partial(routing.select, tools=[shelf]),
    "select from a list": partial(routing.select, tools=[shelf], native=False),
    "select by score": partial(routing.select, tools=[shelf], by_score=True),
    "two stages": partial(routing.two_stage, tools=[shelf]),
    "one prompt": partial(routing.one_prompt, tools=[shelf]),
    "one prompt by score": partial(routing.one_prompt, tools=[shelf], by_score=True),
    "react": partial(agents.react, task=TASK),
    "act by score": partial(agents.act, task=TASK, choose=True),
    "toolformer": partial(training.with_tools, tools=[shelf], top_k=None),
    "talm": lambda model: ToolCaller(model, QA, SUMS, wb.tools.tool(shelf), 8),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("chat", [True, False])
@pytest.mark.parametrize("name", SOLVERS)
def test_a_preview_is_the_first_request_and_makes_no_call(name, chat):
    model = Scripted("", lambda *_: -1.0, chat=chat, cache=False)
    solver = SOLVERS[name](model)
    preview = solver.preview(ITEM)
    assert not model.asked
    solver(ITEM)
    assert preview.sent == model.asked[0]


@pytest.mark.parametrize("name", ["open book", "rerank", "ircot"])
def test_a_preview_says_when_no_passage_is_found(name):
    preview = SOLVERS[name](Scripted("", lambda *_: -1.0)).preview("Zzz?")
    assert any("No passage matches" in note for note in preview.notes)
