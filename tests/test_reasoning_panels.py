import threading

import pandas as pd
import pytest
from panels import WAIT, held, visible
from panels import errors as errors
from scripted import Scripted
from words import SIZES, WORDS, engineer

import workbench as wb
from workbench import widgets
from workbench.models import scope
from workbench.models.calls import as_text

QUESTIONS = pd.DataFrame({"input": ["Apples?", "Pears?"], "target": ["$4", "3"]})
DEMOS = pd.DataFrame({"input": ["One?"], "rationale": ["So."], "target": ["1"]})


def thinker(values=("3", "4", "4.0", "hm")):
    return Scripted(
        lambda text, _: f"<b>Thought {(n := scope.current().sample.index)}\nThe answer is {values[n]}."
    )


def press(panel, button):
    button.click()
    panel.wait(WAIT)


def test_chains_are_grouped_under_their_votes():
    panel = widgets.ChainPanel(thinker(), QUESTIONS, DEMOS, samples=4)
    press(panel, panel.runner.start_button)
    html = panel.votes.value
    marks = [
        "4 wins, with 2 of 4",
        "4 ✓",
        "67%",
        "4 · 2 chains",
        "Thought 2",
        "3 · 1 chain",
        "no vote",
        "Thought 3",
    ]
    assert sorted(marks, key=html.index) == marks and "<b>" not in html


def test_a_typed_question_may_have_an_answer_in_words():
    panel = widgets.ChainPanel(thinker(("Paris", "paris", "Lyon")), QUESTIONS, DEMOS, samples=3)
    panel.item.input.value = "What is the capital of France?"
    press(panel, panel.runner.start_button)
    assert "Paris wins, with 2 of 3" in panel.votes.value


def test_the_knobs_reach_the_model_and_fade_old_results():
    seen = []
    model = Scripted(lambda text, sampling: seen.append(sampling.temperature) or " So.\nThe answer is 2.")
    panel = widgets.ChainPanel(model, "Apples?", DEMOS, samples=1)
    press(panel, panel.runner.start_button)
    panel.samples.value, panel.temperature.value, panel.trigger.value = 3, 1.2, "Ponder."
    panel.item.input.value = "Plums?"
    assert "wb-stale" in panel.votes._dom_classes and "Plot what" not in visible(panel)
    press(panel, panel.runner.start_button)
    assert seen == [0.7, 1.2, 1.2, 1.2] and "wb-stale" not in panel.votes._dom_classes
    assert "Plums?" in as_text(model.asked[-1]) and as_text(model.asked[-1]).endswith("Ponder.")
    assert panel.pane.preview.text == as_text(model.asked[-1])


@pytest.mark.parametrize(("values", "targets"), [("344", ["$4", "4"]), (("Rome", "Oslo", "oslo"), "Oslo")])
def test_the_plot_of_what_votes_buy(values, targets):
    panel = widgets.ChainPanel(thinker(values), QUESTIONS.assign(target=targets), DEMOS, samples=3)
    press(panel, panel.plotter.start_button)
    assert panel.curve.score.tolist() == [0, 0, 1]
    assert panel.curves.figure.data[1].y == (0, 0, 100)
    assert "0% with one sample, and 100% with 3." in panel.plot.value


def test_an_empty_question_and_stop(errors):
    model, waiting, _ = held(0)
    panel = widgets.ChainPanel(model, " ")
    press(panel, panel.runner.start_button)
    assert "question is empty" in errors.take()
    panel.item.input.value = "Apples?"
    panel.runner.start_button.click()
    assert waiting.wait(WAIT)
    press(panel, panel.runner.stop_button)
    assert "Stopped" in visible(panel.runner) and not panel.answers


def test_the_board_grows_live_and_an_entry_pays_only_for_itself(errors):
    model, drawn = engineer(), []
    panel = widgets.LeaderboardPanel(model, WORDS, **SIZES)
    panel.board.observe(lambda change: drawn.append(change.new), "value")
    press(panel, panel.runner.start_button)
    assert (
        len(drawn) > 3 and panel.result.instruction == "Do 60 well." and "On unseen items" in visible(panel)
    )
    model.asked.clear()
    panel.entry.value = "Do 100 well <i>."
    press(panel, panel.enter_button)
    assert len(model.asked) == 40 and all("Do 100 well" in as_text(prompt) for prompt in model.asked)
    assert panel.board.value.index("Do 100 well &lt;i&gt;.") < panel.board.value.index("Do 60 well.")
    assert panel.comparison.comparison.b.score == 1, "the verdict is on the entry, so a win is no alarm"
    for text, message in (("", "Type an instruction"), ("do 100 well <i>", "entered already")):
        panel.entry.value = text
        press(panel, panel.enter_button)
        assert message in errors.take()


@pytest.mark.parametrize("compete", [True, False])
def test_competing_or_stopping_in_the_middle_of_a_search(compete):
    waiting, release = threading.Event(), threading.Event()

    def hold():
        if len(model.asked) > 26:
            waiting.set()
            while not release.wait(0.01):
                scope.current().check()

    model = engineer(on_call=hold)
    panel = widgets.LeaderboardPanel(model, WORDS, **SIZES)
    panel.runner.start_button.click()
    assert waiting.wait(WAIT)
    panel.entry.value = "Do 100 well."
    (panel.enter_button if compete else panel.runner.stop_button).click()
    release.set()
    panel.wait(WAIT)
    assert (panel.result.instruction == "Do 100 well.") == compete == (panel.result.test_run is not None)
    assert ("not measured on unseen items" in visible(panel)) != compete


def test_a_set_with_a_context_starts_with_it_in_the_prompt():
    playground = widgets.Playground(
        wb.load_dataset("claims", "test"), Scripted(score=lambda text, label: -1.0)
    )
    playground.wait(WAIT)
    assert playground.editor.prompt.template.startswith("Context: {context}\n")
