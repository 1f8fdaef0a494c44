import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import retrieval
from workbench.evidence import Candidate
from workbench.models import Completion
from workbench.retrieval import Passage, _open_book, _rerank_factors

ONE, TWO = (
    Passage("Ann lives in Arl.", "one.txt", score=0.3),
    Passage("Ann left for Bree.", "two.txt", score=0.1),
)


def both(query, k):
    return [ONE, TWO][:k]


def last(text):
    return text.rpartition("\n\n")[2]


def test_open_book_shows_the_evidence_and_cites_the_passage_that_holds_the_answer():
    model = Scripted("Bree\nQuestion: more", chat=False)
    solver = retrieval.open_book(model, both, 2)
    answer = solver("Where is Ann?")
    assert last(model.asked[0]) == f"Evidence: {ONE}\n{TWO}\nQuestion: Where is Ann?\nAnswer:"
    assert solver.preview("Where is Ann?").text == model.asked[0]
    assert (answer.value, answer.evidence.cited, answer.evidence.passages) == ("Bree", (TWO,), (ONE, TWO))
    assert "Cites two.txt, passage 1" in answer._repr_html_()
    assert wb.reasoning.self_consistency(solver, 2)("Where is Ann?").evidence.cited == (TWO,)


def test_an_answer_in_no_passage_says_so():
    answer = retrieval.open_book(Scripted("Ar"), both, 2)("Where?")
    assert answer.notes == (_open_book.NOT_QUOTED,) and answer.evidence.cited == (ONE, TWO)


def test_closed_book_and_the_two_orders_differ_only_in_the_evidence():
    model = Scripted("x", chat=False)
    retrieval.closed_book(model)("Where?")
    for solver in retrieval.evidence_order(retrieval.open_book(model, both)).values():
        solver("Where?")
    closed, first, second = (text.split("\n") for text in model.asked)
    assert closed == [line for line in first if not line.startswith("Evidence")]
    assert sorted(first) == sorted(second) and second[-3:] == [
        "Question: Where?",
        f"Evidence: {ONE}",
        "Answer:",
    ]


@pytest.mark.parametrize("make", [retrieval.open_book, retrieval.rerank, retrieval.ircot])
def test_no_hits_cost_no_call(make):
    model = Scripted("x", lambda text, ending: -1)
    answer = make(model, retrieval.bm25([ONE]))("zebra?")
    assert (answer.status, answer.notes, model.asked) == ("unparsed", (_open_book.NO_HITS,), [])


@pytest.mark.parametrize("make", [retrieval.open_book, retrieval.rerank, retrieval.ircot])
def test_a_passage_that_does_not_fit_is_dropped_whole_and_reported(make):
    long = Passage("lengthy " * 600, "long.txt", score=1)
    model = Scripted("The answer is Arl", lambda text, ending: -1, context=500)
    answer = make(model, lambda query, k: [long, ONE])("Where?")
    assert (answer.evidence.passages, answer.evidence.dropped) == ((ONE,), (long,))
    assert "Dropped 1 of 2 passages to fit the context." in answer.notes
    assert "lengthy" not in str(model.asked)
    with pytest.raises(wb.PromptTooLong, match="No passage fits"):
        make(model, lambda query, k: [long])("Where?")


def judge(text, ending):
    """The probabilities of the worked example: A has (0.2, 0.9) after the two passages, and B (0.5, 0.05)."""
    asked, second, said = last(text), TWO.text in last(text), ending.strip()
    if asked.startswith("Question"):
        return math.log(0.001)
    if asked.endswith("Answer:"):
        direct = {"A": (0.2, 0.9), "B": (0.5, 0.05)}[said][second]
        return math.log(direct if "Question" in asked else 0.3)
    return math.log(0.01 if "Answer" not in asked else 0.02 if "Answer: A" in asked and second else 0.004)


def worked():
    return Scripted(
        lambda text, sampling: " B" if TWO.text in last(text) else " A" if not sampling.seed else "a.", judge
    )


def test_rag_sums_over_passages_with_their_prior():
    answer = retrieval.rerank(worked(), both, "rag")("Where?")
    totals = _rerank_factors.totals(answer.evidence.candidates, summed=True)
    assert {said: math.exp(log) for said, log in totals.items()} == pytest.approx({"A": 0.375, "B": 0.3875})
    assert answer.value == "B"


def test_rag_survives_tiny_probabilities():
    pairs = [Candidate(said, ONE, {}, score) for said, score in [("A", -900), ("A", -900), ("B", -899.5)]]
    assert _rerank_factors.totals(pairs, summed=True) == pytest.approx({"A": -900 + math.log(2), "B": -899.5})


def test_the_noisy_channel_is_a_product_of_experts():
    channel = retrieval.rerank(worked(), both, "noisy_channel")("Where?")
    best = channel.evidence.candidates[0]
    assert (channel.value, best.passage, math.exp(best.score)) == ("A", TWO, pytest.approx(0.6))
    weights = dict(zip(_rerank_factors.FACTORS, (0, 1, 1, -1, 0, 0), strict=True))
    experts = retrieval.rerank(worked(), both, weights=weights)("Where?").evidence.candidates
    assert [one.score for one in experts] == pytest.approx([one.score for one in channel.evidence.candidates])
    assert np.exp(list(experts[0].factors.values())) == pytest.approx([0.9, 0.02, 0.3, 0.01, 0.25, 0.001])


def test_each_conditional_has_its_demonstrations_rearranged():
    model = worked()
    retrieval.rerank(model, both, demos=_open_book.DEMOS.head(1), k=1)("Where?")
    for text in model.asked:
        shot, own = (
            [line.partition(":")[0] for line in part.split("\n")] for part in text.split("\n\n")[-2:]
        )
        assert shot[: len(own)] == own
    assert len({last(text) for text in model.asked}) == 5


def test_rerankers_refuse_before_any_call():
    chat_only = Scripted("x")
    for make in (lambda: retrieval.rerank(chat_only, both), lambda: retrieval.generated_knowledge(chat_only)):
        with pytest.raises(wb.SetupError, match="log-probability"):
            make()
    bad = [
        ({"method": "poe"}, "Choose from"),
        ({"weights": {"P(a)": 1}}, "P\\(a\\|q,p\\)"),
        ({"weights": {"prior": math.nan}}, "numbers"),
        ({"method": "rag", "weights": {"prior": 1}}, "fixed weights"),
        ({"prompt": "{evidence} {input}\n{target}"}, "three lines"),
        ({"prompt": "{input}\n{target}"}, "never shows the passages"),
    ]
    for options, cause in bad:
        with pytest.raises(wb.SetupError, match=cause):
            retrieval.rerank(worked(), both, **options)


def test_tuning_learns_which_factor_to_trust():
    held_out = pd.DataFrame({"input": [f"Where, {n}?" for n in range(12)], "target": "B"})
    solver = retrieval.rerank(worked(), both)
    tuned = retrieval.tune_weights(solver, held_out)
    assert (solver("New?").value, tuned("New?").value) == ("A", "B")
    assert tuned.weights["P(q|a,p)"] < solver.weights["P(q|a,p)"]
    with pytest.raises(wb.SetupError, match="nothing to learn"):
        retrieval.tune_weights(solver, held_out.assign(target="C"))


def test_a_saved_run_keeps_its_evidence(tmp_path):
    table = pd.DataFrame({"input": ["Where?"], "target": "A", "gold_sources": "two.txt | three.txt"})
    run = wb.evaluate(retrieval.rerank(worked(), both), table)
    for loaded in map(
        wb.load_run, [run.save(tmp_path / "run.json"), Path(__file__).parent / "formats/run-2.json"]
    ):
        assert loaded.answers[0].evidence == run.answers[0].evidence
        assert retrieval.recall_of(loaded).score == 0.5


def test_recall_counts_what_was_read_even_without_an_answer():
    table = pd.DataFrame({"input": ["Where?"], "target": "A", "gold_sources": "one.txt"})
    run = wb.evaluate(retrieval.open_book(Scripted(Completion("Well", "length")), both), table)
    assert (run.score, retrieval.recall_of(run).score) == (0, 1)


def test_the_conflict_tells_memory_from_evidence():
    facts = pd.DataFrame(
        {
            "input": ["Who leads?"],
            "target": "Bo",
            "gold_old": "Al",
            "gold_evidence": "Bo leads.",
            "gold_old_evidence": "Al leads.",
            "gold_date": "2040",
        }
    )

    def reply(text, sampling):
        shown = last(text)
        return (
            "Al or Bo" if "Al leads.\n(2040): Bo" in shown else "Bo" if "Evidence: (2040)" in shown else "Al"
        )

    table = retrieval.memory_conflict(Scripted(reply, chat=False), facts).set_index("evidence")
    assert table[["newer", "older", "neither"]].idxmax(axis=1).to_dict() == {
        "none": "older",
        "older": "older",
        "newer": "newer",
        "older, then newer": "neither",
        "newer, then older": "newer",
    }
    fewer = retrieval.memory_conflict(Scripted("Al"), facts.drop(columns="gold_old_evidence"))
    assert fewer.evidence.tolist() == ["none", "newer"]


def test_generated_knowledge_takes_the_surest_statement():
    firsts = {"F0.": 0.7, "F1.": 0.2, "F2.": 0.7, "Which?": 0.6}

    def score(text, ending):
        first = firsts[text.split()[1]]
        return math.log(first if ending == " x" else 1 - first) - 3

    model, item = (
        Scripted(lambda text, sampling: f"F{sampling.index}.", score),
        {"input": "Which?", "choices": "x | y"},
    )
    answer = retrieval.generated_knowledge(model, 3)(item)
    assert (answer.value, answer.rationale, len(answer.calls)) == ("y", "F1.", 3 + 4)
    assert answer.probs["y"] == pytest.approx(0.8 / 1.5)
    assert retrieval.generated_knowledge(model, 3, rule="sum")(item).value == "x"
    assert retrieval.generated_knowledge(model, 0)(item).probs == pytest.approx({"x": 0.6, "y": 0.4})
    given = retrieval.generated_knowledge(model, column="facts")(item | {"facts": '["F1.", "F1."]'})
    assert (given.value, len(given.calls)) == ("y", 2)
    with pytest.raises(wb.SetupError, match="no choices"):
        retrieval.generated_knowledge(model)("Which?")
