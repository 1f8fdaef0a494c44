import re
from functools import partial

import pandas as pd
import pytest
from scripted import Scripted
from teaching import Trainer

import workbench as wb
from workbench import reasoning, training
from workbench.training._working import leads_to

DEMOS = pd.DataFrame({"input": ["Double 50."], "rationale": ["50 + 50 = 100."], "target": ["100"]})


def doubling(numbers):
    return pd.DataFrame({"input": [f"Double {n}." for n in numbers], "target": [str(2 * n) for n in numbers]})


star = partial(training.star, validation=doubling([7, 8]))


def solver(alone, hinted=(), words="", demos=DEMOS, **options):
    """A chain that doubles the numbers `alone`, and those `hinted` if it is told the answer."""

    def reply(text, sampling):
        question = text.rpartition("Question:")[2]
        n = int(re.search(r"\d+", question)[0])
        if question.endswith("the answer is"):
            return " " + re.findall(r"= (\d+)", question)[-1]
        told = "Hint" in question
        total = 2 * n if n in alone or (told and n in hinted) else 0
        return f" {words * told}{n} + {n} = {total}.\nThe answer is {total}."

    return reasoning.chain_of_thought(Scripted(reply, **options), demos)


def test_three_solved_and_one_rationalised_make_four_records_without_the_hint():
    chain, trainer = solver([1, 2, 3], [4]), Trainer(solver([1, 2, 3, 4, 7], [5]).model, solver([7, 8]).model)
    learned = star(chain, doubling(range(1, 6)), rounds=2, steps=40, trainer=trainer)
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
        learned = star(chain, doubling([1, 2]), trainer=trainer, **options)
    assert not trainer.bases and learned.solver is chain and "Untrained" in repr(learned)


def test_a_verifier_sees_no_target_and_can_reject_a_right_answer():
    def verifier(answer, item):
        return "target" not in item and answer.value > 2

    options = {"rounds": 1, "verifier": verifier, "trainer": Trainer(Scripted())}
    learned = star(solver([1, 2]), doubling([1, 2]), **options)
    assert list(learned.tried.outcome) == ["rejected by the verifier", "kept"]


def test_raw_and_triggered_records_continue_the_prompt_that_the_solver_sends():
    for demos in (DEMOS, None):
        chain = solver([1], demos=demos, chat=False)
        [record] = star(chain, doubling([1]), rounds=1, trainer=Trainer(Scripted())).rounds[1].records
        assert any(asked.endswith(record.prompt) for asked in chain.model.asked)
        assert record.target == " 1 + 1 = 2.\nThe answer is 2.\n\n"


def test_votes_label_the_examples_and_targets_only_check_them():
    said = {"1": [2, 2, 9], "2": [7, 8, 9], "3": [5, 5, 5], "4": [8]}

    def reply(text, sampling):
        return f"It is so.\nThe answer is {said[re.findall(r'Double (.)', text)[-1]][sampling.index]}."

    chain = reasoning.chain_of_thought(Scripted(reply), DEMOS)
    voted = partial(
        training.star, chain, rounds=1, votes=3, validation=doubling([4]), trainer=Trainer(Scripted())
    )
    checked, blind = voted(doubling([1, 2, 3])), voted(doubling([1, 2, 3])[["input"]])
    assert [record.target[-2] for record in blind.rounds[1].records] == ["2", "5"]
    assert blind.rounds[1].records == checked.rounds[1].records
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


def test_the_trained_model_is_asked_as_it_was_trained_with_no_demonstrations():
    trained = solver([7, 8]).model
    learned = star(solver([1]), doubling([1]), rounds=1, trainer=Trainer(trained))
    assert learned.solver("Double 7.").value == 14
    assert "Double 50." not in str(trained.asked)


def test_answers_in_words_are_still_read_without_the_demonstrations():
    colours = pd.DataFrame({"input": ["Sea?", "Sky?", "Ink?"], "rationale": "I saw it.", "target": "blue"})
    model = Scripted(
        lambda text, _: " blue" if text.endswith("answer is") else "I saw it.\nThe answer is blue."
    )
    chain = reasoning.chain_of_thought(model, colours[:1])
    learned = training.star(chain, colours[1:], rounds=1, metric="exact", trainer=Trainer(model))
    assert learned.rounds[1].solver("Ice?").value == "blue"


def test_by_default_a_fifth_is_held_out_and_a_worse_round_is_not_given():
    chain, trainer = solver(range(1, 11)), Trainer(solver([]).model)
    learned = training.star(chain, doubling(range(1, 11)), trainer=trainer)
    assert [len(records) for records in trainer.records] == [8]
    assert [one.score for one in learned.rounds] == [1, 0]
    assert learned.solver is chain
    assert "no round beat that" in learned.summary


def test_without_targets_a_round_is_held_to_the_untrained_models_votes():
    chain, trainer = solver(range(1, 6)), Trainer(solver([]).model)
    learned = training.star(chain, doubling(range(1, 6))[["input"]], votes=3, trainer=trainer)
    assert [one.score for one in learned.rounds] == [1, 0]


@pytest.mark.parametrize(
    ("reply", "parse", "outcome"),
    [
        ("3 + 3 = 6.", None, "kept after a hint"),
        ("3 * 3 = 6.", None, "with sums that miss the hint"),
        ("It is doubled.", None, "with sums that miss the hint"),
        ("It is doubled.", str, "kept after a hint"),  # an answer in words has no sums to check
    ],
)
@pytest.mark.filterwarnings("ignore:Round 1 yielded")
def test_a_hinted_chain_must_work_its_number_out(reply, parse, outcome):
    model = Scripted(lambda text, _: f"{reply}\nThe answer is {6 if 'Hint' in text else 0}.")
    chain = reasoning.chain_of_thought(model, DEMOS, parse=parse)
    learned = star(chain, doubling([3]), rounds=1, trainer=Trainer(Scripted()))
    assert list(learned.tried.outcome) == [outcome]


@pytest.mark.parametrize(
    ("chain", "answer", "sound"),
    [
        ("He has 3 * 12 = 36 eggs.\nThen 36 - 5 = 31.", 31, True),
        ("3 boxes x 12 eggs = 36 eggs (and 36 eggs - 5 eggs = 31 eggs).", 31, True),
        ("(3 × 12) − 5 = 36 - 5 = 31", 31, True),
        ("It costs $1,200 / 3 = $<<1200/3=400>>400.", 400, True),
        ("That is 5 / 3 = 1.67 each.", 1.67, True),
        ("It is 3 boxes * 12 eggs/box = 36 eggs.", 36, True),
        ("It takes 3 * 60 = 180 minutes.", 180, True),
        ("He is short by 5 - 12 = -7.", -7, True),
        ("He has 3 + 12 + 5 = 31 eggs.", 31, False),  # a false sum
        ("He has 3 * 12 = 36 eggs. So he has 31.", 31, False),  # the sums end elsewhere
        ("He has 3 * 12 = 35, and 3 * 12 - 5 = 31.", 31, False),  # a false step on the way
        ("He has 26 + 5 = 31 eggs.", 31, False),  # a number from nowhere
        ("He had 31 + 5 = 36, so he has 36 - 5 = 31.", 31, False),  # it starts from the hint
        ("He has 24 + 7 = 31.", 31, False),
        ("He has 5 / (3 - 3) = 31.", 31, False),
        ("He has 31.", 31, False),
    ],
)
def test_what_counts_as_working_an_answer_out(chain, answer, sound):
    assert leads_to(answer, chain, "Three boxes of a dozen eggs cost $1,200, and 5 break.") == sound


def test_stop_keeps_the_finished_rounds_or_raises_if_there_are_none():
    chain, models = solver([1]), [solver([1, 7]).model]

    def trainer(model, records):
        if not models:
            raise wb.Stopped("Stopped.")
        return models.pop()

    learned = star(chain, doubling([1]), trainer=trainer)
    assert len(learned.rounds) == 2 and learned.stopped == "Stopped."
    with pytest.raises(wb.Stopped):
        star(chain, doubling([1]), trainer=trainer)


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
        ({}, "Add more, or pass validation="),
    ],
)
def test_bad_input_is_refused_before_any_call(options, message):
    chain = solver([1])
    with pytest.raises(wb.SetupError, match=message):
        training.star(chain, **{"examples": doubling([1]), "trainer": Trainer()} | options)
    assert not chain.model.asked
