import threading

from panels import WAIT, visible
from panels import errors as errors
from teaching import annotating
from test_live_calls import lookup, writer

from workbench import tools, training, widgets

TEXT = "Ann has 6 bags of 7 pears, so 42 pears."


def annotated():
    model = annotating("42", "6 * 7)", "6 + 7)")
    sums = training.annotator(tools.calculator, positions=1, samples=2)
    panel = widgets.ToolformerPanel(model, [TEXT], [sums, tools.calendar()])
    panel.runner.start_button.click()
    panel.wait(WAIT)
    return panel, model


def test_the_slider_keeps_and_drops_calls_without_asking_the_model():
    panel, model = annotated()
    calls = len(model.history(200))
    assert [one.call for one in panel.kept] == ["calculator(6 * 7)"] and "1 of 2 calls kept" in visible(panel)
    panel.threshold.value = 2.5
    assert not panel.kept and "0 of 2 calls kept" in visible(panel) and panel.annotator.threshold == 2.5
    assert len(model.history(200)) == calls


def test_an_edited_prompt_is_sent_and_outlives_a_change_of_tool(errors):
    panel, model = annotated()
    panel.prompt.value = "No text."
    panel.tool.value = "calendar"
    assert "never shows the text" in errors.take() and panel.tool.value == "calculator"
    panel.prompt.value = "Mine. Input: {input}\nOutput:"
    panel.tool.value = "calendar"
    assert "calendar()" in panel.prompt.value and panel.threshold.value == 1
    panel.tool.value = "calculator"
    assert "wb-stale" in panel.outcome._dom_classes
    panel.runner.start_button.click()
    panel.wait(WAIT)
    assert any(prompt.startswith("Mine. Input: Ann") for prompt in model.asked)


def test_a_call_waits_for_a_choice_or_for_stop():
    model = writer({"Answer:": " [lookup(bank) ->", "]": " The answer is clear."})
    panel, offered = (
        widgets.ChoicePanel(training.chained(model, lookup), "What is it?"),
        threading.Semaphore(0),
    )
    panel._offers.layout.observe(lambda change: change.new or offered.release(), "display")
    panel.runner.start_button.click()
    for choice in ("shore", 1):
        assert offered.acquire(timeout=WAIT) and len(panel.offered) == 2
        panel.choose(choice)
    panel.wait(WAIT)
    assert "[lookup(bank) -> shore: a place for money]" in panel.answer.rationale
    panel.runner.start_button.click()
    assert offered.acquire(timeout=WAIT)
    panel.stop()
    panel.wait(WAIT)
    assert "Stopped" in visible(panel) and "Choose for" not in visible(panel)
