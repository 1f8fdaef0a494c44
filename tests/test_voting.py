"""Self-consistency, and the other votes over chains."""

import itertools
import re

import pandas as pd
import pytest
from scripted import Scripted

import workbench as wb
from workbench import reasoning
from workbench.models import scope
from workbench.models.calls import as_text

DEMOS = pd.DataFrame({"input": ["q1", "q2", "q3"], "rationale": ["r1", "r2", "r3"], "target": [*"123"]})


def sampled(*replies):
    """A model whose nth sample is the nth reply."""
    return Scripted(lambda text, sampling: replies[scope.current().sample.index])


def chains(*pairs):
    model = sampled(*("Step.\n" * steps + f"The answer is {value}." for steps, value in pairs))
    return reasoning.chain_of_thought(model, DEMOS)


def test_answers_vote_and_unreadable_ones_abstain():
    solver = chains((1, "26"), (1, "18"), (2, "18.0"), (1, "hm"), (1, "hm"), (1, "hm"))
    answer = reasoning.self_consistency(solver, 6)("q")
    assert answer.value == 18 and answer.probs == pytest.approx({"26": 1 / 3, "18": 2 / 3})
    assert len(answer.calls) == 6


def test_spellings_of_a_number_vote_together_and_ties_go_to_the_first():
    assert reasoning.vote([wb.Answer(v) for v in ("7", "7", "1,000", "$1000", 1000.0)]).value == "1,000"
    assert reasoning.vote([wb.Answer(v) for v in "baab"]).value == "b"


def test_any_function_can_be_sampled():
    model = sampled("a", "b", "b")
    assert reasoning.self_consistency(lambda item: model.generate(item["input"])[0].text, 3)("q").value == "b"


def test_samples_are_drawn_as_asked_and_more_votes_reuse_the_first():
    seen = []
    model = Scripted(lambda text, sampling: seen.append((sampling.temperature, sampling.top_k)) or "1")
    for n in (3, 5):
        reasoning.self_consistency(wb.answer(model, "{input}"), n)("q")
    assert seen == [(0.7, 40)] * 5


def test_votes_that_could_not_differ_are_refused():
    with pytest.raises(wb.SetupError, match="temperature above 0"):
        reasoning.self_consistency(chains(), temperature=0)
    with pytest.raises(wb.SetupError, match="generates no text"):
        reasoning.self_consistency(lambda item: 1, 3)("q")


def test_a_verifier_rejects_votes_and_never_sees_the_target():
    solver, seen = chains((1, 3), (1, 3), (1, 4)), []

    def even(answer, item):
        seen.append(set(item))
        return answer.value % 2 == 0

    assert reasoning.self_consistency(solver, 3, verifier=even)({"input": "q", "target": "4"}).value == 4
    assert seen == [{"input"}] * 3
    none = reasoning.self_consistency(solver, 2, verifier=even)("q")
    assert none.status == "unparsed" and none.notes == ("No sample passed the verifier.",)
    with pytest.raises(wb.SetupError, match="The verifier gave None"):
        reasoning.self_consistency(solver, 2, verifier=lambda answer, item: None)("q")


@pytest.mark.parametrize(("k", "winner"), [(3, 2), (5, 1)])
def test_only_the_longest_chains_vote(k, winner):
    solver = chains((1, 1), (2, 1), (2, 1), (5, 2), (6, 2))
    assert reasoning.complexity_consistency(solver, 5, k)("q").value == winner


def shown(prompt):
    return tuple(re.findall(r"(q\d)\b.*?\b(r\d|mine|wrong)\nThe answer is (\d)", as_text(prompt), re.DOTALL))


ROWS = tuple(DEMOS.itertuples(index=False, name=None))


def test_shuffling_keeps_the_demonstrations_and_repeats_no_order():
    model = Scripted("So.\nThe answer is 5.")
    assert reasoning.shuffled_orders(reasoning.chain_of_thought(model, DEMOS), 6)("new").value == 5
    assert sorted(map(shown, model.asked)) == sorted(itertools.permutations(ROWS))


def test_only_right_rationales_replace_and_no_question_or_answer_changes():
    model = Scripted(
        lambda text, _: ("mine" if text.rfind("q2") > text.rfind("r3") else "wrong") + "\nThe answer is 2."
    )
    ensemble = reasoning.rewritten_rationales(reasoning.chain_of_thought(model, DEMOS), 3, samples=2)
    assert {len(shown(prompt)) for prompt in model.asked} == {2}
    model.asked.clear()
    ensemble("new")
    assert set(map(shown, model.asked)) == {(ROWS[0], ("q2", "mine", "2"), ROWS[2])}
    with pytest.raises(wb.SetupError, match="None of the model's 6 chains"):
        reasoning.rewritten_rationales(
            reasoning.chain_of_thought(Scripted("x\nThe answer is 9"), DEMOS), samples=2
        )


def test_the_curve_is_the_vote_of_the_first_samples():
    solver = chains((1, 3), (1, 4), (1, 4))
    table = pd.DataFrame({"input": ["a", "b", "c", "d"], "target": ["4", "4", "4", "3"]})
    voter = reasoning.self_consistency(solver, 3)
    curve = reasoning.voting_curve(voter, table)
    assert curve.score.tolist() == [0.25, 0.25, 0.75] and len(solver.model.asked) == 12
    run = wb.evaluate(voter, table)
    assert curve.iloc[-1][["low", "high", "tokens"]].tolist() == [*run.interval, run.table.tokens.mean()]
    [left, right] = reasoning.plot_voting(curve).select_traces({"mode": "lines+markers"})
    assert list(left.y) == [25, 25, 75]
    assert list(right.x) == curve.tokens.tolist()
