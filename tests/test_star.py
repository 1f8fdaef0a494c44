import re
from functools import partial

import pandas as pd
import pytest
from scripted import Scripted
from teaching import Trainer

import workbench as wb
from workbench import reasoning, training

DEMOS = pd.DataFrame({"input": ["Double 50."], "rationale": ["50 + 50 = 100."], "target": ["100"]})


def doubling(numbers):
    return pd.DataFrame({"input": [f"Double {n}." for n in numbers], "target": [str(2 * n) for n in numbers]})


def solver(alone, hinted=(), words="", demos=DEMOS, **options):
    """A chain that doubles the numbers `alone`, and those `hinted` if it is told the answer."""

    def reply(text, sampling):
        question = text.rpartition("Question:")[2]
        n = int(re.search(r"\d+", question)[0])
        if question.endswith("the answer is"):
            return f" {2 * n}"
        told = "Hint" in question
        total = 2 * n if n in alone or (told and n in hinted) else 0
        return f" {words * told}{n} + {n} = {total}.\nThe answer is {total}."

    return reasoning.chain_of_thought(Scripted(reply, **options), demos)


def test_three_solved_and_one_rationalised_make_four_records_without_the_hint():
    chain, trainer = solver([1, 2, 3], [4]), Trainer(solver([1, 2, 3, 4], [5]).model, Scripted())
    learned = training.star(chain, doubling(range(1, 6)), rounds=2, steps=40, trainer=trainer)
    first, second = trainer.records
    assert (len(first), len(second)) == (4, 5)
    question = [{"role": "user", "content": "Question: Double 4.\nAnswer:"}]
    assert first[3] == training.Record(question, "4 + 4 = 8.\nThe answer is 8.")
    assert "hint" not in str(trainer.records).lower()
    assert trainer.bases == [chain.model] * 2
    assert trainer.options == [{"steps": 40}, {"steps": 48}]
    assert learned.model is trainer.models[1] and learned.rounds[0].solver is chain
    assert list(learned.tried.outcome[:5]) == ["kept"] * 3 + ["kept after a hint", "wrong"]
    hinted = [str(prompt) for prompt in chain.model.asked if "Hint" in str(prompt)]
    assert len(hinted) == 2 and all("Double 50. (Hint: the answer is 100.)" in text for text in hinted)


@pytest.mark.parametrize("options", [{"hint": None}, {}, {"verifier": lambda answer, item: False}])
def test_a_round_without_examples_says_why_and_trains_nothing(options):
    chain, trainer = solver([], [1, 2], words="By the hint, "), Trainer()
    with pytest.warns(UserWarning, match="Round 1 yielded no new examples: 2 wrong. A model must"):
        learned = training.star(chain, doubling([1, 2]), trainer=trainer, **options)
    assert not trainer.bases and learned.solver is chain and "Untrained" in repr(learned)


def test_a_verifier_sees_no_target_and_can_reject_a_right_answer():
    def verifier(answer, item):
        return "target" not in item and answer.value > 2

    options = {"rounds": 1, "verifier": verifier, "trainer": Trainer(Scripted())}
    learned = training.star(solver([1, 2]), doubling([1, 2]), **options)
    assert list(learned.tried.outcome) == ["rejected by the verifier", "kept"]


def test_raw_and_triggered_records_continue_the_prompt_that_the_solver_sends():
    for demos in (DEMOS, None):
        chain = solver([1], demos=demos, chat=False)
        [record] = training.star(chain, doubling([1]), rounds=1, trainer=Trainer(Scripted())).records
        assert chain.model.asked[0].endswith(record.prompt)
        assert record.target == " 1 + 1 = 2.\nThe answer is 2.\n\n"


def test_votes_label_the_examples_and_targets_only_check_them():
    said = {"1": [2, 2, 9], "2": [7, 8, 9], "3": [5, 5, 5]}

    def reply(text, sampling):
        return f"It is so.\nThe answer is {said[re.findall(r'Double (.)', text)[-1]][sampling.index]}."

    chain = reasoning.chain_of_thought(Scripted(reply), DEMOS)
    star = partial(training.star, chain, rounds=1, votes=3, trainer=Trainer(Scripted()))
    checked, blind = star(doubling([1, 2, 3])), star(doubling([1, 2, 3])[["input"]])
    assert [record.target[-2] for record in blind.records] == ["2", "5"] and blind.records == checked.records
    assert list(checked.tried.agreement.round(2)) == [0.67, 0.33, 1.0]
    assert list(checked.tried.right) == [True, False, False] and blind.tried.right.isna().all()


def test_rounds_end_when_validation_levels_off_and_the_best_is_given():
    trainer = Trainer(solver([1, 7, 8]).model, solver([1, 7]).model)
    learned = training.star(
        solver([1]), doubling([1]), rounds=5, validation=doubling([7, 8]), trainer=trainer
    )
    assert [one.score for one in learned.rounds] == [0, 1, 0.5]
    assert learned.model is trainer.models[0] and "round 2" in learned.stopped
    assert "1 kept" in learned._repr_html_()


def test_stop_keeps_the_finished_rounds_or_raises_if_there_are_none():
    chain, models = solver([1]), [solver([1]).model]

    def trainer(model, records):
        if not models:
            raise wb.Stopped("Stopped.")
        return models.pop()

    learned = training.star(chain, doubling([1]), trainer=trainer)
    assert len(learned.rounds) == 2 and learned.stopped == "Stopped."
    with pytest.raises(wb.Stopped):
        training.star(chain, doubling([1]), trainer=trainer)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trainer": training.fine_tune}, "no gradients"),
        ({"trainer": partial(training.fine_tune, rank=2)}, "no gradients"),
        ({"trainer": "lora"}, "not a function"),
        ({"rounds": 0}, "rounds=0"),
        ({"votes": 1}, "votes=1"),
        ({"hint": "Think."}, "must hold {target}"),
        ({"hint": "{target} {lable}"}, "lable"),
        ({"examples": doubling([1])[["input"]]}, "votes=5"),
        ({"validation": doubling([1])}, "also validation"),
    ],
)
def test_bad_input_is_refused_before_any_call(options, message):
    chain = solver([1])
    with pytest.raises(wb.SetupError, match=message):
        training.star(chain, **{"examples": doubling([1]), "trainer": Trainer()} | options)
    assert not chain.model.asked
