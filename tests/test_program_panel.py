import pytest
from panels import WAIT, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench.widgets.lessons.program_panel import ProgramPanel

QUESTION = "How many are 3 bags of 4?"


def repairer(text, sampling):
    if text.endswith("Answer:"):
        return " <b>12"
    return "total = 3 * 4" if "program failed" in text else "total = bags * 4"


def press(panel, runner):
    runner.start_button.click()
    panel.wait(WAIT)
    return visible(panel)


def test_a_repair_is_a_diff_and_edited_code_runs_without_the_model():
    model = Scripted(repairer)
    panel = ProgramPanel(model, QUESTION)
    shown = press(panel, panel.runner)
    assert "total = <del>bags</del><ins>3</ins> * 4" in shown and "NameError" in shown
    assert "&lt;b&gt;12" in shown and "<b>12" not in shown
    assert panel.code.value == "total = 3 * 4"
    panel.code.value = "total = 3 * 5"
    shown = press(panel, panel.rerunner)
    assert "<del>4</del><ins>5</ins>" in shown and "Result: 15" in shown and len(model.asked) == 3
    panel.code.value = "import numpy"
    press(panel, panel.rerunner)
    assert [step.status for step in panel.edits] == ["ok", "unsupported"]


def test_ask_keeps_an_edited_program_until_the_reader_gives_it_up():
    panel = ProgramPanel(Scripted(repairer), QUESTION)
    press(panel, panel.runner)
    panel.code.value = "mine = 1"
    assert "Your own program" in press(panel, panel.runner)
    assert panel.code.value == "mine = 1"
    panel.adopt.click()
    assert panel.code.value == "total = 3 * 4"
    assert "Your own program" not in visible(panel)


def test_what_an_edited_program_prints_is_shown():
    panel = ProgramPanel(Scripted(), QUESTION)
    panel.code.value = "print('<b>Adding')\ntotal = 2 + 3"
    assert "Output:\n&lt;b&gt;Adding\n5" in press(panel, panel.rerunner)


def test_each_prompt_keeps_its_own_edits():
    model = Scripted(repairer)
    panel = ProgramPanel(model, QUESTION)
    for mode in panel.mode.options:
        panel.mode.value = mode
        panel.editor.instruction.value = f"My {mode}."
    press(panel, panel.runner)
    assert [text[0]["content"].split("\n")[0] for text in model.asked] == [
        f"My {m}." for m in panel.mode.options
    ]
    panel.method.value = "PAL"
    panel.wait(WAIT)
    assert "wb-stale" in panel.outcome._dom_classes and "solution()" in panel.pane.preview.text
    assert "solution()" in panel.solver.prompt.instruction


@pytest.mark.filterwarnings("error::UserWarning")
def test_errors_that_persist_are_shown_in_the_panel():
    panel = ProgramPanel(Scripted("1 / 0"), QUESTION)
    shown = press(panel, panel.runner)
    assert "No answer: no program ran." in shown and shown.count("the same code as before") == 2


def test_stop_ends_an_edited_loop():
    panel = ProgramPanel(Scripted(), QUESTION)
    panel.code.value = "while 1: pass"
    panel.rerunner.start_button.click()
    panel.stop()
    panel.wait(WAIT)
    assert "Stopped." in visible(panel) and not panel.edits


def test_a_model_that_is_not_downloaded_still_has_a_preview():
    class Absent(Scripted):
        def can(self, ability):
            raise wb.DownloadNeeded("It is 1 GB.")

    panel = ProgramPanel(Absent(), QUESTION)
    panel.wait(WAIT)
    assert "monday = 48" in panel.pane.preview.text and QUESTION in panel.pane.preview.text


def test_nothing_to_ask_or_run_gets_a_plain_message(errors):
    panel = ProgramPanel(Scripted())
    press(panel, panel.runner), press(panel, panel.rerunner)
    assert (
        errors.take() == "The question is empty. Type one. There is no program yet. Press Ask, or type one."
    )
    with pytest.raises(wb.SetupError, match="method='pot'"):
        ProgramPanel(Scripted(), method="pot")
