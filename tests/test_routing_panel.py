import pandas as pd
import pytest
from panels import WAIT, cells, held, visible
from panels import errors as errors
from scripted import Scripted

import workbench as wb
from workbench import routing
from workbench.widgets.lessons.routing_panel import RoutingPanel

QUESTIONS = pd.DataFrame(
    {
        "input": ["Is the battery a known <b>bug</b>?", "Write a loop."],
        "target": ["issue_finder", "No tool"],
        "gold_reference": ["Yes, #110.", "A loop."],
    }
)


def reply(text, sampling):
    """It finds the right tool only once a description mentions batteries."""
    asked = text[text.rindex("<question>") :]
    if not text.endswith("Tools:"):
        return "Yes, #110." if "#110" in text else "A loop."
    if "battery" not in asked:
        return " No tool\nAnswer: A loop."
    return " issue_finder" if "batteries" in text else " web_search"


def digits(texts):
    return [[1, sum(map(str.isdigit, text))] for text in texts]


def panel_on(questions=QUESTIONS, model=None):
    return RoutingPanel(
        model or Scripted(reply), routing.tracker_tools(), questions, native=False, embedder=digits
    )


def press(panel, runner):
    runner.start_button.click()
    panel.wait(WAIT)


def test_an_edited_description_changes_routing_and_similarity():
    panel = panel_on()
    press(panel, panel.compare)
    assert cells(panel.table)[0][2:5] == ["(routing failure)", "(routing failure)", "0.00 → 0.00"]
    assert "similarity by digits" in visible(panel) and "Control: 1 unparsed" in visible(panel)
    panel.descriptions["issue_finder"].value = "Knows about batteries."
    assert "wb-stale" in panel._results._dom_classes
    panel.table.selected = 0
    assert (
        "web_search" in panel.answers["Control"].value and "wb-stale" in panel.answers["Control"]._dom_classes
    )
    press(panel, panel.compare)
    assert cells(panel.table)[0][2:5] == ["issue_finder", "issue_finder", "1.00 → 1.00"]
    assert panel.routing.comparison.b.score == 1 and "wb-stale" not in panel._results._dom_classes
    assert f"{panel.runs['Experiment'].table.tokens.mean():.0f}" in panel.tokens.value
    panel.table.selected = 1
    assert panel.item.input.value == "Write a loop." and "No tool" in panel.answers["Experiment"].value
    assert panel.solvers["Experiment"].tools[2].description == "Knows about batteries."


def test_a_typed_question_is_not_scored_against_the_reference_of_another():
    panel = panel_on()
    panel.descriptions["issue_finder"].value = "batteries"
    press(panel, panel.ask)
    for view in panel.answers.values():
        assert all(text in view.value for text in ("wb-good", "similarity 1.000", "Ran issue_finder"))
        assert "<b>bug" not in view.value
    panel.item.input.value = "And my battery?"
    press(panel, panel.ask)
    assert "wb-plain" in panel.answers["Control"].value and "similarity" not in panel.answers["Control"].value


def test_what_is_missing_is_said(errors):
    panel = panel_on(["Write a loop."])
    press(panel, panel.compare)
    assert "needs a target" in visible(panel) and "with_references" in visible(panel)
    panel.way.value = "Scoring their names"
    press(panel, panel.ask)
    assert "log-probability" in errors.take()
    press(empty := panel_on(""), empty.compare)
    assert "no questions" in errors.take()
    with pytest.raises(wb.SetupError, match="must be a model"):
        panel_on(model="smol")


def test_stop_ends_a_comparison_without_results():
    model, waiting, _ = held(after=0)
    panel = panel_on(model=model)
    panel.compare.start_button.click()
    assert waiting.wait(WAIT)
    panel.compare.stop_button.click()
    panel.wait(WAIT)
    assert "Stopped" in visible(panel) and not panel.runs


def test_native_calls_come_first_and_show_their_arguments():
    called = '<tool_call>{"name": "issue_finder", "arguments": {"keywords": "<b>battery"}}</tool_call>'
    model = Scripted(lambda text, sampling: "Yes." if "#110" in text else called)
    panel = RoutingPanel(model, routing.tracker_tools(), QUESTIONS, embedder=digits)
    press(panel, panel.ask)
    assert panel.way.value == "Native tool calls"
    for view in panel.answers.values():
        assert "&lt;b&gt;battery" in view.value
