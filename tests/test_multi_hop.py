import itertools

import pytest
from scripted import Scripted

import workbench as wb
from workbench import retrieval
from workbench.retrieval import Passage

BOOK = Passage("Tides was penned by Orla Venn.", "Tides")
AUTHOR = Passage("Orla Venn grew up at Marsk.", "Orla Venn")
INDEX = retrieval.bm25([BOOK, AUTHOR, Passage("Eels swim far.", "Eels")])
QUESTION = "Where is the writer of Tides from?"


def own(text):
    """The prompt from the item on, without its demonstrations."""
    return text[text.rindex("Question:") :]


def asker(text, sampling):
    """Left alone, it would invent each search result."""
    asked = own(text)
    if "follow up" not in asked:
        return "Orla Venn" if "Who penned" in asked else "Marsk"
    if asked.endswith("final answer is:"):
        return f" {asked.splitlines()[-2].partition(': ')[2]}.\nQuestion: next"
    if asked.endswith("Intermediate answer:"):
        return " Guess\nFollow up: more"
    return [
        " Yes.\nFollow up: Who penned Tides?\nIntermediate answer: Invented",
        "Follow up: Where did Orla Venn grow up?\nIntermediate answer: Invented",
        "So the final answer is: Invented",
    ][asked.count("Intermediate answer:")]


@pytest.mark.parametrize("chat", [True, False])
def test_two_follow_ups_cause_two_searches_with_the_sub_question_alone(chat):
    queries = []
    solver = retrieval.self_ask(Scripted(asker, chat=chat), lambda q, k: queries.append(q) or INDEX(q, k))
    answer = solver(QUESTION)
    assert queries == ["Who penned Tides?", "Where did Orla Venn grow up?"]
    assert [(hop.query, hop.said) for hop in answer.evidence.hops] == [
        (queries[0], "Orla Venn"),
        (queries[1], "Marsk"),
    ]
    assert (answer.value, answer.evidence.cited) == ("Marsk", (BOOK, AUTHOR))
    assert answer.rationale == retrieval.follow_ups(*((hop.query, hop.said) for hop in answer.evidence.hops))


def test_without_search_the_model_answers_its_own_follow_ups():
    answer = retrieval.self_ask(Scripted(asker))(QUESTION)
    assert [(hop.found, hop.said) for hop in answer.evidence.hops] == [((), "Guess")] * 2
    assert answer.value == "Guess"


def test_endless_follow_ups_are_capped_and_a_search_without_hits_is_unknown():
    model = Scripted(
        lambda text, sampling: " Zed" if text.endswith("is:") else "Follow up: Zebra?\nFollow up: No"
    )
    answer = retrieval.self_ask(model, INDEX, max_hops=3)(QUESTION)
    assert [(hop.query, hop.said) for hop in answer.evidence.hops] == [("Zebra?", "Unknown")] * 3
    assert answer.value == "Zed"


def test_no_follow_up_is_reported():
    model = Scripted(
        lambda text, sampling: " Zed" if text.endswith("is:") else " No.\nSo the final answer is: Zed"
    )
    answer = retrieval.self_ask(model, INDEX)(QUESTION)
    assert answer.value == "Zed" and "nothing was searched" in answer.notes[0]


def reasoner(text, sampling):
    asked = own(text)
    if "Answer:" in asked:
        return "Marsk" if AUTHOR.text in text else "Unknown"
    if "Marsk" in asked:
        return "So the answer is Marsk."
    return "She is from Marsk." if "Orla" in asked else "It is by Orla Venn. Eels swim far."


def test_ircot_finds_the_passage_that_one_search_misses():
    model = Scripted(reasoner)
    assert retrieval.open_book(model, INDEX, 3)(QUESTION).value == "Unknown"
    answer = retrieval.ircot(model, INDEX)(QUESTION)
    assert [(hop.query, hop.found) for hop in answer.evidence.hops] == [
        (QUESTION, (BOOK,)),
        ("It is by Orla Venn.", (AUTHOR,)),
        ("She is from Marsk.", ()),
    ]
    assert (answer.value, answer.evidence.passages, answer.evidence.cited) == (
        "Marsk",
        (BOOK, AUTHOR),
        (AUTHOR,),
    )
    assert len(answer.calls) == 4


def test_ircot_keeps_to_its_caps():
    serial = itertools.count()
    model = Scripted(lambda text, sampling: f"Step {next(serial)}.")
    answer = retrieval.ircot(model, lambda query, k: [BOOK, *(Passage(query, str(n)) for n in range(4))])(
        QUESTION
    )
    read = answer.evidence.passages
    assert len(read) == len(set(read)) == 15 and len(answer.evidence.hops) == 10
    assert len(retrieval.ircot(Scripted("The same."), INDEX)(QUESTION).evidence.hops) == 2
    with pytest.raises(wb.SetupError, match="max_steps=0"):
        retrieval.ircot(model, INDEX, max_steps=0)
