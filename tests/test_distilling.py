import pandas as pd
import pytest
from scripted import Scripted
from teaching import Trainer, learnt

import workbench as wb
from workbench import agents, training

PAGES = pd.DataFrame({"title": ["Tea", "Jam"], "text": ["Tea is hot.", "Jam is sweet."]})
EXAMPLES = pd.DataFrame({"input": ["How is Tea?", "How is Jam?"], "target": ["hot", "sweet"]})


def reply(text, sampling):
    """It says that everything is hot."""
    if text.endswith("Thought 1:"):
        return f" I need the page.\nAction 1: search[{text.rpartition('How is ')[2][:3]}]"
    return " It is hot.\nAction 2: finish[hot]"


def teacher(chat=False):
    return agents.react(Scripted(reply, chat=chat), agents.questions(PAGES))


def distilled(format, trained="", chat=False):
    trainer = Trainer(Scripted(trained, chat=chat))
    return training.distil(teacher(chat), Scripted(chat=chat), EXAMPLES, format, trainer=trainer)


def test_only_a_successful_trajectory_is_trained_on_and_its_observations_are_given():
    learned = distilled("react", reply)
    [record] = learned.records
    assert record.prompt + record.target == (
        "Question: How is Tea?\nThought 1: I need the page.\nAction 1: search[Tea]\n"
        "Observation 1: Tea is hot.\nThought 2: It is hot.\nAction 2: finish[hot]\nObservation"
    )
    assert "Tea is hot" not in learnt(record) and "search[Tea]\nObservation It is hot." in learnt(record)
    assert list(learned.tried.outcome) == ["kept", "wrong"]
    assert learned.solver("How is Jam?").steps[0].observation == "Jam is sweet."
    assert learned.model.asked[0] == "Question: How is Jam?\nThought 1:"
    assert learned.rounds[0].solver.preview("How is Jam?").shots == 5


def test_act_keeps_no_thought_and_cot_no_action():
    [acted] = distilled("act").records
    assert acted.prompt.endswith("Action 1:") and "search[Tea]" in acted.target
    assert "Thought" not in acted.target and "I need" not in acted.target
    learned = distilled("cot", " It is so.\nAnswer: sweet")
    target = " I need the page. It is hot.\nAnswer: hot\n\n"
    assert learned.records == (training.Record("Question: How is Tea?\nThought:", target),)
    assert learned.solver("How is Jam?").value == "sweet"


def test_in_chat_each_step_is_a_record_with_the_prompt_that_the_student_will_see():
    learned = distilled("react", reply, chat=True)
    learned.solver("How is Tea?")
    assert [record.prompt for record in learned.records] == learned.model.asked
    assert learned.records[1].target == " It is hot.\nAction 2: finish[hot]"


def test_a_right_answer_that_the_teacher_was_made_to_give_is_not_learnt():
    model = Scripted(
        lambda text, _: "hot]" if text.endswith("finish[") else " I look.\nAction 1: search[Tea]", chat=False
    )
    agent = agents.react(model, agents.questions(PAGES), max_steps=1)
    assert agent("How is Tea?").value == "hot"
    with pytest.warns(UserWarning, match="no new examples: 1 ended by step limit"):
        training.distil(agent, Scripted(), EXAMPLES.head(1), trainer=Trainer())


def test_a_teacher_that_never_succeeds_is_reported():
    game, trainer = agents.shop(), Trainer()
    with pytest.warns(UserWarning, match="no new examples: 2 ended by unparsed. Use a larger teacher"):
        training.distil(agents.react(Scripted("Hm."), game), Scripted(), game.examples(2), trainer=trainer)
    assert not trainer.bases


def test_bad_input_is_refused_before_the_teacher_is_asked():
    agent, game = teacher(), agents.shop()
    for asked, options, message in [
        (agent, {"trainer": training.fine_tune}, "no gradients"),
        (agent, {"format": "standard"}, "Choose from react"),
        (agent, {"threshold": "high"}, "threshold="),
        (agents.act(agent.model, agent.task), {}, "needs thoughts"),
        (agents.react(agent.model, game), {"format": "cot"}, "won by actions"),
        (agent.model, {}, "not an agent"),
    ]:
        with pytest.raises(wb.SetupError, match=message):
            training.distil(asked, Scripted(), EXAMPLES, **{"trainer": Trainer()} | options)
    assert not agent.model.asked
