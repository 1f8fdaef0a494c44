import threading

import pytest
from panels import WAIT, visible
from panels import errors as errors
from scripted import Scripted
from test_call_tools import price, shopper
from test_react import PLAY, QUESTION, TASK, misled, player

import workbench as wb
from workbench import agents
from workbench.agents.environments.games import solution
from workbench.models import scope
from workbench.widgets.lessons.trace_panel import TracePanel

ITEM = {"input": QUESTION, "target": "Orla Venn"}


def press(panel, button=None):
    (button or panel.runner.start_button).click()
    panel.wait(WAIT)
    return panel.branches[-1] if panel.branches else None


def test_an_edited_thought_makes_a_branch_and_the_old_one_stays():
    panel = TracePanel(agents.react(Scripted(misled), TASK), [ITEM, "Another?"])
    old = press(panel)
    assert "Tides ✗ (target: Orla Venn)" in visible(old)
    old.editors[1].thought.value = "Read on."
    new = press(panel, old.editors[1].resume)
    assert panel.branches == [old, new] and old.editors[1].thought.value == "Enough."
    assert new.steps[0] == old.steps[0] and tuple(new.steps) == new.answer.steps
    assert all(text in visible(new) for text in ("from step 2 of branch 1", ">edited<", "Orla Venn ✓"))
    assert press(panel).steps == old.steps and len(panel.branches) == 3
    assert press(panel, panel.item.next) is None
    press(panel, panel.item.previous)
    press(panel, old.remove)
    assert panel.branches[0] is new


def test_a_third_branch_stands_beside_its_source_and_a_button_brings_back_the_other():
    panel = TracePanel(agents.react(Scripted(misled), TASK), ITEM)
    first = press(panel)
    second = press(panel, first.editors[1].resume)
    third = press(panel, first.editors[0].resume)
    assert panel.shown == [first, third]
    press(panel, *panel.others.children)
    assert panel.shown == [second, third]


def test_a_failure_after_resume_shows_at_that_step(errors):
    model = Scripted(misled, cache=False)
    panel = TracePanel(agents.react(model, TASK), ITEM)
    step = press(panel).editors[1]

    def down(text, sampling):
        raise wb.ModelError("The server is down.")

    model.reply, step.thought.value = down, "Read on."
    press(panel, step.resume)
    assert "The server is down." in errors.take()
    assert "The server is down." in visible(step)
    assert step.thought.value == "Read on."


def test_native_calls_stand_beside_the_text_form_of_the_same_tools():
    def reply(text, sampling):
        written = player([("Ask.", "price[tea]"), ("So.", "finish[2.5]")])
        return (shopper("tea") if sampling.tools else written)(text, sampling)

    panel = TracePanel(agents.call_tools(Scripted(reply), [price]), "What is tea?")
    press(panel)
    panel.method.value = "dense"
    press(panel)
    assert [branch.steps[0].action for branch in panel.shown] == ["price(item='tea')", "price[tea]"]


def test_a_bad_edit_is_explained_and_stays_as_typed(errors):
    panel = TracePanel(agents.react(Scripted(misled), TASK), ITEM)
    step = press(panel).editors[1]
    step.action.value = "Marsk"
    press(panel, step.resume)
    assert "is no action" in errors.take() and len(panel.branches) == 1 and step.action.value == "Marsk"
    assert "is no action" in step.notice.text
    step.action.value = "finish[<b>Marsk]"
    assert "&lt;b&gt;Marsk ✗" in visible(press(panel, step.resume))


def test_steps_stream_in_and_a_stopped_trace_can_be_resumed():
    waiting, release = threading.Event(), threading.Event()

    def reply(text, sampling):
        while text.endswith("Thought 2:") and not release.wait(0.01):
            waiting.set()
            scope.current().check()
        return player(PLAY)(text, sampling)

    panel = TracePanel(agents.react(Scripted(reply), TASK), QUESTION)
    panel.runner.start_button.click()
    assert waiting.wait(WAIT)
    [branch] = panel.branches
    [step] = branch.editors
    step.resume.click()
    assert "under way" in step.notice.text and panel.runner.start_button.disabled
    press(panel, panel.runner.stop_button)
    assert "Unfinished" in visible(branch)
    release.set()
    assert press(panel, step.resume).answer.value == "Marsk"


def test_each_method_keeps_its_prompt_and_resumes_its_own_branches():
    model = Scripted(player(PLAY))
    panel = TracePanel(agents.react(model, TASK), QUESTION)
    first = press(panel)
    panel.editor.instruction.value = "Mine."
    panel.method.value, panel.max_steps.value = "none", 2
    assert "Mine." not in panel.solver.prompt.instruction
    assert "step limit" in visible(press(panel))
    again = press(panel, first.editors[1].resume)
    assert again.agent.thoughts == "dense" and model.asked[-1][0]["content"].startswith("Mine.")


def test_a_failed_call_leaves_no_empty_branch(errors):
    def reply(text, sampling):
        raise wb.ModelError("The server is down.")

    assert press(TracePanel(agents.react(Scripted(reply), TASK), QUESTION)) is None
    assert "The server is down." in errors.take()


def test_a_game_brings_its_tasks_and_shows_its_reward():
    game = agents.shop()
    panel = TracePanel(agents.react(Scripted(player([("", "think[Hm.]"), *solution(game, 0)])), game))
    branch = press(panel)
    assert "Reward: 1" in visible(branch) and panel.item.input.disabled
    branch.editors[0].thought.value = "Quick."
    assert press(panel, branch.editors[0].resume).steps[0].thought == "Quick."


def test_no_agent_and_no_task_are_refused(errors):
    with pytest.raises(wb.SetupError, match="is not an agent"):
        TracePanel(Scripted())
    press(TracePanel(agents.react(Scripted(), TASK)))
    assert "The task is empty" in errors.take()
